"""What an id on the command line can stand for, so that the id can be completed or left out."""

from collections.abc import Mapping
from typing import Literal

from attrs import frozen

Kind = Literal["task", "subtask", "approval"]


@frozen
class Candidate:
    """A task that is not archived, one of its subtasks, or one of its open permission requests."""

    id: str
    kind: Kind
    task_id: str
    title: str
    status: str
    fits: Mapping[str, int]
    """The commands that can act on it, each with a tier. A higher tier counts only if nothing fits in a lower one."""
