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
from worksworn.projections.board import Column
from worksworn.projections.lineage import LineageNode

CARDS, CARDS_OF_ONE_COLUMN, ITEMS, LINEAGE_TASKS = 20, 60, 20, 200
INBOX_ITEMS_FOR_BADGES = 50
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
    # A card's badge shows the last of its task's items. Permission requests sort last because they expire.
    inbox_items = sorted(engine.inbox(limit=INBOX_ITEMS_FOR_BADGES), key=lambda item: item.kind == "approval")
    unlanded = {item.task_id for item in inbox_items if item.kind in ("unlanded", "pull_request")}
    adopting = (card for card in cards if card.status == "review" or card.id in unlanded)
    return context.page(
        request,
        "board",
        steps=lambda: context.first_steps.steps(is_live_update=is_live_update(request)),
        edited={card.id for card in adopting if context.edits(request, card.id, card)},
        columns=columns,
        page=page,
        query={key: value for key, value in query.items() if value},
        statuses=STATUSES,
        workspaces=sorted({str(context.workspace), query["workspace"], *(card.workspace for card in cards)} - {""}),
        marks=engine.lineage_marks(card.id for card in cards),
        selectable={task.id: task for task in selectable},
        inbox_kinds={item.task_id: item.kind for item in inbox_items if item.kind != "review"},
    )


def _columns(engine: ww.Engine, query: dict[str, str], limit: int, offset: int) -> Sequence[Column]:
    if query["status"] not in ("", *STATUSES):
        raise ww.Refused("invalid_request", f"The status filter must be one of {', '.join(STATUSES)}.")
    if "\0" in query["workspace"]:
        raise ww.Refused("invalid_request", "The workspace filter is not a valid path.")
    status, workspace = cast(ww.TaskStatus | None, query["status"] or None), query["workspace"] or None
    found = engine.board(limit=limit, offset=offset, search=query["search"].strip(), status=status, workspace=workspace)
    if columns := [column for column in found.columns if query["column"] in ("", column.name)]:
        return columns
    raise ww.Refused("column_not_found", f"The board has no column {query['column'][:40]!r}.")


def inbox(context: PageContext, request: Request) -> Response:
    page = Page.from_request(request, ITEMS).with_total(context.engine.inbox(limit=0).total)
    found = context.engine.inbox(limit=page.size, offset=page.offset)
    # Permission requests come first: an agent is paused until each is answered, and they expire.
    items = sorted(found, key=lambda item: item.kind != "approval")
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
    return context.page(request, "stats", stats=context.engine.stats(), columns=context.engine.board(limit=0).columns)
