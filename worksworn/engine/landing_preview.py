"""Asks git how a task would land on its branch as that is now. No ref moves, and nothing is signed."""

from contextlib import suppress
from functools import partial

from attrs import evolve

from worksworn.domain.aggregates.task import Task
from worksworn.domain.commit_message import commit_message
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.checks import LandingStyle
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.world import World
from worksworn.engine import landed_work, reviewed_work
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.project.repo_config import recipe_at
from worksworn.engine.reviewed_work import Uncarried
from worksworn.ports import Landings
from worksworn.projections.landing import LandingPreview


def preview_landing(
    deps: Dependencies, world: World, task: Task, into: str | None, named: LandingStyle | None
) -> LandingPreview | None:
    if task.source is None or not (task.status in ("review", "done") or task.held) or (task.landed and not into):
        return None
    branch, style = into or task.source.target_branch, named or task.chosen_style or task.base.recipe.landing
    unknown = LandingPreview(branch, style, commit_message(world, task, style), "unknown")
    if branch is None:
        return evolve(unknown, detail="the task did not start from a local branch")
    if not deps.topology.is_primary(task.source.repo):
        return evolve(unknown, detail=f"only the repository's primary machine has {branch}")
    try:
        if (tip := deps.repositories.tip(task.source.repo, branch)) is None:
            new = landed_work.new_name(deps, task.source.repo, branch)
            detail = f"{branch} was renamed to {new}" if new else f"there is no branch {branch}"
            return evolve(unknown, state="missing", detail=detail)
        style = named or task.chosen_style or configured_style(deps, task, tip)
        parents = reviewed_work.included_parents(deps, world, task, tip)
        message = commit_message(world, task, style, parents if style == "squash" else ())
        found = evolve(unknown, style=style, message=message, tip=tip, parents=tuple(each.id for each in parents))
        return _with_state(deps, world, task, found, branch, tip)
    except Fault as fault:
        return evolve(unknown, detail=fault.message)


def configured_style(deps: Dependencies, task: Task, tip: CommitId) -> LandingStyle:
    """Return ``landing`` as the branch has it now, since the form of its history is the branch's to decide."""
    assert task.source is not None
    # A mistake in the branch's newer configuration is no reason to stop a task that has its own.
    with suppress(Refused):
        return recipe_at(deps.repositories, task.source.repo, tip).landing
    return task.base.recipe.landing


def _with_state(
    deps: Dependencies, world: World, task: Task, found: LandingPreview, branch: str, tip: CommitId
) -> LandingPreview:
    """Take the landing's own steps, so that the two agree."""
    work = evolve(reviewed_work.approved_work(deps, world, task, tip), for_comparison=True)
    if (arrival := reviewed_work.arrival(deps, work, tip)) and not arrival.reverted:
        return evolve(found, state="present")
    has = partial(deps.repositories.contains, work.repo, work.source)
    if has(tip) and has(reviewed_work.tip_to_bring_in(deps, work, branch, tip)):
        return evolve(found, state="current")
    if not isinstance(deps.integrator, Landings):
        return evolve(found, detail="this git adapter cannot try a merge")
    source = reviewed_work.approved_commit_to_merge(deps, work, branch, tip)
    if isinstance(source, Uncarried) and source.files:
        return evolve(found, state="conflicts", conflicts=source.files)
    if isinstance(source, Uncarried):
        files = tuple(change.path for change in deps.repositories.changes(work.repo, work.base, source.base))
        detail = f"its changes include commit {source.base[:12]}, which {branch} has since dropped"
        return evolve(found, state="conflicts", conflicts=files, detail=detail)
    trial = deps.integrator.try_merge(work.repo, tip, source)
    if trial.conflicts is not None:
        return evolve(found, state="conflicts", conflicts=trial.conflicts)
    return evolve(found, state="merges")
