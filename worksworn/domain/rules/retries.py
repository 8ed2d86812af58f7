"""The rules for failed attempts, and for blocking tasks and subtasks."""

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import Conflict, MergeJob
from worksworn.domain.aggregates.subtask import AttemptFailed, Subtask, SubtaskBlock, SubtaskBlockCode, SubtaskBlocked
from worksworn.domain.aggregates.task import ACTIVE, Block, BlockCode, Task
from worksworn.domain.aggregates.task_events import TaskBlocked
from worksworn.domain.events import SYSTEM, Actor
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.feedback import Feedback


def block_task(tx: Transaction, task: Task, code: BlockCode, detail: str) -> None:
    """Block a task (T8). A task that is already blocked keeps its first cause, and the second appears on retry."""
    if task.status in ACTIVE:
        tx.follow(TaskBlocked(task.id, Block(code, limits.excerpt(detail), task.status)))


def block_subtask(tx: Transaction, subtask: Subtask, code: SubtaskBlockCode, detail: str, by: Actor = SYSTEM) -> None:
    """Block a subtask, unless it is already blocked (S7)."""
    if subtask.status != "blocked":
        tx.emit(SubtaskBlocked(subtask.id, SubtaskBlock(code, detail)), by)


def fail_attempt(tx: Transaction, subtask: Subtask, reason: Feedback) -> None:
    """Record a failed attempt (S6), and block the subtask if it has no attempts left (S7)."""
    tx.follow(AttemptFailed(subtask.id, reason))
    subtask = tx.subtask(subtask.id)
    if subtask.failures >= tx.policy.max_attempts:
        block_subtask(tx, subtask, "no_attempts_left", f"No attempts are left. Why the last one failed: {reason.text}")


def waiting_subtask(tx: Transaction, job: MergeJob) -> Subtask | None:
    """Return the subtask that this job would deliver, or None if no subtask is waiting for this job."""
    subtask = tx.subtask(job.order.subtask) if job.order.subtask else None
    return subtask if subtask and subtask.job == job.id else None


def escalate_conflict(tx: Transaction, job: MergeJob) -> None:
    """Block a conflicted subtask for the user to fix, once it has no repair attempts left."""
    subtask = waiting_subtask(tx, job)
    if subtask is None or job.conflict is None:
        return
    if job.repairs >= tx.policy.max_repair_attempts:
        block_subtask(tx, subtask, "conflict", conflict_reason(job.conflict, "No repair succeeded."))
    elif subtask.assignment.updates and tx.task(subtask.task).contract.pins.permission == "read-only":
        block_subtask(tx, subtask, "conflict", conflict_reason(job.conflict, "The task's agents may only read."))


def conflict_reason(conflict: Conflict, why_unrepaired: str) -> str:
    """Tell the user which files conflict, where to fix them, and why no agent did."""
    files = limits.excerpt(", ".join(conflict.files), limits.NOTE)
    return (
        f"Its work has a merge conflict in {files}. Run `worksworn queue list` to find the folder in which to fix it."
        f" {why_unrepaired}"
    )
