"""What a coordinator may do in its own conversation: delegate, send a message, interrupt. No other agent may."""

from itertools import count

from worksworn.domain import limits
from worksworn.domain.aggregates.subtask import (
    Assignment,
    MessageSent,
    MessagesTaken,
    Subtask,
    SubtaskDelegated,
    SubtaskResumed,
)
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.task_events import PlanSet
from worksworn.domain.commands import Delegate, InterruptWorker, MessageWorker
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.merge_lanes import stop_subtask
from worksworn.domain.rules.retries import block_subtask
from worksworn.domain.rules.task_plan import numbered_subtask
from worksworn.domain.rules.work_fencing import open_session
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.contract import AcceptanceItem
from worksworn.domain.value_objects.delegation import require_complete
from worksworn.domain.work_reports import TakeMessages

_ANSWERED_BY_A_MESSAGE = ("blocker", "interrupted", "no_attempts_left")


def delegate(tx: Transaction, command: Delegate) -> str:
    """S11."""
    task, key = _conversation(tx, command.task_id), command.delegation.key
    require_complete(command.delegation, command.brief, command.acceptance)
    subtasks = tx.subtasks(task)
    for subtask in subtasks:
        if subtask.delegation and subtask.delegation.key == key and subtask.delivery is None:
            return subtask.id
    if len(subtasks) >= limits.SUBTASKS:
        raise Refused(
            "conversation_full",
            f"task {task.id} has its {limits.SUBTASKS} subtasks; ask the person to run"
            f" `worksworn edit {task.id} --close-plan`, and the next delegation starts another task",
        )
    taken = {subtask.assignment.title for subtask in subtasks}
    title = next(title for n in count(1) if (title := key if n == 1 else f"{key} ({n})") not in taken)
    items = tuple(AcceptanceItem(f"c{n}", text) for n, text in enumerate(command.acceptance, 1))
    new = numbered_subtask(task, task.subtasks_issued + 1)
    tx.emit(SubtaskDelegated(new, task.id, Assignment(title, command.brief.text, items, ()), command.delegation))
    tx.follow(PlanSet(task.id, (*task.subtasks, new), task.subtasks_issued + 1))
    return new


def message_worker(tx: Transaction, command: MessageWorker) -> str:
    """DG4, and S12 for a worker that has stopped."""
    subtask = _worker(tx, command.subtask_id)
    refuse_all("invalid_arguments", "the message", limits.text_problems("it", command.text, limits.COMMENT))
    if subtask.block:
        if needs_person(subtask):
            raise Refused(
                "needs_person",
                f"only the person can answer what stops worker {subtask.id}; tell them to see `worksworn inbox`",
            )
        stop_subtask(tx, subtask)
        tx.emit(SubtaskResumed(subtask.id))
    tx.emit(MessageSent(subtask.id, command.text))
    return subtask.id


def needs_person(subtask: Subtask) -> bool:
    # With a job, it was a repair that stopped, and a person may be mending that conflict by now.
    return bool(subtask.block and (subtask.job or subtask.block.code not in _ANSWERED_BY_A_MESSAGE))


def interrupt_worker(tx: Transaction, command: InterruptWorker) -> str:
    subtask = _worker(tx, command.subtask_id)
    if not subtask.block:
        stop_subtask(tx, subtask)
        block_subtask(tx, subtask, "interrupted", "the coordinator interrupted it, and its work is kept", tx.actor)
    return subtask.id


def take_messages(tx: Transaction, call: TakeMessages) -> str:
    open_session(tx, call.ticket, "worker")
    if tx.subtask(call.ticket.work.subject).unread:
        tx.emit(MessagesTaken(call.ticket.work.subject, call.count))
    return call.ticket.id


def _conversation(tx: Transaction, task_id: str) -> Task:
    task = tx.task(task_id)
    if task.options.coordinator != tx.actor.id:
        raise Refused("forbidden", f"only the coordinator that opened task {task.id} may delegate or steer in it")
    if not task.converses:
        raise Refused("conversation_closed", f"the conversation of task {task.id} is over; only a person can steer it")
    return task


def _worker(tx: Transaction, subtask_id: str) -> Subtask:
    subtask = tx.subtask(subtask_id)
    _conversation(tx, subtask.task)
    if subtask.status not in ("pending", "in-progress", "blocked"):
        raise Refused("worker_finished", f"worker {subtask.id} has finished; read its result, and delegate again")
    return subtask
