"""Facts about a worktree that git does not record. They are stored in its git directory, and deleted with it."""

import json
from pathlib import Path
from typing import Any

import cattrs
from attrs import evolve, field, frozen

from worksworn.adapters.git.command import failure
from worksworn.adapters.git.disk import read_line, write_line

_FILE = "worksworn.json"


@frozen
class ConflictedMerge:
    """A merge that stopped with conflicts."""

    ours: str
    theirs: str
    left: dict[str, str]
    """The digest of each conflicting path as git left it, which shows whether the path has been edited since."""
    problem: str = "the merge is not resolved"


@frozen
class CommittedState:
    """A state of the worktree, given by its HEAD and the tree of its files, that holds no work beyond ``commit``."""

    head: str
    tree: str
    commit: str


@frozen
class WorktreeMetadata:
    """The content of ``worksworn.json``. The field names are the file's keys."""

    base: str | None = None
    """The commit at which the worktree was created."""
    branch: str | None = None
    merge: ConflictedMerge | None = None
    settled: tuple[CommittedState, ...] = ()
    """The states that need no rescue, provided that their commit is kept."""
    aside: dict[str, str] = field(factory=dict)
    """A description of each commit that a session made but left off the branch."""


def read_metadata(git_dir: Path | None) -> WorktreeMetadata:
    """Return the stored metadata, or the defaults if there is none."""
    text = read_line(git_dir / _FILE) if git_dir else ""
    try:
        return cattrs.structure(json.loads(text), WorktreeMetadata) if text else WorktreeMetadata()
    except (ValueError, cattrs.BaseValidationError) as error:
        raise failure(f"Cannot read {_FILE} in {git_dir}: the file is damaged. Delete it and try again.") from error


def update_metadata(git_dir: Path, **facts: Any) -> None:
    write_line(git_dir / _FILE, json.dumps(cattrs.unstructure(evolve(read_metadata(git_dir), **facts))))
