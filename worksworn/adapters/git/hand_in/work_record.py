"""What is known of a worktree before anyone works in it: its rules, its copied files, and what setup made.

The record is kept in the home, where it outlives a damaged git directory and is out of a confined agent's reach.
"""

import json
import os
from pathlib import Path
from typing import Any

import cattrs
from attrs import evolve, field, frozen

from worksworn.adapters.git.command import Git, failure
from worksworn.adapters.git.disk import home_subdir, read_line, write_line
from worksworn.domain.value_objects.left_out import WorkRules
from worksworn.domain.value_objects.message_text import MergeSubjects

_FOLDER = "work-rules"


@frozen
class WorkRecord:
    rules: WorkRules = WorkRules(by_hand=True)
    given: tuple[str, ...] = ()
    """The commits whose history is not the worker's."""
    copies: dict[str, str] = field(factory=dict)
    """The blob id of each copied file, by its path. It is empty for one whose content is no secret."""
    copy_sizes: tuple[int, ...] = ()
    from_setup: dict[str, str] | None = None
    """The stamp of each file that setup made or changed, and each submodule's commit. None until setup has run."""
    excluded: tuple[str, ...] = ()
    """The latest ``exclude`` of a task's worktree, for the calls that are not given one."""
    subjects: MergeSubjects = MergeSubjects()

    @property
    def keeps_everything(self) -> bool:
        """Whether there is nothing to keep out but untouched files."""
        return self.rules.by_hand and not self.copies


def stamp(file: Path) -> str:
    """Return a string that changes when the file does."""
    if not os.path.lexists(file):
        return ""
    found = os.lstat(file)
    return f"{found.st_mode} {found.st_size} {found.st_mtime_ns}"


def record_file(git: Git, name: str) -> Path:
    return git.home / _FOLDER / f"{name}.json"


def read_record(git: Git, name: str) -> WorkRecord:
    file = record_file(git, name)
    try:
        return cattrs.structure(json.loads(text), WorkRecord) if (text := read_line(file)) else WorkRecord()
    except (ValueError, cattrs.BaseValidationError) as error:
        raise failure(f"Cannot read {file}: the file is damaged. Delete it and try again.") from error


def update_record(git: Git, name: str, **facts: Any) -> None:
    record = read_record(git, name)
    if (changed := evolve(record, **facts)) != record:
        home_subdir(git, _FOLDER)
        write_line(record_file(git, name), json.dumps(cattrs.unstructure(changed)))
