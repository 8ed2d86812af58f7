"""The rule for a message from the user to a task's workers. It reaches them as a coordinator's message does."""

from worksworn.domain import limits
from worksworn.domain.aggregates.subtask import AttemptInterrupted, MessageQueued, Subtask, SubtaskRetried, WorkerTold
from worksworn.domain.aggregates.task import UNFINISHED, Task
from worksworn.domain.aggregates.task_events import VerdictsDiscarded, WorkersTold
from worksworn.domain.aggregates.task_transitions import TRANSITIONS
from worksworn.domain.brief import next_number
from worksworn.domain.commands import TellWorkers
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.merge_lanes import stop_subtask
from worksworn.domain.rules.task_plan import require_subtask
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.world import World


def tell_workers(tx: Transaction, command: TellWorkers) -> str:
    """Record the user's instruction for every later session, and pass it to the workers that are running (TL1)."""
    task = tx.task(command.task_id)
    workers = recipients(tx, task, command.subtask_ids)
    problems = limits.text_problems("The message", command.text, limits.COMMENT)
    refuse_all("invalid_comment", f"Cannot send the message to task {task.id}", problems)
    message = Feedback("person", command.text, number=next_number(tx, task))
    if task.final.evidence or task.final.misses:
        # An update keeps the last verdicts, which know nothing of this instruction.
        tx.follow(VerdictsDiscarded(task.id))
    if not command.subtask_ids:
        tx.emit(WorkersTold(task.id, message))
    for subtask in workers:
        # A remark to several workers is no answer to the question of one.
        if subtask.awaits_message and (command.subtask_ids or len(workers) == 1):
            tx.emit(SubtaskRetried(subtask.id, "", same_attempt=True))
        if command.subtask_ids:
            tx.emit(WorkerTold(subtask.id, message))
        if subtask.status == "in-progress":
            _pass_on(tx, subtask, message, at_once=command.interrupt)
    return task.id


def _pass_on(tx: Transaction, subtask: Subtask, message: Feedback, *, at_once: bool) -> None:
    """Queue the message for the running session, or stop it so that the next one starts with the message (TL2)."""
    if at_once:
        stop_subtask(tx, subtask)
        tx.follow(AttemptInterrupted(subtask.id, "The user interrupted it with a message."))
    else:
        tx.follow(MessageQueued(subtask.id, message))


def recipients(world: World, task: Task, named: tuple[str, ...] = ()) -> list[Subtask]:
    """Return the subtasks whose workers get a message. Refuse if no worker will ever read it (TL3)."""
    redo = f"Run `worksworn reject {task.id} -m TEXT` to have the work changed."
    if task.status == "review" or task.held:
        raise Refused("worker_finished", f"Cannot send a message to task {task.id}: its workers have finished. {redo}")
    if task.status not in UNFINISHED:
        raise TRANSITIONS.wrong_status("send a message to", task.id, task.status)
    for id in named:
        require_subtask(task, id)
        if not world.subtask(id).needs_worker:
            raise Refused(
                "worker_finished",
                f"Cannot send a message to subtask {id}: its worker has finished. Run `worksworn reject {task.id}"
                f" --subtask {id} -m TEXT` to have it redone.",
            )
    workers = [subtask for subtask in map(world.subtask, dict.fromkeys(named or task.subtasks)) if subtask.needs_worker]
    has_started = (task.block.resume if task.block else task.status) == "in-progress"
    if has_started and not (workers or task.plan_open or task.triage):
        raise Refused(
            "worker_finished",
            f"Cannot send a message to task {task.id}: its workers have finished. Run `worksworn reject {task.id}"
            " --subtask ID -m TEXT` to have a subtask redone now, or wait for the review and reject the task.",
        )
    return workers
