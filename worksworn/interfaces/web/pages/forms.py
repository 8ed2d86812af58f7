"""The pages that are one form: a new task, and the settings."""

from typing import get_args

from starlette.requests import Request
from starlette.responses import Response

from worksworn.domain.limits import PARENTS
from worksworn.domain.value_objects.contract import Capability
from worksworn.interfaces.web.pages.renderer import Site

CANDIDATES = 30
CAPABILITIES = get_args(Capability)


def new_task(site: Site, request: Request) -> Response:
    """``parent`` makes it a follow-up, and ``title`` fills in the title.

    ``among`` narrows the parents on offer, which always include the ``ticked`` ones.
    """
    engine, query = site.engine, request.query_params
    parents, ticked = (
        [engine.task(engine.find("task", prefix)) for prefix in query.getlist(name)[:PARENTS]]
        for name in ("parent", "ticked")
    )
    done = engine.board(limit=CANDIDATES, search=query.get("among", "")).columns[-1].cards
    candidates = {task.id: task.title for task in (*parents, *ticked)}
    candidates |= {card.id: card.title for card in done if card.status == "done"}
    return site.page(
        request,
        "new_task",
        title=query.get("title", ""),
        among=query.get("among", ""),
        parents=parents,
        ticked={task.id for task in (ticked if "among" in query else parents)},
        candidates=candidates,
        workspace=parents[0].contract.pins.workspace if parents else str(site.workspace),
        templates=engine.templates(),
        agents=engine.agents(),
        cap=engine.settings().max_sessions,
        capabilities=CAPABILITIES,
    )


def settings(site: Site, request: Request) -> Response:
    engine = site.engine
    return site.page(
        request,
        "settings",
        settings=engine.settings(),
        templates=engine.templates(),
        agents=engine.agents(),
        capabilities=CAPABILITIES,
    )
