"""The ends of a task: landing, cancelling and archiving."""

from worksworn.domain.aggregates import subtask as subtasks
from worksworn.domain.aggregates.merge_job import IN_LANE, MergeOrder
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.task_events import LandingQueued, TaskArchived, TaskCancelled
from worksworn.domain.commands import ArchiveTask, CancelTask, LandTask
from worksworn.domain.errors import Refused
from worksworn.domain.rules.merge_commands import checked_override
from worksworn.domain.rules.merge_lanes import enqueue, retire, stop_subtask
from worksworn.domain.rules.work_fencing import revoke
from worksworn.domain.transaction import Transaction


def land_task(tx: Transaction, command: LandTask) -> str:
    task = tx.task(command.task_id)
    if task.status != "done":
        raise Refused("illegal_move", f"task {task.id} is {task.status}; only a done task can land")
    if task.source is None or task.final.commit is None:
        raise Refused("nothing_to_land", f"task {task.id} ran without git, so its work is in its workspace already")
    branch = command.into or task.source.target_branch
    if branch is None:
        raise Refused("no_target_branch", f"task {task.id} did not start from a local branch; name one to land into")
    last = tx.job(task.landing) if task.landing else None
    if last and (last.status in IN_LANE or (last.commit and last.order.branch == branch and not command.undone)):
        return last.id
    message = f"Merge {task.title}\n\nWorksworn-Task: {task.id}"
    override = checked_override(tx, command.override_checks)
    job = enqueue(
        tx, MergeOrder(task.source.repo, branch, task.final.commit, message, task.id, override_checks=override)
    )
    tx.emit(LandingQueued(task.id, job))
    return job


def cancel_task(tx: Transaction, command: CancelTask) -> str:
    """T9 and S9."""
    task = tx.task(command.task_id)
    tx.emit(TaskCancelled(task.id))
    revoke(tx, task.id, "planner", "triage", "final-check", "check-base", "check-tip")
    for subtask in tx.subtasks(task):
        stop_subtask(tx, subtask)
        if subtask.status in subtasks.UNFINISHED:
            tx.follow(subtasks.SubtaskCancelled(subtask.id))
    return task.id


def archive_task(tx: Transaction, command: ArchiveTask) -> str:
    """T10."""
    task = tx.task(command.task_id)
    tx.emit(TaskArchived(task.id))
    if _is_busy(tx, task):
        raise Refused("task_busy", f"task {task.id} still has a session or a merge to wind up; let a runner finish it")
    for subtask in tx.subtasks(task):
        retire(tx, subtask.worktree)
    return task.id


def _is_busy(tx: Transaction, task: Task) -> bool:
    jobs = [*tx.jobs(tx.lane_of(task)), *([tx.job(task.landing)] if task.landing else [])]
    return bool(task.live) or any(job.task == task.id and job.status in IN_LANE for job in jobs)
