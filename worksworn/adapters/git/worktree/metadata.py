"""What we must remember about a worktree and git does not. It is kept in, and goes with, its git directory."""

import json
from pathlib import Path
from typing import Any

import cattrs
from attrs import evolve, frozen

from worksworn.adapters.git.command import failure
from worksworn.adapters.git.disk import read_line, write_line

_FILE = "worksworn.json"


@frozen
class ConflictedMerge:
    """A merge that stopped. ``left`` has a digest of each conflicting path, as git left it."""

    ours: str
    theirs: str
    left: dict[str, str]


@frozen
class CommittedState:
    """With this HEAD and these files, a worktree holds nothing that ``commit`` lacks."""

    head: str
    tree: str
    commit: str


@frozen
class WorktreeMetadata:
    base: str | None = None
    branch: str | None = None
    merge: ConflictedMerge | None = None
    settled: tuple[CommittedState, ...] = ()


def read_metadata(git_dir: Path | None) -> WorktreeMetadata:
    text = read_line(git_dir / _FILE) if git_dir else ""
    try:
        return cattrs.structure(json.loads(text), WorktreeMetadata) if text else WorktreeMetadata()
    except (ValueError, cattrs.BaseValidationError) as error:
        raise failure(f"{_FILE} in {git_dir} is damaged; delete it to go on") from error


def update_metadata(git_dir: Path, **facts: Any) -> None:
    write_line(git_dir / _FILE, json.dumps(cattrs.unstructure(evolve(read_metadata(git_dir), **facts))))
