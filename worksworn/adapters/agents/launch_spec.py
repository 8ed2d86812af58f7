"""Builds the launch specification of a session's program: its settings, environment and view of the file system."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from attrs import evolve, frozen

from worksworn.adapters.agents.catalog import Agent
from worksworn.adapters.agents.presets.preset import ProgramSetup, SessionSpec, parse_settings, table
from worksworn.adapters.agents.session_dir import SessionDir
from worksworn.adapters.agents.tool_allowlist import ToolAllowlist, writes_directly
from worksworn.adapters.agents.tools.skills import find_skill_files
from worksworn.adapters.confinement.host_tokens import Tokens
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox
from worksworn.domain.config import RoleConfig
from worksworn.domain.errors import Refused
from worksworn.ports import AgentSession, Json


@frozen
class LaunchSpec:
    """Everything that is needed to start one session's process."""

    agent: Agent
    session: AgentSession
    allowlist: ToolAllowlist
    setup: ProgramSetup
    command: tuple[str, ...]
    environment: Mapping[str, str]
    processes: LocalProcesses
    confined: bool = False
    """Whether ``command`` is wrapped in the sandbox."""
    tokens: Tokens = Tokens()
    """The tokens to mask in what the process prints."""
    report_models: Callable[[Iterable[object]], None] = lambda _: None
    """Records the models that the agent offers. The call blocks."""


def setup_for(
    agent: Agent, session: AgentSession, role: RoleConfig, allowlist: ToolAllowlist, folder: SessionDir, *, hooks: bool
) -> ProgramSetup:
    """Return the program's settings for this session.

    Refuses with ``invalid_config`` if the role names an MCP server that the user does not have.
    """
    model, preset = session.model or agent.model, agent.preset
    if preset is None:
        return ProgramSetup(model=model)
    lists_skills = preset.skill_folders and not role.skills
    spec = SessionSpec(
        allowlist.tools,
        tuple(session.tools),
        model,
        session.directory,
        folder.path,
        settings=loadable(agent, session),
        hooks=hooks,
        servers=allowlist.servers,
        user_servers=_user_servers(agent, session, allowlist),
        environment={**os.environ, **agent.env},
        excluded_skills=find_skill_files(session.directory, preset.skill_folders) if lists_skills else None,
    )
    return preset.setup(spec)


def loadable(agent: Agent, session: AgentSession) -> Mapping[str, bytes]:
    """Return the repository's confirmed settings files, without anything in them that would bypass the gate."""
    return agent.preset.loadable(session.project.settings) if agent.preset else session.project.settings


def _user_servers(agent: Agent, session: AgentSession, allowlist: ToolAllowlist) -> Mapping[str, Json]:
    """Return the MCP servers in the user's own settings for this program, if the role's configuration needs them."""
    if not ((allowlist.servers.named or allowlist.servers.denied) and agent.preset and agent.preset.user_servers_in):
        return {}
    location, extract = agent.preset.user_servers_in
    path = location.locate({**os.environ, **agent.env})
    servers: Mapping[str, Json] = {}
    with suppress(OSError):
        servers = extract(parse_settings(path.name, path.read_bytes()), session.project.workspace)
    # Only a session that writes is refused. A read-only role also has to name repository servers to get them, and this
    # repository's may be absent or not confirmed yet.
    known = {
        *servers,
        *(name for each in agent.preset.repository_servers_in for name in _repository_servers(session, *each)),
    }
    if session.writes and (missing := [name for name in allowlist.servers.named if name not in known]):
        raise Refused(
            "invalid_config",
            f"Cannot start the {session.brief.role} session: the role's `mcp_servers` names {missing[0]!r}, but {path}"
            f" has no such server. It has: {', '.join(servers) or 'none'}. Add the server with that program's `mcp add`"
            " command, or fix the name in config.toml.",
        )
    return servers


def _repository_servers(session: AgentSession, path: str, key: str) -> Mapping[str, Json]:
    return table(parse_settings(path, session.project.settings.get(path, b"")), key)


def command_for(agent: Agent, setup: ProgramSetup) -> tuple[str, ...]:
    change_directory = ("/bin/sh", "-c", 'cd "$0" && exec "$@"', str(setup.cwd)) if setup.cwd else ()
    return (*change_directory, *agent.command, *setup.arguments)


def environment_for(environment: Mapping[str, str], setup: ProgramSetup) -> dict[str, str]:
    """Return the environment with the preset's variables added. JSON variables are merged into the user's values."""
    merged = {
        name: _deep_merge(_json_variable(environment, name), overrides) for name, overrides in setup.json_env.items()
    }
    return {**environment, **setup.env, **{name: json.dumps(value) for name, value in merged.items()}}


def in_sandbox(launch: LaunchSpec, sandbox: Sandbox, folder: SessionDir, overlays: Mapping[Path, Path]) -> LaunchSpec:
    """Return the launch wrapped in the sandbox, or unchanged if there is no sandbox. This call blocks."""
    command = sandbox.confine(
        launch.command,
        directory=launch.session.directory,
        writes=writes_directly(launch.session),
        readable=(folder.path, *_program_files(launch)),
        writable=chain([folder.venv] if launch.session.writes else [], _state_paths(launch)),
        overlays=overlays,
        secret=sandbox.credentials(launch.session.untrusted).paths(own=_own_variables(launch)),
        untrusted=launch.session.untrusted,
    )
    return evolve(launch, command=command, confined=True) if command else launch


def _json_variable(environment: Mapping[str, str], name: str) -> Json:
    try:
        return json.loads(environment.get(name) or "{}")
    except ValueError as error:
        raise Refused(
            "agent_unavailable",
            f"Cannot start the agent: the environment variable {name} is not plain JSON ({error}). Fix or unset it.",
        ) from error


def _deep_merge(base: Json, overrides: Json) -> Json:
    if isinstance(base, dict) and isinstance(overrides, dict):
        return base | {key: _deep_merge(base.get(key), value) for key, value in overrides.items()}
    return overrides


def _program_files(launch: LaunchSpec) -> Iterator[Path]:
    """Yield the paths that the sandbox must show for the program to start."""
    # Not the session's PATH: an agent can replace a folder of its checkout with a link to one that is hidden.
    yield from (Path(entry) for entry in os.get_exec_path(launch.agent.env) if os.path.isabs(entry))
    for word in launch.agent.command:
        path = word.partition("=")[2] if word.startswith("-") else word
        if os.path.isabs(path) and os.path.isfile(path):
            yield Path(path)
            # A program installed by npm loads its dependencies from the enclosing node_modules.
            yield from (folder for folder in Path(path).resolve().parents if folder.name == "node_modules")


def _own_variables(launch: LaunchSpec) -> dict[str, str]:
    """Return the variables that the user set for this agent alone, in its own settings and in config.toml."""
    settings: Json = {}
    if launch.agent.preset and launch.agent.preset.variables_in:
        path = launch.agent.preset.variables_in.locate(launch.environment)
        with suppress(OSError):
            settings = parse_settings(path.name, path.read_bytes())
    return {**{name: str(value) for name, value in table(settings, "env").items()}, **launch.agent.env}


def _state_paths(launch: LaunchSpec) -> Iterator[Path]:
    """Yield the program's state files and folders. As a generator, it creates folders only if the sandbox is used."""
    if preset := launch.agent.preset:
        yield from (location.locate(launch.environment) for location in preset.files)
        for folder in (location.locate(launch.environment) for location in preset.folders):
            # The program would create this folder on its first run, but cannot inside the sandbox. If creating it fails
            # here, the program reports the error itself.
            with suppress(OSError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield folder
