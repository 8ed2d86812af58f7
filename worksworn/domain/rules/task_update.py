"""The rules for bringing a task's target branch into its work.

An update is a subtask whose work already exists: it is the target's tip. So it starts with its merge job, a conflict
gets a repair session, and a failing check gets a worker, as for any other subtask.
"""

from worksworn.domain.aggregates.merge_job import IN_LANE, MergeJob, MergeOrder
from worksworn.domain.aggregates.subtask import Assignment, Subtask, UpdateAdded
from worksworn.domain.aggregates.task import Review, Task, Update
from worksworn.domain.aggregates.task_events import TargetMerged, UpdateStarted
from worksworn.domain.aggregates.task_transitions import TRANSITIONS
from worksworn.domain.commands import UpdateTask
from worksworn.domain.commit_message import update_subject, with_trailer
from worksworn.domain.due_work import is_blocked_in_update
from worksworn.domain.errors import Refused
from worksworn.domain.review import landing_branch
from worksworn.domain.rules.merge_lanes import enqueue, retire, stop_subtask
from worksworn.domain.rules.task_plan import numbered_subtask
from worksworn.domain.rules.work_fencing import revoke
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.contract import AcceptanceItem
from worksworn.domain.value_objects.ids import CommitId, JobId, SubtaskId
from worksworn.domain.world import World


def update_task(tx: Transaction, command: UpdateTask) -> str:
    """Merge the target's tip into a task that is in review, approved and not landed, or blocked in an update (T13)."""
    task = tx.task(command.task_id)
    require_updatable(tx, task)
    branch = branch_to_bring_in(tx, task, command.into)
    if command.is_current and not _is_needed_anyway(tx, task, branch):
        return task.id
    assert task.source is not None
    assert task.integration_branch is not None
    assert command.tip is not None
    merges, subtask = command.stand_in or command.tip, _free_subtask(tx, task)
    revoke(tx, task.id, "check-tip", "final-check")
    message = with_trailer(update_subject(branch, task.title), task.id)
    job = enqueue(tx, MergeOrder(task.source.repo, task.integration_branch, merges, message, task.id, subtask))
    reviewed, earlier = _last_review(tx, task, command.base or task.source.compared_with)
    tx.emit(UpdateStarted(task.id, Update(subtask, branch, command.tip, reviewed, (*earlier, job))))
    tx.emit(UpdateAdded(subtask, task.id, _assignment(branch, merges), job))
    return task.id


def require_updatable(world: World, task: Task) -> None:
    """Refuse unless the task has finished work that has not landed, and that no merge is about to move (UP1)."""
    if task.held:
        why = f"it is at its round limit. Run `worksworn approve {task.id}` first, which drops the last rejection."
        raise _refusal("illegal_move", task, why)
    if task.status not in ("review", "done") and not is_blocked_in_update(world, task):
        raise TRANSITIONS.wrong_status("update", task.id, task.status)
    if task.source is None:
        raise _refusal("no_git", task, "it ran without git. Look for its work in its folder.")
    if task.landed:
        why = f"it has landed. Run `worksworn run TITLE --based-on {task.id}` to change more."
        raise _refusal("illegal_move", task, why)
    if task.final.commit == task.source.commit and not task.source.carries:
        why = "it changed nothing, so it has no work to merge with. Create a new task to start from the branch's tip."
        raise _refusal("nothing_to_land", task, why)
    if (landing := _landing(world, task)) and landing.status in IN_LANE:
        why = f"its landing is in the queue. Wait for the result, or run `worksworn queue cancel {landing.id}`."
        raise _refusal("task_busy", task, why)
    if any(job.prepared for job in world.jobs(world.lane_of(task))):
        raise _refusal("task_busy", task, "its last update is about to be merged. Wait for that, then try again.")


def branch_to_bring_in(world: World, task: Task, into: str | None) -> str:
    """Return the branch that the user named, or else the one last tried, or else the task's target."""
    assert task.source is not None
    landing = _landing(world, task)
    tried = task.update.branch if task.update and task.block else landing.order.branch if landing else None
    return landing_branch("update", task.id, into, tried or task.source.target_branch)


def record_target(tx: Transaction, subtask: Subtask) -> None:
    """Record that the task's branch has what this subtask was to merge, if it is the task's latest update (UP4)."""
    task, branch, merges = tx.task(subtask.task), subtask.assignment.updates, subtask.assignment.merges
    if not (branch and merges and task.source and subtask.id == task.updates[-1]):
        return
    if (task.source.merges, task.source.target_branch) != (merges, branch):
        tx.emit(TargetMerged(task.id, branch, merges))


def _refusal(code: str, task: Task, why: str) -> Refused:
    return Refused(code, f"Cannot update task {task.id}: {why}")


def _landing(world: World, task: Task) -> MergeJob | None:
    return world.job(task.landing) if task.landing else None


def _is_needed_anyway(world: World, task: Task, branch: str) -> bool:
    """Return whether an update has an effect even on work that already has the branch's tip."""
    assert task.source is not None
    landing = _landing(world, task)
    return bool(task.block or (landing and landing.status == "failed") or branch != task.source.target_branch)


def _free_subtask(tx: Transaction, task: Task) -> SubtaskId:
    """Start the last update over if it did not finish, so that nothing can merge its older tip later (UP5)."""
    last = tx.subtask(task.updates[-1]) if task.updates else None
    if last is None or last.delivery in ("merged", "nothing_to_merge"):
        return numbered_subtask(task, task.subtasks_issued + 1)
    stop_subtask(tx, last)
    retire(tx, last.worktree)
    return last.id


def _last_review(world: World, task: Task, base: CommitId) -> tuple[Review, tuple[JobId, ...]]:
    """Return what the user last read, and the jobs of the updates since. Those stay in view until an approval (UP6)."""
    assert task.source is not None
    if task.update is None or task.approved:
        assert task.final.commit is not None
        failing = tuple(result.name for result in task.final.results if not result.passed)
        return Review(task.final.commit, base, failing), ()
    *earlier, last = task.update.jobs
    merged = world.job(last).order.source == task.source.merges
    return task.update.reviewed, task.update.jobs if merged else tuple(earlier)


def _assignment(branch: str, merges: CommitId) -> Assignment:
    detail = (
        f"The task's work is finished, and {branch} has moved on since it began. Make the two work together, and"
        " change nothing else."
    )
    item = AcceptanceItem("c1", f"The task's change and the changes on {branch} both hold.")
    return Assignment(f"Update from {branch}", detail, (item,), (), merges, updates=branch)
