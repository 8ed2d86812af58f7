"""Merge jobs and worktrees as people and programs see them."""

from attrs import frozen

from worksworn.domain.aggregates.merge_job import JobError, JobState, MergeJob
from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.worktree import Worktree, WorktreeState
from worksworn.domain.world import World
from worksworn.projections.rows import Row
from worksworn.projections.tasks import CheckView, check_views


@frozen
class JobView:
    """``integration_worktree`` is the folder where a conflict waits, with its markers in place."""

    job_id: str
    state: JobState
    repo: str
    integration_branch: str
    source_commit: str
    integrated_commit: str | None
    worktree_id: str | None
    task_id: str | None
    subtask_id: str | None
    title: str
    conflict_files: tuple[str, ...]
    integration_worktree: str | None
    queued_ahead: int
    error: JobError | None
    checks: tuple[CheckView, ...]
    override_checks: str | None
    origin: str | None
    correlation_id: str | None
    queued_at: float


@frozen
class Holder:
    repo: str
    integration_branch: str
    job_id: str
    state: JobState


@frozen
class Queue:
    """The latest jobs that have ended, oldest first; then each lane's waiting jobs, in its order."""

    jobs: tuple[JobView, ...]
    holders: tuple[Holder, ...]


@frozen
class QueuePage:
    """Of ``total`` jobs, the ``waiting`` ones come first, in each lane's order; then the rest, newest first."""

    total: int
    waiting: int
    jobs: tuple[JobView, ...]
    holders: tuple[Holder, ...]


@frozen
class WorktreeView:
    id: str
    name: str
    state: WorktreeState
    path: str
    repo: str
    repo_reachable: bool
    branch: str | None
    base_commit: str | None
    integration_branch: str
    task_id: str | None
    job_id: str | None
    note: str
    origin: str | None
    correlation_id: str | None
    removed: bool
    rescue_ref: str | None
    error: str | None
    created_at: float


def job_view(world: World, job: MergeJob, scene_path: str | None) -> JobView:
    order, waiting = job.order, world.get(Lane, job.lane).jobs
    return JobView(
        job_id=job.id,
        state=job.status,
        repo=order.repo.path,
        integration_branch=order.branch,
        source_commit=order.source,
        integrated_commit=job.commit,
        worktree_id=order.worktree,
        task_id=order.task,
        subtask_id=order.subtask,
        title=order.message.partition("\n")[0],
        conflict_files=job.conflict.files if job.conflict else job.error.files if job.error else (),
        integration_worktree=scene_path,
        queued_ahead=waiting.index(job.id) if job.id in waiting else 0,
        error=job.error,
        checks=check_views(job.results),
        override_checks=order.override_checks,
        origin=order.origin,
        correlation_id=order.correlation_id,
        queued_at=job.queued_at,
    )


def worktree_view(worktree: Worktree, path: str, repo_reachable: bool) -> WorktreeView:
    spec = worktree.spec
    return WorktreeView(
        id=worktree.id,
        name=spec.name,
        state=worktree.status,
        path=path,
        repo=spec.repo.path,
        repo_reachable=repo_reachable,
        branch=spec.branch,
        base_commit=spec.base,
        integration_branch=spec.integration_branch,
        task_id=spec.task,
        job_id=worktree.job,
        note=spec.note,
        origin=spec.origin,
        correlation_id=spec.correlation_id,
        removed=worktree.removed,
        rescue_ref=worktree.rescue_ref,
        error=worktree.error,
        created_at=worktree.created_at,
    )


def lane_rows(lane: Lane) -> list[Row]:
    return [Row("lane", lane.id, {"id": lane.id, "repo": lane.repo.id, "branch": lane.branch})] if lane.jobs else []


def job_row(job: MergeJob, waits: bool) -> Row:
    document = {"id": job.id, "repo": job.order.repo.id, "branch": job.order.branch}
    return Row("job", job.id, document, "waiting" if waits else "ended", job.queued_at)


def worktree_row(worktree: Worktree) -> Row:
    document = {"id": worktree.id, "repo": worktree.spec.repo.id}
    return Row("worktree", worktree.id, document, "removed" if worktree.removed else "kept", worktree.created_at)
