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
class Merge:
    """A merge that stopped. ``left`` has a digest of each conflicting path, as git left it."""

    ours: str
    theirs: str
    left: dict[str, str]


@frozen
class Settled:
    """With this HEAD and these files, a worktree holds nothing that ``commit`` lacks."""

    head: str
    tree: str
    commit: str


@frozen
class Memo:
    base: str | None = None
    branch: str | None = None
    merge: Merge | None = None
    settled: tuple[Settled, ...] = ()


def recall(entry: Path | None) -> Memo:
    text = read_line(entry / _FILE) if entry else ""
    try:
        return cattrs.structure(json.loads(text), Memo) if text else Memo()
    except (ValueError, cattrs.BaseValidationError) as error:
        raise failure(f"{_FILE} in {entry} is damaged; delete it to go on") from error


def note(entry: Path, **facts: Any) -> None:
    write_line(entry / _FILE, json.dumps(cattrs.unstructure(evolve(recall(entry), **facts))))
