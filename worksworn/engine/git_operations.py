"""Git operations that need the log's state as well as the ports, and that several parts of the engine share."""

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.merge_lane import Lane, lane_id
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import Work
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies


def integration_tip(deps: Dependencies, world: World, task: Task) -> CommitId:
    """Return the tip of the task's integration branch. Create the branch on first use, or if it was deleted."""
    assert task.source is not None
    assert task.integration_branch is not None
    lane = world.lane_of(task)
    repo, branch, known = task.source.repo, task.integration_branch, (lane.tip if lane else None) or task.source.commit
    tip = deps.repositories.ensure_branch(repo, branch, known)
    if tip != known and not deps.repositories.contains(repo, tip, known):
        raise Refused(
            "branch_rewound",
            f"The branch {branch} was moved back, and has lost work that was merged into it."
            f" Run `git branch -f {branch} {known}` to restore it.",
        )
    return tip


def target_tip(deps: Dependencies, world: World, worktree: Worktree) -> CommitId | None:
    """Return the tip of the branch that the worktree was last merged into or, before any merge, is meant for."""
    job = world.job(worktree.job) if worktree.job else None
    branch = job.order.branch if job and job.commit else worktree.spec.integration_branch
    lane = world.find(Lane, lane_id(worktree.spec.repo, branch))
    if deps.topology.is_secondary(worktree.spec.repo):
        # This clone lacks the branch, but the log has its tip.
        source = world.task(worktree.task).source if worktree.task else None
        return (lane.tip if lane else None) or (source.commit if source else None)
    return deps.repositories.tip(worktree.spec.repo, branch)


def setup_files(deps: Dependencies, repo: Repo, worktree_id: str) -> tuple[str, ...]:
    """Return the files that setup put in a worktree. They are never committed: they are not work, and may be secret."""
    return deps.checks.setup_files(repo, deps.worktrees.path(worktree_id))


def commit_resolution(deps: Dependencies, job: MergeJob) -> CommitId:
    """Commit the job's conflict worktree as a merge. Refuses with ``unresolved_conflict``."""
    assert job.conflict is not None
    repo, worktree_id = job.order.repo, job.conflict.scene
    exclude = setup_files(deps, repo, worktree_id)
    return deps.integrator.resolution(repo, worktree_id, job.conflict.tip, job.order.source, job.order.message, exclude)


def remove_worktree(deps: Dependencies, world: World, worktree: Worktree) -> str | None:
    """Remove the worktree. Return the rescue ref that holds its unmerged work, if it had any."""
    spec, kept_in = worktree.spec, target_tip(deps, world, worktree)
    return deps.worktrees.remove(spec.repo, worktree.id, spec.branch, kept_in, keep_branch=worktree.keep_branch)


def drop_checkout(deps: Dependencies, world: World, session: Session) -> None:
    """Remove a session's read-only checkout, or its worktree if no session will use that again."""
    source = world.task(session.task).source
    worktree = world.worktree(session.spec.worktree) if session.spec.worktree else None
    if source is None:
        return
    if worktree is None:
        deps.worktrees.discard(source.repo, session.id)
    elif session.ending and _is_vacated(world, worktree) and deps.worktrees.exists(source.repo, worktree.id):
        # A later attempt gave the worktree up: on another machine, or while this runner was frozen before creating it.
        remove_worktree(deps, world, worktree)


def _is_vacated(world: World, worktree: Worktree) -> bool:
    """A retired worktree may still be in use. Its removal is claimed only after every session has left it."""
    return worktree.removed or world.claim(Work("cleanup", worktree.id)).owner is not None
