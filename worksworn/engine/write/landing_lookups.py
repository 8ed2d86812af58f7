"""Asks git what became of a task's landing, for the commands that must not take the log's word for it."""

from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.follow_up_base import branch_to_merge, follow_up_base
from worksworn.domain.value_objects.git_facts import Base, Source
from worksworn.domain.world import World
from worksworn.engine import reviewed_work
from worksworn.engine.dependencies import Dependencies


def base_of_follow_up(deps: Dependencies, world: World, parent: Task, found: Base) -> Base:
    assert found.source is not None
    repo, undone = found.source.repo, _was_reset_away(deps, world, parent, found.source)
    tip = None
    if branch := branch_to_merge(world, parent, found, undone=undone):
        deps.topology.require_primary(repo, "create a follow-up that must merge its target branch")
        if tip := deps.repositories.tip(repo, branch):
            work = reviewed_work.approved_work(deps, world, parent, tip)
            tip = reviewed_work.tip_for_follow_up(deps, work, branch, tip)
    return follow_up_base(world, parent, found, tip, undone=undone)


def _was_reset_away(deps: Dependencies, world: World, parent: Task, found: Source) -> bool:
    """Return whether the parent has landed, but neither its branch nor the ``found`` commit has any of its work."""
    if not (parent.landed and parent.source and parent.source.repo.id == found.repo.id):
        return False
    if not deps.topology.is_primary(found.repo) or reviewed_work.is_landed(deps, world, parent):
        return False
    if reviewed_work.has_task(deps, world, parent, found.commit):
        return False
    return reviewed_work.is_absent(deps, reviewed_work.approved_work(deps, world, parent, found.commit), found.commit)


def has_lost_its_landing(deps: Dependencies, world: World, task: Task) -> bool:
    if not (task.landed and task.source and deps.topology.is_primary(task.source.repo)):
        return False
    try:
        return not reviewed_work.is_landed(deps, world, task)
    except Fault:
        # A task can be archived without its repository. Git is asked again before anything is deleted.
        return False


def was_removed_from_branch(deps: Dependencies, world: World, task: Task, into: str | None) -> bool:
    """Return whether the task landed, but the branch has since lost or reverted its work."""
    if task.status != "done" or task.source is None or not (branch := into or task.source.target_branch):
        return False
    if not deps.topology.is_primary(task.source.repo):
        return False
    tip = deps.repositories.tip(task.source.repo, branch)
    if tip is None:
        raise Refused(
            "no_target_branch", f"Cannot land task {task.id}: there is no branch {branch!r}. Name another with --into."
        )
    landed = world.job(task.landing).commit if task.landing else None
    if landed is None:
        return False
    if not deps.repositories.contains(task.source.repo, tip, landed):
        return not reviewed_work.has_task(deps, world, task, tip)
    return reviewed_work.is_absent(deps, reviewed_work.approved_work(deps, world, task, tip), tip)
