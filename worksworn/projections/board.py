"""The board, which has one card for each task. A blocked task's card stays in the column that it was in."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from attrs import asdict, frozen

from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.projections.inbox_item import InboxItem, InboxKind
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
    """A task as the board shows it."""

    id: str
    title: str
    status: TaskStatus
    summary: str
    """The first 200 characters of the description, after the heading of an issue."""
    blocked_reason: str | None
    """The first 200 characters of the reason why the task is blocked, or None."""
    delivered: int
    """How many of the task's ``subtasks`` are delivered."""
    subtasks: int
    round: int
    depth: int
    """The length of the task's longest chain of parents, which is 0 unless it is a follow-up."""
    workspace: str
    last_activity: float
    """The Unix time of the task's latest event."""
    flags: tuple[str, ...] = ()
    """For a task in review: the code of each flag."""
    proven: bool = False
    """For a task in review: True if it has no flag and no failing verdict, no old test is broken, and a test fails
    without the change."""
    hold_reason: str | None = None
    """Why the task does not start, if ``max_waiting_reviews`` holds it back."""
    pull_request: str | None = None
    """The number and status of its pull request, such as ``#12 open``, if it has one."""
    pull_request_draft: bool = False
    repair_session_id: str | None = None
    """The session that is repairing a conflict of the task now, if there is one."""
    inbox_kinds: tuple[InboxKind, ...] = ()
    """Each kind of item that the task has in the inbox."""


@frozen
class Column:
    """One column of the board."""

    name: str
    total: int
    """How many tasks in the column match the query, including those that are not in ``cards``."""
    cards: tuple[Card, ...]
    """One page of the matching tasks, most recently active first."""


@frozen
class Board:
    """The tasks by column: ``todo``, ``in-progress``, ``review`` and ``done``."""

    columns: tuple[Column, ...]


def card_from(document: Mapping[str, Any], hold_reason: str | None = None) -> Card:
    """Return a row's card. ``hold_reason`` depends on other tasks and on the configuration, so no row has it."""
    fields = {**document, "flags": tuple(document["flags"]), "inbox_kinds": tuple(document["inbox_kinds"])}
    fields["hold_reason"] = hold_reason if fields.pop("awaits_first_session") else None
    return Card(**fields)


def card_row(
    world: "World",
    task: "Task",
    last_activity: float,
    flags: tuple[str, ...],
    proven: bool,
    *,
    items: Sequence[InboxItem],
    awaits_first_session: bool,
) -> Row:
    subtasks, hosted = world.subtasks(task), task.pull_request and task.pull_request.hosted
    card = Card(
        task.id,
        task.title,
        task.status,
        task.options.imported.without_heading(task.description)[:SUMMARY],
        task.block.detail[:SUMMARY] if task.block else None,
        sum(subtask.delivery is not None for subtask in subtasks),
        len(subtasks),
        task.round,
        task.options.depth,
        task.contract.pins.workspace,
        last_activity,
        flags,
        proven,
        pull_request=f"#{hosted.number} {hosted.status}" if hosted else None,
        pull_request_draft=bool(hosted and hosted.draft),
        repair_session_id=next((id for id in task.live if world.session(id).spec.role == "repair"), None),
        inbox_kinds=tuple(dict.fromkeys(item.kind for item in items)),
    )
    texts = [task.title, task.description, *(f"{s.assignment.title}\n{s.assignment.detail}" for s in subtasks)]
    column = _COLUMN_OF[task.block.resume if task.block else task.status]
    document = {**asdict(card), "awaits_first_session": awaits_first_session}
    return Row("task", task.id, document, column, last_activity, "\n".join(texts).casefold())


def workspace_row(task: "Task") -> Row:
    """Return a row whose bucket is the task's workspace, so that the view's buckets are the workspaces in use."""
    workspace = task.contract.pins.workspace
    return Row("workspace", f"{task.id} {workspace}", None, workspace)
