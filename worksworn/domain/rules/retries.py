"""Failed attempts and blocks."""

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.subtask import AttemptFailed, Subtask, SubtaskBlock, SubtaskBlockCode, SubtaskBlocked
from worksworn.domain.aggregates.task import ACTIVE, Block, BlockCode, Task
from worksworn.domain.aggregates.task_events import TaskBlocked
from worksworn.domain.events import SYSTEM, Actor
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.feedback import Feedback


def block_task(tx: Transaction, task: Task, code: BlockCode, detail: str) -> None:
    """T8. A task that is blocked already keeps its first cause; the second shows itself on retry."""
    if task.status in ACTIVE:
        tx.follow(TaskBlocked(task.id, Block(code, limits.excerpt(detail), task.status)))


def block_subtask(tx: Transaction, subtask: Subtask, code: SubtaskBlockCode, detail: str, by: Actor = SYSTEM) -> None:
    """S7."""
    if subtask.status != "blocked":
        tx.emit(SubtaskBlocked(subtask.id, SubtaskBlock(code, detail)), by)


def fail_attempt(tx: Transaction, subtask: Subtask, reason: Feedback) -> None:
    """S6, then S7 if that was the last."""
    tx.follow(AttemptFailed(subtask.id, reason))
    subtask = tx.subtask(subtask.id)
    if subtask.failures >= tx.policy.max_attempts:
        block_subtask(tx, subtask, "no_attempts_left", f"no attempts are left. The last one: {reason.text}")


def waiting_subtask(tx: Transaction, job: MergeJob) -> Subtask | None:
    """The subtask that this job would deliver, unless it has moved on."""
    subtask = tx.subtask(job.order.subtask) if job.order.subtask else None
    return subtask if subtask and subtask.job == job.id else None


def escalate_conflict(tx: Transaction, job: MergeJob) -> None:
    """Hand a subtask's conflict to a person once its repairs are used up."""
    subtask = waiting_subtask(tx, job)
    if subtask and job.conflict and job.repairs >= tx.policy.max_repair_attempts:
        files = limits.excerpt(", ".join(job.conflict.files), limits.NOTE)
        block_subtask(tx, subtask, "conflict", f"its work conflicts in {files}, and no repair succeeded")
