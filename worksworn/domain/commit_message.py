"""The message of the commit as which a task lands, and the subjects of the merges on the way there."""

import re
from typing import Literal

from attrs import frozen

from worksworn.domain.aggregates.task import Task
from worksworn.domain.value_objects.checks import LandingStyle
from worksworn.domain.world import World

TASK_TRAILER = "Worksworn-Task"

# A merge's own subject, or one that starts with a type or a scope, such as "feat(cli): ".
_COMPLETE_SUBJECT = re.compile(r"merge\s|[\w./-]+(\(.*?\))?!?:\s", re.IGNORECASE)
_TRAILERS = re.compile(r"((BREAKING CHANGE|[\w-]+): .*(\n[ \t].*)*(\n|$))+")


@frozen
class CommitMessage:
    """The message with which a task lands, without the trailer that names the task."""

    text: str
    origin: Literal["user", "agent", "title"]
    """Where it comes from: the user wrote it, an agent proposed it, or it is the task's title."""


def commit_message(world: World, task: Task, style: LandingStyle) -> CommitMessage:
    """Return the user's message, or else an agent's proposal, or else the task's title."""
    if task.chosen_message:
        return CommitMessage(task.chosen_message, "user")
    # A worker can speak for the whole change only if it made all of it.
    only_worker = world.subtask(task.planned[0]).evidence if len(task.planned) == 1 else None
    for evidence in task.final.evidence, only_worker:
        if evidence and evidence.commit_message:
            return CommitMessage(evidence.commit_message, "agent")
    return CommitMessage(task.title if style == "squash" else merge_subject(task.title), "title")


def merge_subject(title: str) -> str:
    return title if _COMPLETE_SUBJECT.match(title) else f"Merge {title}"


def with_trailer(message: str, task_id: str) -> str:
    """Name the task at the end of the message. Git reads trailers only from the last paragraph."""
    earlier, _, last = message.rpartition("\n\n")
    gap = "\n" if earlier and _TRAILERS.fullmatch(last) else "\n\n"
    return f"{message}{gap}{TASK_TRAILER}: {task_id}"
