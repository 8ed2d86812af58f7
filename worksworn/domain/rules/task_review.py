"""A person's judgement: approve, reject, or have the final check run again."""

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
from worksworn.domain.commands import ApproveSubtask, ApproveTask, GenerateTaskEvidence, RejectSubtask, RejectTask
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.retries import block_task
from worksworn.domain.rules.task_rework import send_back
from worksworn.domain.transaction import Transaction
from worksworn.domain.user_comments import next_number
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.ids import SubtaskId

SHORTEST_COMMIT = 7


def approve_task(tx: Transaction, command: ApproveTask) -> str:
    """T6."""
    task = tx.task(command.task_id)
    if task.held:
        tx.emit(TaskResumed(task.id, "review"))
    tx.emit(TaskApproved(task.id, task.final.commit, tx.now))
    named = command.commit
    if named is not None and not (
        len(named) >= SHORTEST_COMMIT and (task.final.commit or "").startswith(named.lower())
    ):
        raise Refused(
            "stale_approval",
            f"the commit under review is {task.final.commit}, not {named}; look at it before you approve"
            f" (a prefix needs {SHORTEST_COMMIT} characters)",
        )
    for subtask in tx.subtasks(task):
        if subtask.status == "review":
            tx.emit(SubtaskApproved(subtask.id))
    return task.id


def approve_subtask(tx: Transaction, command: ApproveSubtask) -> str:
    """S4."""
    subtask = tx.subtask(command.subtask_id)
    tx.emit(SubtaskApproved(subtask.id))
    if subtask.delivery is None:
        raise Refused("not_delivered", f"subtask {subtask.id} has not been merged yet; wait for its job")
    return subtask.id


def reject_task(tx: Transaction, command: RejectTask) -> str:
    """T7. Named subtasks can also be sent back while the task runs, which starts no new round."""
    task = tx.task(command.task_id)
    running = bool(command.subtask_ids) and task.status in UNFINISHED and task.status != "review" and not task.held
    if not running:
        tx.require(TaskRejected, task.id)
    refuse_all("invalid_comment", "a rejection", limits.text_problems("its comment", command.comment, limits.COMMENT))
    named = tuple(_redoable(tx, task, subtask_id) for subtask_id in dict.fromkeys(command.subtask_ids))
    rejection = Rejection(Feedback("person", command.comment, number=next_number(tx, task)), named)
    if not running:
        reject(tx, task, rejection)
    elif task.triage:
        raise Refused("triage_open", f"triage is picking what to redo in task {task.id}; wait for it")
    else:
        send_back(tx, task, rejection)
    return task.id


def _redoable(tx: Transaction, task: Task, subtask_id: str) -> SubtaskId:
    if subtask_id not in task.subtasks:
        raise Refused("subtask_not_found", f"task {task.id} has no subtask {subtask_id!r}")
    tx.require(SubtaskRejected, subtask_id)
    return SubtaskId(subtask_id)


def reject(tx: Transaction, task: Task, rejection: Rejection) -> None:
    if task.max_rounds is not None and task.round >= task.max_rounds:
        tx.emit(RejectionHeld(task.id, rejection))
        block_task(tx, task, "round_limit", f"it was rejected in round {task.round}, which is its limit")
    else:
        tx.emit(TaskRejected(task.id, rejection))
        send_back(tx, tx.task(task.id), rejection)


def reject_subtask(tx: Transaction, command: RejectSubtask) -> str:
    subtask = tx.subtask(command.subtask_id)
    reject_task(tx, RejectTask(subtask.task, command.comment, (subtask.id,)))
    return subtask.id


def recheck(tx: Transaction, command: GenerateTaskEvidence) -> str:
    """T12."""
    tx.emit(RecheckStarted(tx.task(command.task_id).id))
    return command.task_id
