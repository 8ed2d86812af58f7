"""Finds where the work of a cancelled task is. It names only places that git or the disk confirms."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.git_facts import Repo, Source
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import target_tip
from worksworn.engine.landed_work import exists
from worksworn.engine.write.user_edits import try_name
from worksworn.ports import HandIns
from worksworn.projections.kept_work import KeptWork, Place


def find_kept_work(deps: Dependencies, world: World, task: Task) -> KeptWork:
    source = task.source
    if source is None:
        has_written = task.contract.pins.permission != "read-only" and any(s.sessions for s in world.subtasks(task))
        folder = Place("folder", task.contract.pins.workspace, "Any edits by its agents, which ran there without git")
        return KeptWork((folder,) if has_written else (), is_stopping=bool(task.live))
    places: list[Place] = []
    problem = "Folders on other machines are not listed." if deps.topology.is_secondary(source.repo) else ""
    try:
        places += _merged_work(deps, world, task, source)
        for worktree in _worktrees(world, task):
            places += _unmerged_work(deps, world, worktree, source, is_in_use=bool(task.live))
        listed = {place.name for place in places}
        places += (place for place in _saved_files(deps, world, task, source.repo) if place.name not in listed)
        places = places or list(_unchanged_folders(deps, world, task))
    except (Fault, Refused) as error:
        problem = error.message
    return KeptWork(tuple(places), source.repo.path, source.commit, bool(task.live), problem)


def _merged_work(deps: Dependencies, world: World, task: Task, source: Source) -> Iterator[Place]:
    lane, branch, holds = world.lane_of(task), task.integration_branch, "The work that was merged into the task"
    work = task.final.commit or (lane.tip if lane else None) or source.commit
    tip = deps.repositories.tip(source.repo, branch) if branch else None
    if branch and tip and tip != source.commit and deps.repositories.contains(source.repo, tip, work):
        yield Place("branch", branch, holds)
    elif work != source.commit and exists(deps, source.repo, work):
        yield Place("ref", work, f"{holds}, which its branch no longer has")


def _worktrees(world: World, task: Task) -> list[Worktree]:
    """A conflict worktree in which no agent has worked may have the user's resolution."""
    conflicts = (world.job(subtask.job).conflict for subtask in world.subtasks(task) if subtask.job)
    unused = (world.worktree(conflict.scene) for conflict in conflicts if conflict)
    return list({worktree.id: worktree for worktree in (*world.worktrees(task), *unused)}.values())


def _unmerged_work(
    deps: Dependencies, world: World, worktree: Worktree, source: Source, *, is_in_use: bool
) -> Iterator[Place]:
    spec, repo, folder = worktree.spec, source.repo, deps.worktrees.path(worktree.id)
    subtask_id = world.job(spec.scene_of).order.subtask if spec.scene_of else spec.subtask
    title = world.subtask(subtask_id).assignment.title if subtask_id else spec.name
    whose = f"The conflict worktree of “{title}”" if spec.scene_of else f"The work on “{title}”"
    if worktree.removed:
        if worktree.rescue_ref and _is_ref(deps, repo, worktree.rescue_ref):
            yield Place("ref", worktree.rescue_ref, f"{whose}, with any files that were not committed")
    elif is_in_use and folder.is_dir():
        # A running session may have a git directory of its own there, so git's answer would be incomplete.
        yield Place("folder", str(folder), whose)
    elif folder.is_dir():
        status = deps.worktrees.status(repo, worktree.id, spec.base or source.commit, target_tip(deps, world, worktree))
        if status.unmerged:
            yield Place("folder", str(folder), f"{whose}: {status.unmerged}")
    elif spec.branch and (tip := deps.repositories.tip(repo, spec.branch)):
        merged = target_tip(deps, world, worktree) or source.commit
        if not deps.repositories.contains(repo, merged, tip):
            yield Place("branch", spec.branch, f"{whose}, as far as it was committed. Its folder is gone")


def _unchanged_folders(deps: Dependencies, world: World, task: Task) -> Iterator[Place]:
    """All that an agent made may be in a folder that git ignores, such as ``build``."""
    for worktree in world.worktrees(task):
        if not worktree.removed and (folder := deps.worktrees.path(worktree.id)).is_dir():
            yield Place("folder", str(folder), "Files that git ignores, if an agent made any. Git shows no change")


def _saved_files(deps: Dependencies, world: World, task: Task, repo: Repo) -> Iterator[Place]:
    for saved in saved_places(deps, world, task):
        is_ref = saved.startswith("refs/")
        if _is_ref(deps, repo, saved) if is_ref else Path(saved).is_dir():
            yield Place("ref" if is_ref else "folder", saved, "What was left out of the task's commits")


def saved_places(deps: Dependencies, world: World, task: Task) -> list[str]:
    """Return the folders and git refs in which files from the task's worktrees and its try checkout were saved."""
    adapter = deps.worktrees
    places: dict[str | None, None] = {}
    for worktree in world.worktrees(task):
        # What is saved without a flag is not in the log.
        folder = adapter.rescue_folder(worktree.id) if isinstance(adapter, HandIns) else None
        # The folder of a flagged file may be on another machine.
        flagged = (item.saved for item in worktree.left_out)
        places |= dict.fromkeys((worktree.rescue_ref, str(folder) if folder else None, *flagged))
    if task.source and deps.tries:
        # A task can be archived without its repository.
        with suppress(Fault):
            places |= dict.fromkeys(deps.tries.saved(task.source.repo, try_name(task)))
    return [place for place in places if place]


def _is_ref(deps: Dependencies, repo: Repo, ref: str) -> bool:
    try:
        deps.repositories.start(repo, ref)
    except Refused as refusal:
        if refusal.code == "invalid_base_ref":
            return False
        raise
    return True
