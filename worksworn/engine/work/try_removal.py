"""Removes the try checkout of an archived task, once it has no edits and nobody uses it."""

from contextlib import suppress

from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.rules.task_adopt import latest_work
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.write.user_edits import pending_edits, try_name


def remove_unedited(deps: Dependencies, world: World, task: Task) -> None:
    if task.status != "archived" or task.source is None or deps.tries is None:
        return
    # If git cannot tell whether it has edits, it stays.
    with suppress(Fault, Refused):
        edits = pending_edits(deps, world, task)
        if not (edits and edits.folder):
            deps.tries.remove(task.source.repo, try_name(task), latest_work(world, task))
