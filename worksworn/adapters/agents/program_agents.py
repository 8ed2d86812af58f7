"""Runs each session with the agent program that the user chose, and removes its processes and files afterwards."""

import asyncio
import os
from collections.abc import Container, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from worksworn.adapters.agents.async_waits import import_in_thread, run_to_completion
from worksworn.adapters.agents.catalog import Agent, Catalog
from worksworn.adapters.agents.command_agent import run_command
from worksworn.adapters.agents.launch_spec import (
    LaunchSpec,
    command_for,
    environment_for,
    in_sandbox,
    loadable,
    setup_for,
)
from worksworn.adapters.agents.offered_models import OfferedModels
from worksworn.adapters.agents.session_dir import SessionDir
from worksworn.adapters.agents.tool_allowlist import allowlist_for
from worksworn.adapters.agents.tools.run_code import CodeRunner
from worksworn.adapters.agents.tools.skills import Skill, repository_skills, user_skills, with_skills
from worksworn.adapters.agents.unconfirmed_settings import Overlays, blank_variables, overlays_for
from worksworn.adapters.private_files import as_storage_fault
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.python.environments import active_environment
from worksworn.adapters.python.thin_venv import variables_in_place
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import Config, ConfigSource, source_of
from worksworn.domain.config import RoleConfig
from worksworn.domain.errors import Refused
from worksworn.ports import AgentExit, AgentSession, Resumption

if TYPE_CHECKING:
    from worksworn.adapters.agents.tools.server import ToolServer


class ProgramAgents:
    """The ``Agents`` port for external programs: command agents and ACP agents."""

    def __init__(self, home: Path, config: Config | ConfigSource, processes: LocalProcesses, sandbox: Sandbox) -> None:
        self._home = home.absolute()
        self._config, self._processes, self._sandbox = source_of(config), processes, sandbox

    @property
    def _catalog(self) -> Catalog:
        return Catalog(self._config().agents, self._home / "config.toml")

    def installed(self) -> dict[str, str | None]:
        """Return the program path of each configured agent and preset, or None if it is missing. Starts no process."""
        return self._catalog.installed()

    def install_hint(self, name: str) -> str | None:
        """Return the command that installs this agent's program, or None if the agent uses no preset."""
        preset = self._catalog.preset(name)
        return preset.install if preset else None

    def offered_models(self, agent: str) -> tuple[str, ...] | None:
        """Return the models that the agent announced last, or None if it has named none yet. Starts no process."""
        try:
            found = self._catalog.resolve(agent)
        except Refused:
            return None
        return () if found.kind == "command" else OfferedModels(self._home, found).read() or None

    async def ask_for_models(self, agent: str) -> None:
        """Start an ACP agent and open a session without a prompt, so that it announces its models."""
        from worksworn.adapters.agents.startup_probe import StartupProbe

        found = await asyncio.to_thread(self._catalog.resolve, agent)
        if found.kind == "acp":
            await StartupProbe(self._home, self._config()).handshake(found, lists_models=True)

    def runs_code(self) -> bool:
        """Return whether ``code`` workers are supported, which requires the sandbox."""
        return self._sandbox.confines()

    async def run(
        self, session: AgentSession, *, handshake_only: bool = False, lists_models: bool = False
    ) -> AgentExit:
        """Run the session to its end. With ``handshake_only``, only check that an ACP agent starts.

        With ``lists_models`` too, the agent opens a session, and gets no prompt.

        Refuses with ``agent_unavailable``, ``login_required``, ``no_credit``, ``unknown_model``, ``tools_unreachable``,
        ``repository_settings``, ``invalid_config`` or ``sandbox_unavailable``.
        """
        agent = await asyncio.to_thread(self._catalog.resolve, session.agent)
        if session.brief.role == "coordinator" and agent.kind == "command":
            raise Refused(
                "agent_unavailable",
                f"Cannot use agent {agent.name!r} as the coordinator: a command agent takes one prompt, so it cannot"
                f" hold a conversation. Set an ACP agent under [roles.coordinator] in {self._home / 'config.toml'}.",
            )
        credentials = self._sandbox.credentials(session.untrusted)
        if not handshake_only and (overruled := credentials.overruled(agent.env)):
            await session.output(f"[settings] {overruled}.\n")
        agent = evolve(agent, env=_without(agent.env, credentials.barred_among(agent.env)))
        withheld = credentials.tokens() | credentials.barred_among(session.environment)
        session = evolve(session, environment=_without(session.environment, withheld))
        await import_in_thread("worksworn.adapters.agents.tools.server")
        from worksworn.adapters.agents.tools.server import ToolServer

        folder = SessionDir(self._home / "agents" / session.id)
        role = self._config().roles.get(session.brief.role, RoleConfig())
        skills = await asyncio.to_thread(user_skills, role.skills, {**os.environ, **agent.env}, self._sandbox)
        session = with_skills(session, repository_skills(session.project.settings, folder.settings) | skills)
        overlays = await asyncio.to_thread(lambda: overlays_for(agent, session, confined=self._sandbox.confines()))
        session = evolve(
            session, prompt=overlays.added_to(session.prompt), resumption=_resumption(agent, session, overlays)
        )
        if overlays.hooks_disabled_reason:
            await session.output(
                f"[settings] The repository's hooks are not loaded, because {overlays.hooks_disabled_reason}.\n"
            )
        async with AsyncExitStack() as stack:
            stack.push_async_callback(lambda: run_to_completion(asyncio.to_thread(folder.remove)))
            if session.kind == "code":
                runner = CodeRunner(session, self._processes, self._sandbox)
                stack.push_async_callback(runner.stop)
                run_code = runner.tool(lambda name, arguments: tools.toolbox.call(name, arguments))
                session = evolve(session, tools={run_code.name: run_code, **session.tools})
            tools: ToolServer = await stack.enter_async_context(ToolServer(session.tools))
            launch = await run_to_completion(
                asyncio.to_thread(self._prepare, agent, session, role, folder, tools, skills, overlays)
            )
            if agent.kind == "command":
                return await run_command(launch)
            await import_in_thread("worksworn.adapters.agents.acp.agent")
            from worksworn.adapters.agents.acp.agent import run_acp

            if agent.preset and (lists_models or not handshake_only):
                # On a busy machine, this import outlasts the time that the program allows for listing its tools.
                await import_in_thread("worksworn.adapters.agents.tools.mcp_handler")
            launch = evolve(launch, report_models=OfferedModels(self._home, agent).record)
            return await run_acp(launch, tools, handshake_only=handshake_only, lists_models=lists_models)

    def _prepare(
        self,
        agent: Agent,
        session: AgentSession,
        role: RoleConfig,
        folder: SessionDir,
        tools: "ToolServer",
        skills: Mapping[str, Skill],
        overlays: Overlays,
    ) -> LaunchSpec:
        """Create the session's folder and return its launch specification. This call blocks."""
        allowlist = allowlist_for(session, agent.preset, role)
        setup = setup_for(agent, session, role, allowlist, folder, hooks=not overlays.hooks_disabled_reason)
        folder.create(session.brief, setup.files, loadable(agent, session))
        model = session.model or agent.model
        extra = {
            **_python_variables(session, folder),
            **session.environment,
            **agent.env,
            **({"WORKSWORN_MODEL": model} if model else {}),
        }
        credentials = self._sandbox.credentials(session.untrusted)
        environment = self._processes.environment(session.id, extra, without=credentials.tokens())
        environment = tools.added_to(folder.added_to(environment))
        environment = blank_variables(agent, session.directory) | environment
        command, environment = command_for(agent, setup), environment_for(environment, setup)
        launch = LaunchSpec(
            agent, session, allowlist, setup, command, environment, self._processes, tokens=credentials.known()
        )
        # Mount each skill over itself, which makes it read-only inside the program's writable state folder.
        mounts = overlays.mounts(session.directory, folder) | {skill.folder: skill.folder for skill in skills.values()}
        return in_sandbox(launch, self._sandbox, folder, mounts)


def _without(variables: Mapping[str, str], names: Container[str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}


def _resumption(agent: Agent, session: AgentSession, overlays: Overlays) -> Resumption | None:
    """Return the context that this agent may try to continue, with the text of its first turn."""
    found = session.resumption
    # Elsewhere, a program may accept the request and then go on working in the old folder.
    if found is None or not (found.same_folder or (agent.preset and agent.preset.resumes_elsewhere)):
        return None
    return evolve(found, prompt=overlays.added_to(found.prompt if found.context.prompted else session.prompt))


def _python_variables(session: AgentSession, folder: SessionDir) -> dict[str, str]:
    """Protect the active environment from a session in the user's own folder. One in a checkout has its own already."""
    if "VIRTUAL_ENV" in session.environment:
        return {}
    with as_storage_fault("create the session's virtual environment"):
        return variables_in_place(session.directory if session.writes else None, active_environment(), folder.venv)
