"""``max_waiting_reviews``: which tasks count towards it, and which tasks it keeps from starting."""

from worksworn.domain import due_work
from worksworn.domain.aggregates.task import Task
from worksworn.domain.world import World


def is_underway(world: World, task: Task) -> bool:
    """Return whether the task is in review, or has started and will get there without the user (WL2).

    A task that waits for an answer does not count, or one question would stop all other work.
    """
    if task.status == "review" or task.held:
        return True
    is_moving = task.status in ("decomposing", "in-progress") or task.awaits_agent
    return is_moving and not task.converses and (bool(task.live) or (_had_worker(world, task) and not task.unconfirmed))


def is_new(world: World, task: Task) -> bool:
    """Return whether the limit applies to the task's next session. The user is present in a conversation.

    A task stays new until its first worker starts, or confirming ten planned tasks would start them all.
    """
    return task.options.coordinator is None and not task.live and not _had_worker(world, task)


def awaits_first_session(world: World, task: Task) -> bool:
    """Return whether the task has a session due that the limit applies to."""
    return is_new(world, task) and bool(due_work.unclaimed_sessions(world, task))


def _had_worker(world: World, task: Task) -> bool:
    return any(world.subtask(id).sessions for id in task.subtasks)
