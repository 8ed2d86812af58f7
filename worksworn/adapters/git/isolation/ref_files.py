"""Reads a private git directory's refs and reflogs from their files, as gitrepository-layout(5) describes them.

Git itself is never run there afterwards: the borrower may have broken or rigged the configuration.
"""

import os
import re
from pathlib import Path

from attrs import frozen

from worksworn.adapters.git.disk import read_line

PACKED_HEADER = "# pack-refs with: sorted \n"
_ID = "[0-9a-f]{40}(?:[0-9a-f]{24})?"


@frozen
class Move:
    """One entry of a reflog."""

    old: str
    new: str
    message: str


def packed_refs(file: Path) -> dict[str, str]:
    return {name: value for value, name in re.findall(f"^({_ID}) (.+)$", read_line(file), re.MULTILINE)}


def all_refs(git_dir: Path) -> dict[str, str]:
    """Return the value of each ref that is not symbolic."""
    loose = {str(file.relative_to(git_dir)): read_line(file) for file in files_under(git_dir / "refs")}
    return packed_refs(git_dir / "packed-refs") | {name: value for name, value in loose.items() if is_id(value)}


def head_of(git_dir: Path, refs: dict[str, str]) -> tuple[str | None, str | None]:
    """Return the branch that HEAD names, if any, and HEAD's commit, if it has one."""
    line = read_line(git_dir / "HEAD")
    branch = line.removeprefix("ref: ")
    return (None, line) if is_id(line) else (branch, refs.get(branch))


def reflog(file: Path) -> list[Move]:
    """Return the entries of a reflog, oldest first."""
    entries = re.findall(f"^({_ID}) ({_ID}) [^\t\n]*\t?(.*)$", read_line(file), re.MULTILINE)
    return [Move(*entry) for entry in entries]


def is_id(text: str) -> bool:
    return re.fullmatch(_ID, text) is not None


def files_under(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
