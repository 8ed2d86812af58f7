"""The view of what the user has said to a task's agents: messages, rejections and answers."""

from attrs import evolve, frozen

from worksworn.domain.aggregates.task import Task
from worksworn.domain.brief import comments_on_task
from worksworn.domain.value_objects.feedback import by_user
from worksworn.domain.world import World


@frozen
class InstructionView:
    """One instruction from the user: a message, a rejection's comment, or a note with a retry."""

    text: str
    subtask_ids: tuple[str, ...]
    """The subtasks that it was meant for. It is empty if it was for the whole task."""
    unread_by: tuple[str, ...]
    """The subtasks whose running workers have yet to read it."""


def instruction_views(world: World, task: Task) -> tuple[InstructionView, ...]:
    running = [subtask for subtask in world.subtasks(task) if subtask.status == "in-progress"]
    unread = {subtask.id: by_user(subtask.messages[subtask.messages_read :]) for subtask in running}
    return tuple(
        InstructionView(
            comment.text, comment.about, tuple(id for id in unread if evolve(comment, about=()) in unread[id])
        )
        for comment in comments_on_task(world, task)
    )
