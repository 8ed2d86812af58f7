"""Finds each file's part in a patch that git wrote."""

import codecs
import re
from collections.abc import Iterator

CUT = "[The diff of this file is cut here. For all of it, {}]\n"
"""The last line of a file's part that is not complete. The gap is for how to read the rest."""


def sections(patch: str) -> Iterator[str]:
    """Yield the patch in pieces that each start with a header. A file that changed its type has two."""
    # Every line of content starts with "+", "-" or a space, so this matches only a header.
    return filter(None, re.split(r"(?m)^(?=diff --git )", patch))


def paths_of(section: str) -> tuple[str | None, str]:
    """Return the ``old_path`` and the ``path`` of the section's file, as a ``Change`` has them."""
    if renamed := re.search(r"(?m)^rename from (.*)\nrename to (.*)", section):
        return _unquoted(renamed[1]), _unquoted(renamed[2])
    # The two names have the same length, whatever spaces they contain.
    names = section.partition("\n")[0].removeprefix("diff --git ")
    return None, _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def patches_by_path(patch: str) -> dict[str, str]:
    """Split a patch of several files. A renamed file is listed under its new path."""
    patches: dict[str, str] = {}
    for section in sections(patch):
        path = paths_of(section)[1]
        patches[path] = patches.get(path, "") + section
    return patches


def split_cut(patch: str) -> tuple[str, str | None]:
    """Return one file's part without the note that it is cut, and that note's advice, or None if it is complete."""
    lines, note, advice = patch.rpartition("\n[The diff of this file is cut here.")
    if not note:
        return patch, None
    return f"{lines}\n", advice.removesuffix("]\n").removeprefix(" For all of it, ")


def _unquoted(name: str) -> str:
    """Git puts a name with unusual characters in quotes, with the escapes of C."""
    if not name.startswith('"'):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="backslashreplace")
