"""Rules about the user's decisions that an interface must apply too. They take plain values from a task's view."""

from collections.abc import Iterable
from typing import Literal

from worksworn.domain.aggregates.task_events import TRANSITIONS, TaskCancelled
from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.domain.value_objects.evidence import Evidence

NOTHING_RUNS: tuple[TaskStatus, ...] = ("review", "blocked", "done", "cancelled", "archived")
"""The statuses in which a task has ended, or waits for the user."""


def passed_review(status: TaskStatus, checks_passed: Iterable[bool], evidence: Evidence | None) -> bool:
    """Return whether the task has reached review with no failing check and no failing verdict."""
    return status in ("review", "done") and all(checks_passed) and not (evidence and evidence.failures)


def landing_branch(action: Literal["approve", "land"], task_id: str, into: str | None, target: str | None) -> str:
    """Return the branch that the user named, or else the task's target branch. Refuses with ``no_target_branch``."""
    if branch := into or target:
        return branch
    raise Refused(
        "no_target_branch",
        f"Cannot land task {task_id}: it did not start from a local branch."
        f" Run `worksworn {action} {task_id} --into BRANCH` to choose one.",
    )


def require_cancellable(task_id: str, status: TaskStatus, actor: Actor) -> None:
    """Raise the refusal that cancelling the task would meet, so that an interface can skip its prompt."""
    TRANSITIONS.require(TaskCancelled, task_id, status, actor)
