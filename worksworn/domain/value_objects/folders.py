"""Folders inside a repository, which are written as paths from its top."""

from collections.abc import Iterator
from shlex import quote

from worksworn.domain import limits

TOP = "."


def normalized(folder: str) -> str:
    """Return the one spelling of a path: no ``./``, and no repeated or trailing slash."""
    return "/" * folder.startswith("/") + "/".join(_names(folder)) or TOP


def up_to_top(folder: str) -> list[str]:
    """Return the folder and those above it, nearest first, without the top."""
    names = _names(folder)
    return ["/".join(names[:depth]) for depth in range(len(names), 0, -1)]


def _names(folder: str) -> list[str]:
    return [name for name in folder.split("/") if name not in ("", ".")]


def folder_problems(name: str, folder: str) -> Iterator[str]:
    """Yield a sentence for each problem with a folder. ``name`` starts the sentence, as in "The folder"."""
    yield from limits.text_problems(name, folder, limits.ITEM)
    if folder.startswith("/") or not {"..", ".git"}.isdisjoint(_names(folder)) or "\0" in folder:
        yield f"{name} must be a path from the top of the repository, such as packages/api, without `..` or `.git`."
    elif "\\" in folder:
        yield f"{name} has a backslash. Separate folders with `/`."


def script_in(folder: str, command: str) -> str:
    """Return a shell script that runs the command in the folder, and fails if the checkout has no such folder."""
    # A symlink that leads out must fail too, or the command would test other code than the checkout's.
    enter = f'cd -P . && cd -P {quote(f"./{folder}")} 2>/dev/null && [ "${{PWD#"$OLDPWD"/}}" != "$PWD" ]'
    complaint = quote(f"Cannot run the check in {folder}: there is no such folder inside this checkout.")
    return f"{enter} || {{ printf '%s\\n' {complaint} >&2; exit 1; }}; {command}"
