"""Text that goes from one session, or a person, to the next session."""

from collections.abc import Iterable
from typing import Literal

from attrs import frozen

from worksworn.domain.value_objects.ids import SubtaskId


@frozen
class Feedback:
    source: Literal["person", "checks", "triage", "earlier-attempt", "engine", "coordinator"]
    text: str
    about: tuple[SubtaskId, ...] = ()
    """The subtasks that it was meant for, if its reader is not one of them."""
    number: int = 0
    """Numbers what the user says in one task, from 1, since a later instruction overrides an earlier one."""


def by_user(feedback: Iterable[Feedback]) -> list[Feedback]:
    """The part that is an instruction. All the rest is information."""
    return [item for item in feedback if item.source == "person"]


def in_order(comments: Iterable[Feedback]) -> list[Feedback]:
    return sorted(comments, key=lambda comment: comment.number)
