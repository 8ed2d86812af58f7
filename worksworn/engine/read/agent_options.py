"""Lists the agents and models that a user can choose from."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator

from worksworn.domain.aggregates.task import Task
from worksworn.domain.config import AgentChoice
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.read.view_index import ViewIndex
from worksworn.ports import AgentCatalog, ModelCatalog
from worksworn.projections.board import COLUMNS
from worksworn.projections.rows import Query
from worksworn.projections.settings import AgentOption, settings_view

RECENT_CARDS = 25


def agent_options(deps: Dependencies, index: ViewIndex, world: World) -> tuple[AgentOption, ...]:
    config, settings = deps.config, settings_view(deps.config, world)
    programs = deps.agents.installed() if isinstance(deps.agents, AgentCatalog) else None
    named = [AgentChoice(name, entry.model) for name, entry in config.agents.items()]
    named += [*settings.configured.roles.values(), *settings.roles.values(), *_recently_used(index, world)]
    models: defaultdict[str, set[str]] = defaultdict(set, {name: set() for name in programs or ()})
    for choice in named:
        if choice.agent:
            models[choice.agent].update(filter(None, [choice.model]))
    return tuple(
        AgentOption(
            name,
            None if programs is None else programs.get(name) is not None,
            name == config.default_agent,
            tuple(dict.fromkeys((*(offered_models(deps, name) or ()), *sorted(models[name])))),
        )
        for name in sorted(models)
    )


def offered_models(deps: Dependencies, agent: str) -> tuple[str, ...] | None:
    models = deps.agents.offered_models(agent) if isinstance(deps.agents, ModelCatalog) else ()
    return None if models is None else tuple(models)


async def ask_for_models(deps: Dependencies, agent: str) -> tuple[str, ...]:
    if isinstance(deps.agents, ModelCatalog):
        await deps.agents.ask_for_models(agent)
    return await asyncio.to_thread(offered_models, deps, agent) or ()


def _recently_used(index: ViewIndex, world: World) -> Iterator[AgentChoice]:
    """Look only at the newest tasks of each column, so that the cost does not grow with the log."""
    for _, cards in index.pages(*(Query("task", column, RECENT_CARDS, newest_first=True) for column in COLUMNS)):
        for task in filter(None, (world.find(Task, card["id"]) for card in cards)):
            yield from (AgentChoice(s.spec.agent, s.spec.model) for s in map(world.session, task.sessions))
