"""The rules for the user's review: approving, rejecting, and running the final check again."""

from worksworn.domain import limits
from worksworn.domain.aggregates.subtask import SubtaskApproved, SubtaskRejected
from worksworn.domain.aggregates.task import UNFINISHED, Rejection, Task
from worksworn.domain.aggregates.task_events import (
    RecheckStarted,
    RejectionHeld,
    TaskApproved,
    TaskRejected,
    TaskResumed,
)
from worksworn.domain.brief import next_number
from worksworn.domain.commands import ApproveSubtask, ApproveTask, GenerateTaskEvidence, RejectSubtask, RejectTask
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.review import require_commit_under_review
from worksworn.domain.rules.retries import block_task
from worksworn.domain.rules.task_plan import require_subtask
from worksworn.domain.rules.task_rework import send_back
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.ids import SubtaskId


def approve_task(tx: Transaction, command: ApproveTask) -> str:
    """Approve a task (T6), together with its subtasks that are in review."""
    task = tx.task(command.task_id)
    if task.held:
        tx.emit(TaskResumed(task.id, "review"))
    tx.emit(TaskApproved(task.id, task.final.commit, tx.now))
    require_commit_under_review(task.id, command.commit, task.final.commit)
    for subtask in tx.subtasks(task):
        if subtask.status == "review":
            tx.emit(SubtaskApproved(subtask.id))
    return task.id


def approve_subtask(tx: Transaction, command: ApproveSubtask) -> str:
    """Approve one delivered subtask (S4)."""
    subtask = tx.subtask(command.subtask_id)
    tx.emit(SubtaskApproved(subtask.id))
    if subtask.delivery is None:
        raise Refused(
            "not_delivered",
            f"Cannot approve subtask {subtask.id}: it has not been merged yet. Wait for its merge, which `worksworn"
            f" show {subtask.task}` shows.",
        )
    return subtask.id


def reject_task(tx: Transaction, command: RejectTask) -> str:
    """Reject a task in review (T7). Named subtasks can also be rejected earlier, which starts no new round."""
    task = tx.task(command.task_id)
    running = bool(command.subtask_ids) and task.status in UNFINISHED and task.status != "review" and not task.held
    if not running:
        tx.require(TaskRejected, task.id)
    problems = limits.text_problems("The comment", command.comment, limits.COMMENT)
    refuse_all("invalid_comment", f"Cannot reject task {task.id}", problems)
    named = tuple(_require_redoable(tx, task, subtask_id) for subtask_id in dict.fromkeys(command.subtask_ids))
    rejection = Rejection(Feedback("person", command.comment, number=next_number(tx, task)), named)
    if not running:
        reject(tx, task, rejection)
    elif task.triage:
        raise Refused(
            "triage_open",
            f"Cannot reject subtasks of task {task.id}: triage is still choosing what to redo after the last rejection"
            " or failed check. Wait for it to finish, then try again.",
        )
    else:
        send_back(tx, task, rejection)
    return task.id


def _require_redoable(tx: Transaction, task: Task, subtask_id: str) -> SubtaskId:
    require_subtask(task, subtask_id)
    tx.require(SubtaskRejected, subtask_id)
    return SubtaskId(subtask_id)


def reject(tx: Transaction, task: Task, rejection: Rejection) -> None:
    """Start the next round, or hold the rejection and block the task if it is at its round limit."""
    if task.max_rounds is not None and task.round >= task.max_rounds:
        tx.emit(RejectionHeld(task.id, rejection))
        block_task(tx, task, "round_limit", f"The task was rejected in round {task.round}, which is its round limit.")
    else:
        tx.emit(TaskRejected(task.id, rejection))
        send_back(tx, tx.task(task.id), rejection)


def reject_subtask(tx: Transaction, command: RejectSubtask) -> str:
    subtask = tx.subtask(command.subtask_id)
    reject_task(tx, RejectTask(subtask.task, command.comment, (subtask.id,)))
    return subtask.id


def recheck(tx: Transaction, command: GenerateTaskEvidence) -> str:
    """Run the checks and the final check again (T12)."""
    tx.emit(RecheckStarted(tx.task(command.task_id).id))
    return command.task_id
