"""What an id on the command line can stand for, so that the id can be completed or left out."""

from collections.abc import Mapping
from typing import Literal

from attrs import frozen

Kind = Literal["task", "subtask", "approval", "job", "worktree"]


@frozen
class Candidate:
    """A task that is not archived, a subtask, an open permission request, an open merge job or a worktree."""

    id: str
    kind: Kind
    task_id: str | None
    title: str
    status: str
    fits: Mapping[str, int]
    """The commands that can act on it, each with a tier. A higher tier counts only if nothing fits in a lower one.

    A key of one word is a command that takes the id as its first argument. Another is "retry --subtask", for example.
    """
