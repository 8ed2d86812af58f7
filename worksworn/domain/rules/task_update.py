"""The rules for bringing a task's target branch into its work.

An update is a subtask whose work already exists: it is the target's tip. So it starts with its merge job, a conflict
gets a repair session, and a failing check gets a worker, as for any other subtask.
"""

from worksworn.domain.aggregates.merge_job import IN_LANE, MergeJob, MergeOrder
from worksworn.domain.aggregates.subtask import Assignment, UpdateAdded
from worksworn.domain.aggregates.task import Task, Update
from worksworn.domain.aggregates.task_events import UpdateStarted
from worksworn.domain.commands import UpdateTask
from worksworn.domain.commit_message import update_subject, with_trailer
from worksworn.domain.errors import Refused
from worksworn.domain.review import landing_branch
from worksworn.domain.rules.merge_lanes import enqueue
from worksworn.domain.rules.task_plan import numbered_subtask
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.contract import AcceptanceItem
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.world import World


def update_task(tx: Transaction, command: UpdateTask) -> str:
    """Merge the target's tip into a task that is in review, or approved and not landed (T13)."""
    task = tx.task(command.task_id)
    tx.require(UpdateStarted, task.id)
    landing = tx.job(task.landing) if task.landing else None
    _require_unlanded_work(task, landing)
    branch = branch_to_bring_in(tx, task, command.into)
    if command.is_current and not (landing and landing.status == "failed"):
        return task.id
    assert task.source is not None
    assert task.integration_branch is not None
    assert task.final.commit is not None
    assert command.tip is not None
    subtask = numbered_subtask(task, task.subtasks_issued + 1)
    # What an earlier update changed stays in view until the user has approved it.
    reviewed = task.update.reviewed if task.update and not task.approved else task.final.commit
    tx.emit(UpdateStarted(task.id, Update(subtask, branch, command.tip, reviewed)))
    message = with_trailer(update_subject(branch, task.title), task.id)
    job = enqueue(tx, MergeOrder(task.source.repo, task.integration_branch, command.tip, message, task.id, subtask))
    tx.emit(UpdateAdded(subtask, task.id, _assignment(branch, command.tip), job))
    return task.id


def branch_to_bring_in(world: World, task: Task, into: str | None) -> str:
    """Return the branch that the user named, or else that of the last landing, or else the task's target."""
    tried = world.job(task.landing).order.branch if task.landing else None
    return landing_branch("update", task.id, into, tried or (task.source.target_branch if task.source else None))


def _require_unlanded_work(task: Task, landing: MergeJob | None) -> None:
    if task.source is None:
        raise Refused("no_git", f"Cannot update task {task.id}: it ran without git. Look for its work in its folder.")
    if task.landed:
        raise Refused(
            "illegal_move",
            f"Cannot update task {task.id}: it has landed. Run `worksworn run TITLE --based-on {task.id}` to change"
            " more.",
        )
    if landing and landing.status in IN_LANE:
        raise Refused(
            "task_busy",
            f"Cannot update task {task.id}: its landing is in the queue. Wait for the result, or run `worksworn queue"
            f" cancel {landing.id}`.",
        )


def _assignment(branch: str, tip: CommitId) -> Assignment:
    detail = (
        f"The task's work is finished, and {branch} has moved on since it began. Make the two work together, and"
        " change nothing else."
    )
    item = AcceptanceItem("c1", f"The task's change and the changes on {branch} both hold.")
    return Assignment(f"Update from {branch}", detail, (item,), (), tip, updates=branch)
