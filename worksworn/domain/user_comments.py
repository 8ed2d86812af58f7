"""All that the user has said in a task: rejections, and answers to blocks. Each is an instruction that stands."""

from attrs import evolve

from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import Task
from worksworn.domain.value_objects.feedback import Feedback, by_user, in_order
from worksworn.domain.value_objects.ids import SubtaskId
from worksworn.domain.world import World


def next_number(world: World, task: Task) -> int:
    """Return the sequence number for the user's next comment on this task."""
    said = (*comments_on_task(world, task), *([task.held.feedback] if task.held else ()))
    return 1 + max((comment.number for comment in said), default=0)


def comments_on_task(world: World, task: Task) -> list[Feedback]:
    """Return all the user's comments (rejections and answers to blocks), oldest first.

    A comment that was made on some subtasks only lists them in ``about``.
    """
    whole = by_user((*task.feedback, *task.notes))
    parts: dict[Feedback, list[SubtaskId]] = {}
    for subtask in world.subtasks(task):
        for comment in by_user(subtask.feedback):
            if not comment.about and comment not in whole:
                parts.setdefault(comment, []).append(subtask.id)
    return in_order([*whole, *(evolve(comment, about=tuple(ids)) for comment, ids in parts.items())])


def comments_for(world: World, subtask: Subtask) -> list[Feedback]:
    """Return the user's comments for a subtask, oldest first.

    Rejections of other subtasks are included, so that this subtask's worker does not undo what they asked for.
    """
    task, own = world.task(subtask.task), by_user(subtask.feedback)
    known = {evolve(comment, about=()) for comment in own}
    others = tuple(id for id in task.subtasks if id != subtask.id)
    rest = [evolve(comment, about=others) for comment in by_user(task.feedback) if comment not in known]
    return in_order([*rest, *own, *task.notes])
