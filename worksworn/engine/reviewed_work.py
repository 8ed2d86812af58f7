"""Puts a piece of work onto the tip of a branch so that nothing else comes with it, in its files or in its history.

A plain merge brings every commit that the work was built on. That is right only while the branch has those commits.
Otherwise the work's change alone is carried over, as one new commit on the tip.
"""

from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Change, Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.ports import Conflicted, Landings


@frozen
class ReviewedWork:
    """The change from ``base`` to ``source``."""

    repo: Repo
    title: str
    base: CommitId
    source: CommitId
    built_on: tuple[CommitId, ...] = ()
    """The commits in the history of ``source`` that must not come along to a branch that lacks them."""
    landings: tuple[CommitId, ...] = ()
    """The commits as which this work has landed before."""


@frozen
class Uncarried:
    """The change since ``base`` cannot be put onto the tip."""

    base: CommitId
    files: tuple[str, ...] = ()
    """The paths that conflict. There are none if the obstacle is that the work's diff includes the dropped ``base``."""


def approved_work(deps: Dependencies, world: World, task: Task, tip: CommitId) -> ReviewedWork:
    """Return what the user approved: the task's diff, and those of the parents that it carries and ``tip`` lacks."""
    assert task.source is not None
    assert task.final.commit is not None
    bases = tuple(_bases(deps, world, task, tip))
    return ReviewedWork(task.source.repo, task.title, bases[0], task.final.commit, bases, task.landings)


def _bases(deps: Dependencies, world: World, task: Task, tip: CommitId) -> Iterator[CommitId]:
    """Yield the commits that the reviews of the task and of its parents compared with, newest first."""
    source, approved = task.source, task.final.commit
    assert source is not None
    assert approved is not None
    while True:
        if source.merges and deps.repositories.contains(source.repo, approved, source.merges):
            yield source.merges
        parent = world.task(source.carries) if source.carries else None
        if parent is None or parent.source is None:
            break
        # A parent that landed only as a part of this task stays a part of it.
        together = parent.landings and set(parent.landings) <= set(task.landings)
        if not together and has_task(deps, world, parent, tip):
            break
        source = parent.source
    yield source.commit


def worktree_work(deps: Dependencies, world: World, job: MergeJob, tip: CommitId) -> ReviewedWork:
    """Return what a manual worktree has changed since it was created, or since it was last merged into ``tip``."""
    assert job.order.worktree is not None
    worktree, source, repositories = world.worktree(job.order.worktree), job.order.source, deps.repositories
    spec, last = worktree.spec, world.job(worktree.merged_by) if worktree.merged_by else None
    assert spec.base is not None
    if last and last.commit and repositories.contains(spec.repo, tip, last.commit):
        base, is_unwanted = last.order.source, True
    else:
        # The user's own commits come along, as long as the branch that the worktree started from still has them.
        origin = repositories.tip(spec.repo, spec.base_branch) if spec.base_branch else spec.base
        base, is_unwanted = spec.base, not (origin and repositories.contains(spec.repo, origin, spec.base))
    # A worktree that the user has rebased no longer has its base.
    built_on = (base,) if is_unwanted and repositories.contains(spec.repo, source, base) else ()
    return ReviewedWork(spec.repo, spec.name, base, source, built_on)


def merge_plainly(deps: Dependencies, world: World, jobs: Sequence[MergeJob], tip: CommitId) -> bool:
    """Return True if no worktree of these jobs can need carrying over. This asks git twice, however many they are."""
    if not isinstance(deps.integrator, Landings):
        return False
    repo, branch, bases = jobs[0].order.repo, jobs[0].order.branch, set[CommitId | None]()
    for worktree in (world.worktree(job.order.worktree) for job in jobs if job.order.worktree):
        bases |= {worktree.spec.base, world.job(worktree.merged_by).order.source if worktree.merged_by else None}
    former = deps.integrator.former_tips(repo, branch)
    arriving = deps.integrator.arriving(repo, tip, [job.order.source for job in jobs])
    return not any(commit in bases or commit in former for commit in arriving)


def has_task(deps: Dependencies, world: World, task: Task, tip: CommitId) -> bool:
    """Return whether ``tip`` has the task's approved commit or a landing of it, or still has all that it landed."""
    if task.source is None or task.final.commit is None:
        return False
    repo, approved = task.source.repo, task.final.commit
    if any(deps.repositories.contains(repo, tip, commit) for commit in (approved, *task.landings)):
        return True
    if not task.landings or not deps.repositories.contains(repo, approved, approved):
        # It never landed, or its commit is gone.
        return False
    # A rebase or a squash replaces the commits, and keeps the change.
    return _trial(deps, approved_work(deps, world, task, tip), tip) == tip


def _trial(deps: Dependencies, work: ReviewedWork, tip: CommitId) -> CommitId | None:
    """Return a commit with the files that carrying the work over would give, or None if it cannot be carried."""
    if not isinstance(deps.integrator, Landings):
        return None
    carried = deps.integrator.carry(work.repo, tip, work.base, work.source, "")
    return None if isinstance(carried, Conflicted) else carried


def is_landed(deps: Dependencies, world: World, task: Task) -> bool:
    """Return whether git still has the task's work on its target, or on the branch that it last landed on."""
    if task.source is None or task.landed is None:
        return False
    last = task.landed_on or (world.job(task.landing).order.branch if task.landing else None)
    branches = {task.source.target_branch, last}
    tips = (deps.repositories.tip(task.source.repo, name) for name in branches - {task.integration_branch} if name)
    return any(tip and has_task(deps, world, task, tip) for tip in tips)


def commit_to_merge(deps: Dependencies, work: ReviewedWork, branch: str, tip: CommitId) -> CommitId | Uncarried:
    """Return the commit whose merge into ``tip`` adds exactly this work. Refuses with ``carry_unsupported``."""
    dropped = _dropped_tip(deps, work, branch, tip)
    if dropped and not deps.repositories.contains(work.repo, work.base, dropped):
        return _carry_without(deps, work, dropped, tip)
    if dropped or not all(deps.repositories.contains(work.repo, tip, commit) for commit in work.built_on):
        return carry(deps, work, tip)
    return work.source


def approved_commit_to_merge(
    deps: Dependencies, work: ReviewedWork, branch: str, tip: CommitId
) -> CommitId | Uncarried:
    """Like ``commit_to_merge``, for work that may have landed before, and whose merge must match its reviewed diff."""
    repositories = deps.repositories
    if any(repositories.contains(work.repo, tip, commit) for commit in (work.source, *work.landings)):
        return carry(deps, work, tip) if is_absent(deps, work, tip) else tip
    commit = commit_to_merge(deps, work, branch, tip)
    return _undoing_nothing(deps, work, tip) if commit == work.source else commit


def _undoing_nothing(deps: Dependencies, work: ReviewedWork, tip: CommitId) -> CommitId | Uncarried:
    """Work that merged the branch and then undid a change of it would undo that change here, unseen in its diff."""
    if isinstance(deps.integrator, Landings):
        if (merged := deps.integrator.merge_base(work.repo, tip, work.source)) == work.base:
            return work.source
        message = f"Restore what {work.title} undid of {merged[:12]}"
        restored = deps.integrator.carry(work.repo, work.source, work.base, merged, message)
        if not isinstance(restored, Conflicted):
            return restored
    # The work may have edited the lines that it merged, so only whole files can be compared.
    changed, reviewed = (_paths(deps.repositories.changes(work.repo, old, work.source)) for old in (tip, work.base))
    return work.source if changed <= reviewed else carry(deps, work, tip)


def carry(deps: Dependencies, work: ReviewedWork, tip: CommitId) -> CommitId | Uncarried:
    """Return one commit on ``tip`` that makes the work's change. Refuses with ``carry_unsupported``."""
    if not isinstance(deps.integrator, Landings):
        raise Refused(
            "carry_unsupported",
            f"Cannot merge {work.title}: that would bring along more than its own change, and this git adapter cannot"
            f" carry a change over. Run `git diff --binary {work.base} {work.source} | git apply --3way` in a checkout"
            " of the branch, and commit the result.",
        )
    message = f"{work.title}\n\nWorksworn-Carried-From: {work.source}"
    carried = deps.integrator.carry(work.repo, tip, work.base, work.source, message)
    return Uncarried(work.base, carried.files) if isinstance(carried, Conflicted) else carried


def is_absent(deps: Dependencies, work: ReviewedWork, tip: CommitId) -> bool:
    """Return whether the files of ``tip`` have no part of the work's change, as after a reset or a revert."""
    if (carried := _trial(deps, work, tip)) is None or carried == tip:
        return False
    changes = deps.repositories.changes
    return changes(work.repo, tip, carried) == changes(work.repo, work.base, work.source)


def tip_to_bring_in(deps: Dependencies, work: ReviewedWork, branch: str, tip: CommitId) -> CommitId:
    """Return the commit to merge into the work to bring it up to ``tip``, losing what the branch has dropped."""
    dropped = _dropped_tip(deps, work, branch, tip)
    base = dropped if dropped and not deps.repositories.contains(work.repo, work.base, dropped) else work.base
    if not isinstance(deps.integrator, Landings) or deps.repositories.contains(work.repo, tip, base):
        return tip
    return deps.integrator.graft(work.repo, tip, base)


def _dropped_tip(deps: Dependencies, work: ReviewedWork, branch: str, tip: CommitId) -> CommitId | None:
    """Return the newest commit that the work contains and ``tip`` lacks, and that the branch was once at."""
    if not isinstance(deps.integrator, Landings):
        return None
    former = deps.integrator.former_tips(work.repo, branch)
    dropped = next((c for c in deps.integrator.arriving(work.repo, tip, [work.source]) if c in former), None)
    # If the branch was at the work itself, the user merged it by hand and undid that.
    return dropped if dropped != work.source else None


def _carry_without(deps: Dependencies, work: ReviewedWork, dropped: CommitId, tip: CommitId) -> CommitId | Uncarried:
    """Carry over work that took in a newer commit of the branch, which the branch has since dropped.

    The work's diff includes that commit. If leaving it out changes the result, the user must see the result first.
    """
    without = carry(deps, evolve(work, base=dropped), tip)
    if isinstance(without, Uncarried):
        return without
    whole, changes = _trial(deps, work, tip), deps.repositories.changes
    if whole is None or changes(work.repo, tip, whole) != changes(work.repo, tip, without):
        return Uncarried(dropped)
    return without


def _paths(changes: Sequence[Change]) -> set[str]:
    return {path for change in changes for path in (change.path, change.old_path) if path}
