"""Makes one job's merge commit, which adds the job's own work and no commit that the branch has dropped."""

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.commit_message import squash_message
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.world import World
from worksworn.engine import reviewed_work
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import commit_resolution
from worksworn.engine.reviewed_work import ReviewedWork, Uncarried
from worksworn.ports import Conflicted, Landings


def merge_job(deps: Dependencies, world: World, job: MergeJob, tip: CommitId, plainly: bool) -> CommitId | Conflicted:
    """Return the job's merge commit on ``tip``. Refuses with ``base_rewritten`` or ``carry_unsupported``.

    ``plainly`` means that the job's worktree is known to need no carrying over.
    """
    order = job.order
    source: CommitId | Conflicted = order.source
    if job.resolving and job.conflict:
        resolved = commit_resolution(deps, job)
        if tip == job.conflict.tip:
            return resolved
        source = resolved if job.task else _resolution_to_merge(deps, world, job, resolved, tip)
    elif order.is_landing:
        source = _task_to_merge(deps, world, job, tip)
    elif job.task is None and not plainly:
        source = _worktree_to_merge(deps, world, job, tip)
    if isinstance(source, Conflicted):
        return source
    if not order.squash:
        return deps.integrator.merge(order.repo, tip, source, order.message)
    if isinstance(deps.integrator, Landings):
        return deps.integrator.squash(order.repo, tip, source, order.message)
    raise Refused(
        "squash_unsupported",
        f"Cannot land task {job.task}: this git adapter cannot squash. Run `worksworn land {job.task} --merge`.",
    )


def naming_parents(deps: Dependencies, world: World, job: MergeJob, tip: CommitId) -> MergeJob:
    """Name in a squash's message the parents that land with it, which may have changed since it was queued."""
    task = world.task(job.task) if job.task and job.order.squash else None
    if task and (parents := reviewed_work.included_parents(deps, world, task, tip)):
        return evolve(job, order=evolve(job.order, message=squash_message(world, task, parents)))
    return job


def _task_to_merge(deps: Dependencies, world: World, job: MergeJob, tip: CommitId) -> CommitId | Conflicted:
    assert job.task is not None
    work = reviewed_work.approved_work(deps, world, world.task(job.task), tip)
    source = reviewed_work.approved_commit_to_merge(deps, work, job.order.branch, tip)
    if not isinstance(source, Uncarried):
        return source
    if source.files:
        return Conflicted(source.files)
    raise Refused(
        "base_rewritten",
        f"Cannot land task {job.task}: {_obstacle(job, source)}. Run `worksworn update {job.task}`, which leaves"
        " that commit out.",
    )


def _worktree_to_merge(deps: Dependencies, world: World, job: MergeJob, tip: CommitId) -> CommitId:
    order = job.order
    assert order.worktree is not None
    source = reviewed_work.commit_to_merge(deps, reviewed_work.worktree_work(deps, world, job, tip), order.branch, tip)
    if isinstance(source, Uncarried):
        # A conflict worktree is no way out, because its merge would bring the dropped commits back.
        raise Refused(
            "base_rewritten",
            f"Cannot merge worktree {order.worktree}: {_obstacle(job, source)}. Run `git rebase --onto {tip[:12]}"
            f" {source.base[:12]}` in {deps.worktrees.path(order.worktree)}, then merge it again.",
        )
    return source


def _resolution_to_merge(
    deps: Dependencies, world: World, job: MergeJob, resolved: CommitId, tip: CommitId
) -> CommitId:
    """The resolution was made on an earlier tip, which the branch may have dropped since."""
    assert job.conflict is not None
    if deps.repositories.contains(job.order.repo, tip, job.conflict.tip):
        return resolved
    assert job.order.worktree is not None
    work = ReviewedWork(job.order.repo, world.worktree(job.order.worktree).spec.name, job.conflict.tip, resolved)
    source = reviewed_work.carry(deps, work, tip)
    if isinstance(source, Uncarried):
        raise Refused(
            "base_rewritten",
            f"Cannot resolve job {job.id}: {_obstacle(job, source)}. Run `worksworn queue retry {job.id}` to merge it"
            " afresh.",
        )
    return source


def _obstacle(job: MergeJob, uncarried: Uncarried) -> str:
    branch, commit = job.order.branch, uncarried.base[:12]
    if not uncarried.files:
        return f"its changes include commit {commit}, which {branch} has since dropped"
    files = limits.excerpt(", ".join(uncarried.files), limits.NOTE)
    return f"it was built on commit {commit}, which {branch} lacks, and without that it conflicts in {files}"
