"""Adds jobs to lanes and removes them, and keeps the status of their worktrees up to date."""

from worksworn.domain.aggregates.merge_job import (
    MergeAbandoned,
    MergeCancelled,
    MergeJob,
    MergeOrder,
    MergeQueued,
    MergeWithdrawn,
)
from worksworn.domain.aggregates.merge_lane import Lane, LaneJoined, LaneLeft, LaneOpened, lane_id
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.worktree import WorktreeMarked, WorktreeRetired, WorktreeState
from worksworn.domain.rules.work_fencing import revoke
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.ids import CommitId, JobId, WorktreeId, derive_id
from worksworn.domain.world import World


def enqueue(tx: Transaction, order: MergeOrder) -> JobId:
    lane = lane_id(order.repo, order.branch)
    if tx.find(Lane, lane) is None:
        tx.follow(LaneOpened(lane, order.repo, order.branch))
    job = JobId(derive_id("j", lane, tx.get(Lane, lane).joined))
    tx.emit(MergeQueued(job, lane, order, tx.now))
    join(tx, tx.job(job))
    return job


def join(tx: Transaction, job: MergeJob) -> None:
    tx.follow(LaneJoined(job.lane, job.id))
    worktree = tx.worktree(job.order.worktree) if job.order.worktree else None
    if worktree and worktree.usable and worktree.status != "vanished":
        tx.follow(WorktreeMarked(worktree.id, "merging", job.id))


def leave(tx: Transaction, job: MergeJob, landed: CommitId | None = None) -> None:
    tx.follow(LaneLeft(job.lane, job.id, landed))
    revoke(tx, job.id, "repair")
    mark_worktree(tx, job, job.order.worktree, "merged" if landed else "active")
    if job.conflict:
        mark_worktree(tx, job, job.conflict.scene, "merged" if landed else "abandoned")
        if landed:
            retire(tx, job.conflict.scene)


def replacement(world: World, job: MergeJob) -> JobId | None:
    """Return the latest job of the same subtask, landing or manual worktree, unless that is ``job`` itself (LN9)."""
    order = job.order
    if order.subtask:
        latest = world.subtask(order.subtask).job
    elif order.task:
        latest = world.task(order.task).landing
    else:
        latest = world.worktree(order.worktree).job if order.worktree else None
    return None if latest == job.id else latest


def mark_worktree(tx: Transaction, job: MergeJob, worktree_id: WorktreeId | None, status: WorktreeState) -> None:
    """Set a worktree's status, if ``job`` is its latest job."""
    worktree = tx.worktree(worktree_id) if worktree_id else None
    if worktree and worktree.usable and worktree.job == job.id and worktree.status not in (status, "vanished"):
        tx.follow(WorktreeMarked(worktree.id, status))


def retire(tx: Transaction, worktree: WorktreeId | None) -> None:
    """Schedule a worktree for removal, unless that has already happened."""
    if worktree and tx.worktree(worktree).usable:
        tx.follow(WorktreeRetired(worktree))


def stop_subtask(tx: Transaction, subtask: Subtask) -> None:
    """Revoke the claims on a subtask and end its unlanded job, so that it holds no lane."""
    revoke(tx, subtask.id, "worker", "collect")
    job = tx.job(subtask.job) if subtask.job else None
    if job is None:
        return
    match job.status:
        case "queued":
            tx.follow(MergeCancelled(job.id))
        case "conflicted":
            tx.follow(MergeAbandoned(job.id))
        case "applying" if job.prepared is None:
            tx.follow(MergeWithdrawn(job.id))
            revoke(tx, job.lane, "merge")
        case _:
            return
    leave(tx, job)
