"""The pages that consist of forms: the new task and the settings."""

from typing import get_args

from starlette.requests import Request
from starlette.responses import Response

import worksworn as ww
from worksworn.domain.limits import PARENTS
from worksworn.domain.value_objects.contract import Capability
from worksworn.interfaces.web.pages.renderer import PageContext

MAX_PARENT_CANDIDATES = 30
CAPABILITIES = get_args(Capability)


def agent_choices(engine: ww.Engine, inherited: str | None = None) -> dict[str, object]:
    """Return what the fields for an agent and its model need. ``inherited`` is the agent of a follow-up's parent."""
    agents = engine.agents()
    return {
        "agents": agents,
        "offered": {agent.name: engine.offered_models(agent.name) for agent in agents},
        "default_agent": inherited or engine.settings().roles["worker"].agent,
    }


def new_task(context: PageContext, request: Request) -> Response:
    """Render the form for a new task.

    In the query, ``parent`` makes the task a follow-up and ``title`` fills in the title. ``among`` is the search text
    that filters the possible parents. ``ticked`` names the checked parents, which stay listed whatever the search.
    """
    engine, query = context.engine, request.query_params
    parents, checked = (
        [engine.task(engine.find("task", prefix)) for prefix in query.getlist(name)[:PARENTS]]
        for name in ("parent", "ticked")
    )
    done = engine.board(limit=MAX_PARENT_CANDIDATES, search=query.get("among", "")).columns[-1].cards
    candidates = {task.id: task.title for task in (*parents, *checked)}
    candidates |= {card.id: card.title for card in done if card.status == "done"}
    return context.page(
        request,
        "new_task",
        title=query.get("title", ""),
        among=query.get("among", ""),
        parents=parents,
        checked={task.id for task in (checked if "among" in query else parents)},
        candidates=candidates,
        workspace=parents[0].contract.pins.workspace if parents else str(context.workspace),
        templates=engine.templates(),
        **agent_choices(engine, parents[0].contract.pins.agent if parents else None),
        cap=engine.settings().max_sessions,
        capabilities=CAPABILITIES,
    )


def settings(context: PageContext, request: Request) -> Response:
    engine = context.engine
    return context.page(
        request,
        "settings",
        settings=engine.settings(),
        templates=engine.templates(),
        **agent_choices(engine),
        capabilities=CAPABILITIES,
    )
