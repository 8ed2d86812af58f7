"""The pages about all tasks. The board and the inbox cost the same however many tasks there are."""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast, get_args

from starlette.requests import Request
from starlette.responses import Response

import worksworn as ww
from worksworn.interfaces.web.pages.filters import label
from worksworn.interfaces.web.pages.graph import Drawing, Node, draw
from worksworn.interfaces.web.pages.inbox_cards import asks_for
from worksworn.interfaces.web.pages.paging import Page
from worksworn.interfaces.web.pages.renderer import Site
from worksworn.projections.board import Column
from worksworn.projections.lineage import LineageNode

CARDS, CARDS_OF_ONE_COLUMN, ITEMS, JOBS, RELATIVES = 20, 60, 20, 30, 200
OLDEST_ASKS = 50
STATUSES: tuple[ww.TaskStatus, ...] = get_args(ww.TaskStatus)


def board(site: Site, request: Request) -> Response:
    engine = site.engine
    query = {key: request.query_params.get(key, "") for key in ("search", "status", "workspace", "column", "select")}
    page = Page.asked(request, CARDS_OF_ONE_COLUMN if query["column"] else CARDS)
    page = page.of(_columns(engine, query, 0, 0)[0].total if query["column"] else 0)
    columns = _columns(engine, query, page.size, page.offset)
    cards = [card for column in columns for card in column.cards]
    reviews = (engine.task(card.id) for card in cards if query["select"] and card.status == "review")
    # Of a task's several items the last is shown, and an approval is the one that expires.
    asks = sorted(engine.inbox(limit=OLDEST_ASKS), key=lambda item: item.kind == "approval")
    return site.page(
        request,
        "board",
        columns=columns,
        page=page,
        query={key: value for key, value in query.items() if value},
        statuses=STATUSES,
        workspaces=sorted({str(site.workspace), query["workspace"], *(card.workspace for card in cards)} - {""}),
        marks=engine.lineage_marks(card.id for card in cards),
        reviews={task.id: task for task in reviews},
        asks={item.task_id: item.kind for item in asks if item.kind != "review"},
    )


def _columns(engine: ww.Engine, query: dict[str, str], limit: int, offset: int) -> Sequence[Column]:
    if query["status"] not in ("", *STATUSES):
        raise ww.Refused("invalid_request", f"the status must be one of {', '.join(STATUSES)}")
    if "\0" in query["workspace"]:
        raise ww.Refused("invalid_request", "the workspace is not a path")
    status, workspace = cast(ww.TaskStatus | None, query["status"] or None), query["workspace"] or None
    found = engine.board(limit=limit, offset=offset, search=query["search"].strip(), status=status, workspace=workspace)
    if columns := [column for column in found.columns if query["column"] in ("", column.name)]:
        return columns
    raise ww.Refused("column_not_found", f"there is no column {query['column'][:40]!r}")


def inbox(site: Site, request: Request) -> Response:
    page = Page.asked(request, ITEMS).of(site.engine.inbox(limit=0).total)
    found = site.engine.inbox(limit=page.size, offset=page.offset)
    # An agent stands still for an approval, and it expires.
    items = sorted(found, key=lambda item: item.kind != "approval")
    return site.page(request, "inbox", page=page, entries=asks_for(site.engine, items))


def queue(site: Site, request: Request) -> Response:
    page = Page.asked(request, JOBS).of(site.engine.queue.page(limit=0).total)
    found = site.engine.queue.page(limit=page.size, offset=page.offset)
    waiting = max(found.waiting - page.offset, 0)
    lanes = defaultdict(list)
    for job in found.jobs[:waiting]:
        lanes[job.repo, job.integration_branch].append(job)
    holders = {holder.job_id for holder in found.holders}
    return site.page(request, "queue", page=page, lanes=lanes, holders=holders, ended=found.jobs[waiting:])


def lineage(site: Site, request: Request) -> Response:
    asked = request.query_params.get("task")
    task = site.engine.task(site.engine.find("task", asked)) if asked else None
    found = site.engine.lineage(task.id if task else None, limit=RELATIVES)
    drawing = _family_tree(found, task.id if task else None) if found.layers else None
    return site.page(request, "lineage", task=task, total=found.total, drawing=drawing)


def _family_tree(found: ww.Lineage, chosen: str | None) -> Drawing:
    def node(task: LineageNode) -> Node:
        address = f"/tasks/{task.id}"
        return Node(task.id, task.title, task.status, label(task.status), address, task.parents, task.id == chosen)

    return draw([list(map(node, layer)) for layer in found.layers])


def stats(site: Site, request: Request) -> Response:
    return site.page(request, "stats", stats=site.engine.stats(), columns=site.engine.board(limit=0).columns)
