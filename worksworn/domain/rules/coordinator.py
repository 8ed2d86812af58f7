"""The rules for a coordinator: it alone may delegate, message and interrupt workers in its own conversation."""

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


def delegate(tx: Transaction, command: Delegate) -> str:
    """Add a subtask to the conversation, or return the undelivered subtask that has the same key (S11, DG2)."""
    task, key = _conversation(tx, command.task_id), command.delegation.key
    require_complete(command.delegation, command.brief, command.acceptance)
    subtasks = tx.subtasks(task)
    for subtask in subtasks:
        if subtask.delegation and subtask.delegation.key == key and subtask.delivery is None:
            return subtask.id
    if len(subtasks) >= limits.SUBTASKS:
        raise Refused(
            "conversation_full",
            f"Cannot delegate more work: task {task.id} has reached its limit of {limits.SUBTASKS} subtasks. Ask the"
            f" user to run `worksworn edit {task.id} --close-plan`. Your next delegation then starts a new task.",
        )
    taken = {subtask.assignment.title for subtask in subtasks}
    title = next(title for n in count(1) if (title := key if n == 1 else f"{key} ({n})") not in taken)
    items = tuple(AcceptanceItem(f"c{n}", text) for n, text in enumerate(command.acceptance, 1))
    new = numbered_subtask(task, task.subtasks_issued + 1)
    tx.emit(SubtaskDelegated(new, task.id, Assignment(title, command.brief.text, items, ()), command.delegation))
    tx.follow(PlanSet(task.id, (*task.subtasks, new), task.subtasks_issued + 1))
    return new


def message_worker(tx: Transaction, command: MessageWorker) -> str:
    """Pass a message to a worker (DG4), and resume the worker if it has stopped (S12)."""
    subtask = _worker(tx, command.subtask_id)
    refuse_all(
        "invalid_arguments",
        "Cannot send the message",
        limits.text_problems("The message", command.text, limits.COMMENT),
    )
    if subtask.block:
        if needs_user(subtask):
            raise Refused(
                "needs_person",
                f"Cannot resume worker {subtask.id}: only the user can answer what blocks it. Ask the user to run"
                " `worksworn inbox`.",
            )
        stop_subtask(tx, subtask)
        tx.emit(SubtaskResumed(subtask.id))
    tx.emit(MessageSent(subtask.id, command.text))
    return subtask.id


def needs_user(subtask: Subtask) -> bool:
    """Return whether the subtask has a block that a coordinator's message cannot lift."""
    return subtask.block is not None and (subtask.block.code == "question" or not subtask.awaits_message)


def interrupt_worker(tx: Transaction, command: InterruptWorker) -> str:
    subtask = _worker(tx, command.subtask_id)
    if not subtask.block:
        stop_subtask(tx, subtask)
        block_subtask(tx, subtask, "interrupted", "The coordinator interrupted it. Its work is kept.", tx.actor)
    return subtask.id


def take_messages(tx: Transaction, call: TakeMessages) -> str:
    open_session(tx, call.ticket, "worker")
    if tx.subtask(call.ticket.work.subject).unread:
        tx.emit(MessagesTaken(call.ticket.work.subject, call.count))
    return call.ticket.id


def _conversation(tx: Transaction, task_id: str) -> Task:
    task = tx.task(task_id)
    if task.options.coordinator != tx.actor.id:
        raise Refused(
            "forbidden",
            f"Cannot direct the workers of task {task.id}: only the coordinator that opened it can do that. Ask the"
            " user to make the change.",
        )
    if not task.converses:
        raise Refused(
            "conversation_closed",
            f"Cannot direct the workers of task {task.id}: its conversation is over. Ask the user to make the change.",
        )
    return task


def _worker(tx: Transaction, subtask_id: str) -> Subtask:
    subtask = tx.subtask(subtask_id)
    _conversation(tx, subtask.task)
    if not subtask.needs_worker:
        raise Refused(
            "worker_finished",
            f"Cannot message or interrupt worker {subtask.id}: it has finished. Read its result, and delegate again if"
            " there is more to do.",
        )
    return subtask
