"""Git operations that need the log's state as well as the ports, and that several parts of the engine share."""

import logging
from collections.abc import Sequence

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.merge_lane import Lane, lane_id
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import Work
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.errors import Refused
from worksworn.domain.follow_up_base import carried_parents
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import OUR_PREFIXES, CommitId
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.landed_work import exists, has_changes_of, landed_on
from worksworn.ports import Conflicted, Landings

_TARGET = "-target"


def integration_tip(deps: Dependencies, world: World, task: Task) -> CommitId:
    """Return the tip of the task's integration branch. Create the branch on first use, or if it was deleted."""
    assert task.source is not None
    assert task.integration_branch is not None
    lane = world.lane_of(task)
    repo, branch, known = task.source.repo, task.integration_branch, (lane.tip if lane else None) or task.source.commit
    tip = deps.repositories.ensure_branch(repo, branch, known)
    if tip != known and not deps.repositories.contains(repo, tip, known):
        if not task.unplaced:
            raise branch_rewound(branch, known)
        tip = _add_adoption(deps, repo, branch, tip, known)
    # What the lane has merged is held already.
    if tip != known or lane is None or task.adopted:
        hold(deps, task, tip)
    return tip


def branch_rewound(branch: str, known: CommitId) -> Refused:
    return Refused(
        "branch_rewound",
        f"The branch {branch} was moved back, and has lost work that was merged into it."
        f" Run `git branch -f {branch} {known}` to restore it. If you amended it and want to keep your version, run"
        f" `git merge -s ours {known}` in a checkout of it instead.",
    )


def _add_adoption(deps: Dependencies, repo: Repo, branch: str, tip: CommitId, adopted: CommitId) -> CommitId:
    """Move the branch to the commit that the log names. The user may have committed on it again since."""
    is_behind = deps.repositories.contains(repo, adopted, tip)
    new = adopted if is_behind else deps.integrator.merge(repo, tip, adopted, "Merge the adopted edits")
    if isinstance(new, Conflicted) or not deps.integrator.advance(repo, branch, old=tip, new=new):
        raise Refused(
            "edits_conflict",
            f"Cannot put the adopted edits on {branch}: it has changed since. Run `git merge {adopted}` in a checkout"
            " of it, and retry the task.",
        )
    return new


def hold(deps: Dependencies, task: Task, commit: CommitId) -> None:
    """Keep the task's work from ``git gc`` until the task is archived, even if the user deletes its branch."""
    if task.source and isinstance(deps.integrator, Landings) and deps.topology.is_primary(task.source.repo):
        deps.integrator.hold(task.source.repo, task.id, commit)


def hold_starting_points(deps: Dependencies, world: World, task: Task) -> None:
    """Keep the commits that the task has yet to build on, and that perhaps no branch has: a parent's, and a graft."""
    source = task.source
    if source is None or task.status == "archived" or not deps.topology.is_primary(source.repo):
        return
    if source.carries:
        hold(deps, task, source.commit)
    merged = world.subtask(task.update.subtask).assignment.merges if task.update else source.merges
    if merged and isinstance(deps.integrator, Landings):
        deps.integrator.hold(source.repo, task.id + _TARGET, merged)


def tidy_refs(deps: Dependencies, world: World, task: Task) -> None:
    """Remove the branch and the hidden refs of an archived task, unless they keep work that has not landed."""
    if task.integration_branch is None:
        return
    tips = [] if task.undone else landed_on(deps, world, task)
    _remove_refs(deps, world, task, tips)
    # A parent that was archived before it landed has kept its branch until now.
    for parent in carried_parents(world, task) if tips else ():
        if parent.status == "archived" and not parent.landed:
            _remove_refs(deps, world, parent, tips)


def _remove_refs(deps: Dependencies, world: World, task: Task, tips: Sequence[CommitId]) -> None:
    """Delete an archived task's branch if its work is on these ``tips``. If there are none, keep its work."""
    assert task.source is not None
    assert task.integration_branch is not None
    repo, branch, lane = task.source.repo, task.integration_branch, world.lane_of(task)
    work = task.final.commit or (lane.tip if lane else None) or task.source.commit
    # An earlier release held a graft under the graft's own id.
    unneeded = [task.id + _TARGET, *task.source.all_merges, task.id]
    if tips or work == task.source.commit:
        head = deps.repositories.tip(repo, branch)
        # The user may have added to the branch, or rebased it, and landed that.
        is_kept = head != work and head and any(has_changes_of(deps, repo, tip, head, [work]) for tip in tips)
        if head and (is_kept or exists(deps, repo, work)):
            deps.repositories.delete_branch(repo, branch, head if is_kept else work)
    elif exists(deps, repo, work):  # It may be gone, if the user deleted every ref to it.
        tip = deps.repositories.ensure_branch(repo, branch, work)
        if not deps.repositories.contains(repo, tip, work):
            # The user has moved the branch, so only the hold keeps the work.
            hold(deps, task, work)
            unneeded.remove(task.id)
    if isinstance(deps.integrator, Landings):
        for name in unneeded:
            deps.integrator.release(repo, name)


def target_tip(deps: Dependencies, world: World, worktree: Worktree) -> CommitId | None:
    """Return the commit that has the worktree's merged work.

    That is normally the tip of the branch that it was last merged into or, before any merge, is meant for. If that
    branch has the worktree's changes in other commits, as after a squash, it is the worktree's own commit.
    """
    job = world.job(worktree.job) if worktree.job else None
    spec, source = worktree.spec, world.task(worktree.task).source if worktree.task else None
    branch = job.order.branch if job and job.commit else spec.integration_branch
    lane = world.find(Lane, lane_id(spec.repo, branch))
    in_log = (lane.tip if lane else None) or (source.commit if source else None)
    if deps.topology.is_secondary(spec.repo):
        # This clone lacks the branch, but the log has its tip.
        return in_log
    tip = deps.repositories.tip(spec.repo, branch)
    if tip is None and source and exists(deps, spec.repo, in_log):
        # A task's branch may be deleted before its last worktree is.
        tip = in_log
    merged = tip and (_carried_over(deps, world, worktree, tip) or tip)
    head = deps.repositories.tip(spec.repo, spec.branch) if spec.branch else None
    if head is None or (merged and deps.repositories.contains(spec.repo, merged, head)):
        return merged
    # Work that is meant for a branch of ours is in the end meant for the user's.
    final = source.target_branch if source else spec.base_branch if branch.startswith(OUR_PREFIXES) else None
    tips = filter(None, (tip, deps.repositories.tip(spec.repo, final) if final else None))
    starts = [start for start in (merged, spec.base) if start]
    return head if any(has_changes_of(deps, spec.repo, each, head, starts) for each in tips) else merged


def _carried_over(deps: Dependencies, world: World, worktree: Worktree, tip: CommitId) -> CommitId | None:
    """Return the worktree's last merged commit, if ``tip`` has a copy of its change in place of the commit."""
    job = world.job(worktree.merged_by) if worktree.merged_by else None
    if job is None or job.commit is None or deps.repositories.contains(job.order.repo, tip, job.order.source):
        return None
    return job.order.source if deps.repositories.contains(job.order.repo, tip, job.commit) else None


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


def warn_of_changes(details: Sequence[str]) -> None:
    """Report changes to the user's repository that no task's review can show."""
    for detail in details:
        logging.getLogger("worksworn").warning("Your repository was changed (repository_changed): %s.", detail)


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
