"""The board: one card for each task. A blocked card stays in the column that it was in."""

from typing import TYPE_CHECKING

from attrs import asdict, frozen

from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.projections.rows import Row

if TYPE_CHECKING:
    from worksworn.domain.aggregates.task import Task
    from worksworn.domain.world import World

COLUMNS = ("todo", "in-progress", "review", "done")
OFF_BOARD = "archived"
SUMMARY = 200

_COLUMN_OF: dict[TaskStatus, str] = {
    "draft": "todo",
    "ready": "todo",
    "decomposing": "in-progress",
    "in-progress": "in-progress",
    "review": "review",
    "done": "done",
    "cancelled": "done",
    "archived": OFF_BOARD,
}


@frozen
class Card:
    id: str
    title: str
    status: TaskStatus
    summary: str
    blocked_reason: str | None
    delivered: int
    subtasks: int
    round: int
    depth: int
    workspace: str
    last_activity: float


@frozen
class Column:
    """``total`` counts all that match, and ``cards`` are the most recently active of them."""

    name: str
    total: int
    cards: tuple[Card, ...]


@frozen
class Board:
    columns: tuple[Column, ...]


def card_row(world: "World", task: "Task", last_activity: float) -> Row:
    subtasks = world.subtasks(task)
    card = Card(
        task.id,
        task.title,
        task.status,
        task.description[:SUMMARY],
        task.block.detail[:SUMMARY] if task.block else None,
        sum(subtask.delivery is not None for subtask in subtasks),
        len(subtasks),
        task.round,
        task.options.depth,
        task.contract.pins.workspace,
        last_activity,
    )
    texts = [task.title, task.description, *(f"{s.assignment.title}\n{s.assignment.detail}" for s in subtasks)]
    column = _COLUMN_OF[task.block.resume if task.block else task.status]
    return Row("task", task.id, asdict(card), column, last_activity, "\n".join(texts).casefold())
