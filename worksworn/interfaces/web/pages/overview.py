"""The pages that cover all tasks. The cost of the board and the inbox does not grow with the number of tasks."""

from collections.abc import Sequence
from typing import cast, get_args

from starlette.requests import Request
from starlette.responses import Response

import worksworn as ww
from worksworn.interfaces.web.pages.filters import label
from worksworn.interfaces.web.pages.graph import Drawing, Node, draw
from worksworn.interfaces.web.pages.inbox_cards import cards_for
from worksworn.interfaces.web.pages.paging import Page
from worksworn.interfaces.web.pages.renderer import PageContext, is_live_update
from worksworn.interfaces.web.pages.workspace_names import workspace_names
from worksworn.projections.board import Column
from worksworn.projections.lineage import LineageNode

CARDS, CARDS_OF_ONE_COLUMN, ITEMS, LINEAGE_TASKS = 20, 60, 20, 200
STATUSES: tuple[ww.TaskStatus, ...] = get_args(ww.TaskStatus)


def board(context: PageContext, request: Request) -> Response:
    engine = context.engine
    query = {key: request.query_params.get(key, "") for key in ("search", "status", "workspace", "column", "select")}
    page = Page.from_request(request, CARDS_OF_ONE_COLUMN if query["column"] else CARDS)
    page = page.with_total(_columns(engine, query, 0, 0)[0].total if query["column"] else 0)
    columns = _columns(engine, query, page.size, page.offset)
    cards = [card for column in columns for card in column.cards]
    selectable = (
        engine.task(card.id) for card in cards if query["select"] and card.status in ("review", "done", "cancelled")
    )
    adopting = (card for card in cards if {"review", "unlanded", "pull_request"}.intersection(card.inbox_kinds))
    # A card's task may have just moved, and the filter may name a workspace without tasks.
    workspaces = {*engine.workspaces(), *(card.workspace for card in cards), query["workspace"]} - {""}
    return context.page(
        request,
        "board",
        steps=lambda: context.first_steps.steps(is_live_update=is_live_update(request)),
        edited={card.id for card in adopting if context.edits(request, card.id, card)},
        columns=columns,
        page=page,
        query={key: value for key, value in query.items() if value},
        statuses=STATUSES,
        workspaces=workspace_names(workspaces),
        names_folders=workspaces != {str(context.workspace)},
        marks=engine.lineage_marks(card.id for card in cards),
        selectable={task.id: task for task in selectable},
    )


def _columns(engine: ww.Engine, query: dict[str, str], limit: int, offset: int) -> Sequence[Column]:
    if query["status"] not in ("", *STATUSES):
        raise ww.Refused("invalid_request", f"The status filter must be one of {', '.join(STATUSES)}.")
    if "\0" in query["workspace"]:
        raise ww.Refused("invalid_request", "The workspace filter is not a valid path.")
    status, workspace = cast(ww.TaskStatus | None, query["status"] or None), query["workspace"] or None
    found = engine.board(limit=limit, offset=offset, search=query["search"], status=status, workspace=workspace)
    if columns := [column for column in found.columns if query["column"] in ("", column.name)]:
        return columns
    raise ww.Refused("column_not_found", f"The board has no column {query['column'][:40]!r}.")


def inbox(context: PageContext, request: Request) -> Response:
    page = Page.from_request(request, ITEMS).with_total(context.engine.inbox(limit=0).total)
    items = context.engine.inbox(limit=page.size, offset=page.offset, requests_first=True)
    cards = cards_for(context.engine, items)
    finished = (card.task for card in cards if card.task and card.task.commit)
    edits = {task.id: context.edits(request, task.id, task) for task in finished}
    offers = {card.item.id: context.offers.of(card, is_live_update=is_live_update(request)) for card in cards}
    landings = {card.item.id: context.landings.for_card(card, is_live_update=is_live_update(request)) for card in cards}
    return context.page(request, "inbox", page=page, cards=cards, edits=edits, offers=offers, landings=landings)


def lineage(context: PageContext, request: Request) -> Response:
    prefix = request.query_params.get("task")
    task = context.engine.task(context.engine.find("task", prefix)) if prefix else None
    found = context.engine.lineage(task.id if task else None, limit=LINEAGE_TASKS)
    drawing = _lineage_graph(found, task.id if task else None) if found.layers else None
    return context.page(request, "lineage", task=task, total=found.total, drawing=drawing)


def _lineage_graph(found: ww.Lineage, selected: str | None) -> Drawing:
    def node(task: LineageNode) -> Node:
        href = f"/tasks/{task.id}"
        return Node(task.id, task.title, task.status, label(task.status), href, task.parents, task.id == selected)

    return draw([list(map(node, layer)) for layer in found.layers])


def stats(context: PageContext, request: Request) -> Response:
    found = context.engine.stats()
    return context.page(request, "stats", stats=found, on_board=_on_board(context.engine, found))


def _on_board(engine: ww.Engine, stats: ww.Stats) -> dict[str, int]:
    """Count the board's tasks by state. Its columns would count a cancelled task as done, and a held one as running."""

    def totals(status: ww.TaskStatus | None) -> dict[str, int]:
        return {column.name: column.total for column in engine.board(limit=0, status=status).columns}

    every, blocked, cancelled = totals(None), totals("blocked"), totals("cancelled")["done"]
    counts = {
        "todo": every["todo"] - blocked["todo"],
        "held": stats.held,
        "in-progress": stats.in_progress,
        "blocked": sum(blocked.values()),
        "review": every["review"] - blocked["review"],
        "done": every["done"] - cancelled,
        "cancelled": cancelled,
    }
    # A task can move between two of the queries. Its event then refreshes the page.
    return {state: max(count, 0) for state, count in counts.items()}
