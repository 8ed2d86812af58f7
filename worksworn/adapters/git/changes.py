"""Lists the changes between two commits or trees and builds their patch.

The results depend neither on unusual file names nor on the user's diff settings.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from worksworn.adapters.git.command import readable
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.value_objects.git_facts import Change

FILE_PATCH_BYTES = 256 * 1024

_KINDS: dict[bytes, Literal["added", "deleted", "renamed"]] = {b"A": "added", b"D": "deleted", b"R": "renamed"}


def merge_base(context: RepoContext, old: str, new: str) -> str:
    """Return the merge base of the two commits, or ``old`` if their histories are unrelated."""
    return context.run("merge-base", "--end-of-options", old, new, ok=(0, 1)).line or old


def changes_between(context: RepoContext, old: str, new: str) -> tuple[Change, ...]:
    """Return the files that differ between ``old`` and ``new``, with renames detected and lines counted."""
    listed = context.run("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", "--end-of-options", old, new, slow=True)
    # Git prints the status and names of every file first, and then their line counts in the same order.
    fields = iter(listed.records)
    files: list[tuple[bytes, list[str]]] = []
    counts: list[list[int]] = []
    for field in fields:
        if field.startswith(b":"):
            letter = field.split()[-1][:1]
            files.append((letter, [readable(next(fields)) for _ in range(2 if letter == b"R" else 1)]))
            continue
        *lines, path = field.split(b"\t", 2)
        counts.append([0 if count == b"-" else int(count) for count in lines])
        if not path:
            next(fields), next(fields)
    return tuple(
        Change(names[-1], _KINDS.get(letter, "modified"), added, deleted, names[0] if letter == b"R" else None)
        for (letter, names), (added, deleted) in zip(files, counts, strict=True)
    )


def patch(context: RepoContext, old: str, new: str) -> str:
    """Return the whole patch. If it exceeds the output limit, truncate it and add a last line that reports this."""
    output = context.run("diff-tree", "--patch", "-M", "--end-of-options", old, new, truncate=True, slow=True)
    if not output.truncated:
        return readable(output.out)
    whole_lines = readable(output.out[: output.out.rfind(b"\n") + 1])
    return f"{whole_lines}[The diff is cut at {len(output.out)} bytes. For all of it, run: git diff {old} {new}]\n"


def patch_for_files(context: RepoContext, old: str, new: str, files: Sequence[Change], advice: str = "") -> str:
    """Return the patch of ``files``. Each file is truncated separately, so that a huge one cannot hide the others.

    ``advice`` says how to read the rest of a truncated one, if git cannot show it later.
    """
    names = [spec for file in files for name in (file.path, file.old_path) if name for spec in _pathspecs(name)]
    output = context.run(
        "diff-tree", "--patch", "-M", "--end-of-options", old, new, "--", *names, truncate=True, slow=True
    )
    if output.truncated and len(files) > 1:
        del output  # Free the memory: this output is as large as the limit, and each call below may use as much.
        return "".join(patch_for_files(context, old, new, [file], advice) for file in files)
    # Every content line starts with "+", "-" or a space, so this matches only the header of a file.
    parts = re.split(rb"(?m)^(?=diff --git )", output.out)
    return "".join(_truncated(part, advice or f"run: git diff {old} {new}", output.truncated) for part in parts if part)


def _pathspecs(name: str) -> Iterator[str]:
    """Yield a pathspec for each file that ``name`` may stand for.

    ``readable`` writes a byte that is not UTF-8 as ``\\xNN``, but a file name may also contain those characters
    literally.
    """
    raw = re.sub(rb"\\x([89a-f][0-9a-f])", lambda found: bytes.fromhex(found[1].decode()), name.encode())
    return (f":(literal){os.fsdecode(spelling)}" for spelling in {name.encode(), raw})


def _truncated(part: bytes, advice: str, truncated: bool) -> str:
    if len(part) <= FILE_PATCH_BYTES and not truncated:
        return readable(part)
    whole_lines = readable(part[: part.rfind(b"\n", 0, FILE_PATCH_BYTES) + 1])
    return f"{whole_lines}[The diff of this file is cut here. For all of it, {advice}]\n"
