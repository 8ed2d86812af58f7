"""What is left to set up before a first task, and what keeps the server from working as the user would expect.

Nothing here starts an agent program or a command of the repository.
"""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from attrs import frozen

import worksworn as ww
from worksworn.agent_choice import agent_problem, install_commands, tells_of_no_choice
from worksworn.doctor import ProjectSetup, project_setup
from worksworn.interfaces.web.pages.git_cache import GitCache

PROJECT_FRESH_S = 1
ITEMS_SEARCHED = 20


@frozen
class AgentSetup:
    """``chosen`` are the agents of the roles, and is empty if some role has none."""

    chosen: tuple[str, ...]
    problem: str | None
    """Why one of the chosen agents cannot start."""
    installed: tuple[str, ...]
    install_commands: dict[str, str]
    file: Path | None
    """Where a choice is saved, or None if the host gave its own configuration."""


@frozen
class Steps:
    agent: AgentSetup | None
    """None if this machine needs no agent program."""
    folder: Path
    project: ProjectSetup


@frozen
class Notices:
    file: Path | None = None
    config_problem: str | None = None
    needs_restart: tuple[str, ...] = ()
    missing_agent: AgentSetup | None = None
    needs_runner: bool = False
    sync_problems: tuple[str, ...] = ()


class FirstSteps:
    def __init__(self, engine: ww.Engine, workspace: Path, sync_problems: Callable[[], Collection[str]]) -> None:
        self._engine = engine
        self._workspace = workspace
        self._sync_problems = sync_problems
        self._projects = GitCache[ProjectSetup]()

    def steps(self, *, is_live_update: bool) -> Steps:
        """Return the state of each step that the empty board lists."""
        load = partial(project_setup, self._engine.config, self._workspace)
        project = self._projects.get(self._workspace, None, load, PROJECT_FRESH_S, is_live_update=is_live_update)
        return Steps(self._agent(), self._workspace, project)

    def notices(self, path: str) -> Notices:
        """Return what to say at the top of the page at ``path``."""
        engine, file = self._engine, self._engine.config_file
        state = file.state() if file else None
        return Notices(
            file=file.path if file else None,
            config_problem=state.problem if state else None,
            needs_restart=state.needs_restart if state else (),
            missing_agent=self._agent() if file and not self._chosen() and self._would_need_agent(path) else None,
            needs_runner=not engine.has_runner() and engine.needs_runner(),
            sync_problems=tuple(self._sync_problems()),
        )

    def _would_need_agent(self, path: str) -> bool:
        """Some users name an agent for each task, so a missing default gets a notice only where it is in the way."""
        items = self._engine.inbox(limit=ITEMS_SEARCHED)
        return path == "/new" or any(item.kind == "blocked" and tells_of_no_choice(item.summary) for item in items)

    def _chosen(self) -> tuple[str, ...]:
        roles = self._engine.settings().roles
        if roles["planner"].agent is None or roles["worker"].agent is None:
            return ()
        return tuple(dict.fromkeys(choice.agent for choice in roles.values() if choice.agent))

    def _agent(self) -> AgentSetup | None:
        config, options = self._engine.config, self._engine.agents()
        if config.worker_sessions == 0 or all(option.installed is None for option in options):
            return None
        file, chosen = self._engine.config_file, self._chosen()
        path = file.path if file else None
        problems = (agent_problem(config, path or Path("config.toml"), name) for name in chosen)
        installed = tuple(option.name for option in options if option.installed)
        return AgentSetup(chosen, next(filter(None, problems), None), installed, install_commands(), path)
