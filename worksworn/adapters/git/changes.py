"""What differs between two commits or trees, whatever the files' names and the user's diff settings."""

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
    """Where ``new`` parted from ``old``. Histories that never met are compared as they are."""
    return context.run("merge-base", "--end-of-options", old, new, ok=(0, 1)).line or old


def changes_between(context: RepoContext, old: str, new: str) -> tuple[Change, ...]:
    listed = context.run("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", "--end-of-options", old, new, slow=True)
    # First comes each file's kind with its names, then its counts, in the same order.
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
    output = context.run("diff-tree", "--patch", "-M", "--end-of-options", old, new, truncate=True, slow=True)
    if not output.truncated:
        return readable(output.out)
    whole_lines = readable(output.out[: output.out.rfind(b"\n") + 1])
    return f"{whole_lines}[The diff is cut at {len(output.out)} bytes. For all of it, run: git diff {old} {new}]\n"


def patch_for_files(context: RepoContext, old: str, new: str, files: Sequence[Change]) -> str:
    names = [spec for file in files for name in (file.path, file.old_path) if name for spec in _pathspecs(name)]
    output = context.run(
        "diff-tree", "--patch", "-M", "--end-of-options", old, new, "--", *names, truncate=True, slow=True
    )
    if output.truncated and len(files) > 1:
        del output  # It is as large as the output cap, and the calls below may each be as well.
        return "".join(patch_for_files(context, old, new, [file]) for file in files)
    # Every line of content has a mark in front of it, so only a header can start like this.
    parts = re.split(rb"(?m)^(?=diff --git )", output.out)
    return "".join(_truncated(part, old, new, output.truncated) for part in parts if part)


def _pathspecs(name: str) -> Iterator[str]:
    """``readable`` spells a byte that is not UTF-8 as ``\\xNN``, which a name may also hold as it is."""
    raw = re.sub(rb"\\x([89a-f][0-9a-f])", lambda found: bytes.fromhex(found[1].decode()), name.encode())
    return (f":(literal){os.fsdecode(spelling)}" for spelling in {name.encode(), raw})


def _truncated(part: bytes, old: str, new: str, truncated: bool) -> str:
    if len(part) <= FILE_PATCH_BYTES and not truncated:
        return readable(part)
    whole_lines = readable(part[: part.rfind(b"\n", 0, FILE_PATCH_BYTES) + 1])
    return f"{whole_lines}[The diff of this file is cut here. For all of it, run: git diff {old} {new}]\n"
