"""``max_waiting_reviews``: which tasks count towards it, and which tasks it keeps from starting."""

from worksworn.domain import due_work
from worksworn.domain.aggregates.task import Task
from worksworn.domain.world import World


def is_underway(task: Task) -> bool:
    """Return whether the task is in review, or has started and will get there without the user.

    A task that waits for an answer does not count, or one question would stop all other work.
    """
    if task.status == "review" or task.held:
        return True
    is_moving = task.status in ("decomposing", "in-progress") or task.awaits_agent
    return is_moving and bool(task.sessions) and not task.converses


def is_new(task: Task) -> bool:
    """Return whether the limit applies to the task's next session. The user is present in a conversation."""
    return not task.sessions and task.options.coordinator is None


def awaits_first_session(world: World, task: Task) -> bool:
    return is_new(task) and bool(due_work.unclaimed_sessions(world, task))
