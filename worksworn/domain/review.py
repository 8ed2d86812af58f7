"""Rules about the user's decisions that an interface must apply too. They take plain values from a task's view."""

from collections.abc import Iterable
from typing import Literal

from worksworn.domain.aggregates.task_events import TaskApproved, TaskCancelled
from worksworn.domain.aggregates.task_transitions import TRANSITIONS
from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.domain.value_objects.evidence import Evidence

NOTHING_RUNS: tuple[TaskStatus, ...] = ("review", "blocked", "done", "cancelled", "archived")
"""The statuses in which a task has ended, or waits for the user."""
SHORTEST_COMMIT = 7


def passed_review(status: TaskStatus, checks_passed: Iterable[bool], evidence: Evidence | None) -> bool:
    """Return whether the task has reached review with no failing check and no failing verdict."""
    return status in ("review", "done") and all(checks_passed) and not (evidence and evidence.failures)


def landing_branch(
    action: Literal["approve", "land", "update"], task_id: str, into: str | None, target: str | None
) -> str:
    """Return the branch that the user named, or else the task's target branch. Refuses with ``no_target_branch``."""
    if branch := into or target:
        return branch
    raise Refused(
        "no_target_branch",
        f"Cannot {'update' if action == 'update' else 'land'} task {task_id}: it did not start from a local branch."
        f" Run `worksworn {action} {task_id} --into BRANCH` to choose one.",
    )


def require_cancellable(task_id: str, status: TaskStatus, actor: Actor) -> None:
    """Raise the refusal that cancelling the task would meet, so that an interface can skip its prompt."""
    TRANSITIONS.require(TaskCancelled, task_id, status, actor)


def require_approvable(task_id: str, status: TaskStatus, blocked_code: str | None, actor: Actor) -> None:
    """Raise the refusal that approving the task would meet. A task at its round limit is still under review."""
    TRANSITIONS.require(TaskApproved, task_id, "review" if blocked_code == "round_limit" else status, actor)


def require_landable(task_id: str, status: TaskStatus) -> None:
    """Refuse to land a task that is not approved."""
    if status != "done":
        raise TRANSITIONS.wrong_status("land", task_id, status)


def require_commit_under_review(task_id: str, named: str | None, commit: str | None) -> None:
    """Refuse with ``stale_approval`` if the user named a commit, and it is not the one under review."""
    if named is None:
        return
    if commit is None:
        why = f"it ran without git, so it has no commit. Run `worksworn approve {task_id}` without naming one."
    elif len(named) < SHORTEST_COMMIT:
        why = f"that is too short to identify a commit. Use at least {SHORTEST_COMMIT} characters of {commit}."
    elif not commit.startswith(named.lower()):
        why = f"the commit under review is {commit}. Run `worksworn diff {task_id}` to read it."
    else:
        return
    raise Refused("stale_approval", f"Cannot approve task {task_id} at {named}: {why}")
