"""Builds the launch specification of a session's program: its settings, environment and view of the file system."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from attrs import evolve, frozen

from worksworn.adapters.agents.catalog import Agent
from worksworn.adapters.agents.presets.preset import Setup, Terms, parsed, table
from worksworn.adapters.agents.session_dir import SessionFolder
from worksworn.adapters.agents.tool_allowlist import Grant, writes_itself
from worksworn.adapters.agents.tools.skills import skill_files_around
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox
from worksworn.domain.config import RoleConfig
from worksworn.domain.errors import Refused
from worksworn.ports import AgentSession, Json


@frozen
class Launch:
    """Everything that is needed to start one session's process."""

    agent: Agent
    session: AgentSession
    grant: Grant
    setup: Setup
    command: tuple[str, ...]
    environment: Mapping[str, str]
    processes: LocalProcesses
    confined: bool = False
    """Whether ``command`` is wrapped in the sandbox."""


def setup_for(
    agent: Agent, session: AgentSession, role: RoleConfig, grant: Grant, folder: SessionFolder, *, hooks: bool
) -> Setup:
    """Return the program's settings for this session.

    Refuses with ``invalid_config`` if the role names an MCP server that the user does not have.
    """
    model, preset = session.model or agent.model, agent.preset
    if preset is None:
        return Setup(model=model)
    lists_skills = preset.finds_skills and not role.skills
    terms = Terms(
        grant.tools,
        tuple(session.tools),
        model,
        session.directory,
        folder.path,
        settings=loadable(agent, session),
        hooks=hooks,
        servers=grant.servers,
        own_servers=_own_servers(agent, session, grant),
        environment={**os.environ, **agent.env},
        lists_skills_except=skill_files_around(session.directory, preset.finds_skills) if lists_skills else None,
    )
    return preset.setup(terms)


def loadable(agent: Agent, session: AgentSession) -> Mapping[str, bytes]:
    """Return the repository's confirmed settings files, without anything in them that would bypass the gate."""
    return agent.preset.loadable(session.project.settings) if agent.preset else session.project.settings


def _own_servers(agent: Agent, session: AgentSession, grant: Grant) -> Mapping[str, Json]:
    """Return the MCP servers in the user's own settings for this program, if the role's configuration needs them."""
    if not ((grant.servers.named or grant.servers.denied) and agent.preset and agent.preset.finds_servers):
        return {}
    location, extract = agent.preset.finds_servers
    path = location.locate({**os.environ, **agent.env})
    servers: Mapping[str, Json] = {}
    with suppress(OSError):
        servers = extract(parsed(path.name, path.read_bytes()), session.project.workspace)
    # Only a session that writes is refused. A read-only role also has to name repository servers to get them, and this
    # repository's may be absent or not confirmed yet.
    known = {*servers, *(name for each in agent.preset.servers_in for name in _repository_servers(session, *each))}
    if session.writes and (missing := [name for name in grant.servers.named if name not in known]):
        raise Refused(
            "invalid_config",
            f"Cannot start the {session.brief.role} session: the role's `mcp_servers` names {missing[0]!r}, but {path}"
            f" has no such server. It has: {', '.join(servers) or 'none'}. Add the server with that program's `mcp add`"
            " command, or fix the name in config.toml.",
        )
    return servers


def _repository_servers(session: AgentSession, path: str, key: str) -> Mapping[str, Json]:
    return table(parsed(path, session.project.settings.get(path, b"")), key)


def command_for(agent: Agent, setup: Setup) -> tuple[str, ...]:
    change_directory = ("/bin/sh", "-c", 'cd "$0" && exec "$@"', str(setup.starts_in)) if setup.starts_in else ()
    return (*change_directory, *agent.command, *setup.arguments)


def environment_for(environment: Mapping[str, str], setup: Setup) -> dict[str, str]:
    """Return the environment with the preset's variables added. JSON variables are merged into the user's values."""
    merged = {
        name: _deep_merge(_json_variable(environment, name), overrides) for name, overrides in setup.json_env.items()
    }
    return {**environment, **setup.env, **{name: json.dumps(value) for name, value in merged.items()}}


def confined(launch: Launch, sandbox: Sandbox, folder: SessionFolder, covered: Mapping[Path, Path]) -> Launch:
    """Return the launch wrapped in the sandbox, or unchanged if there is no sandbox. This call blocks."""
    command = sandbox.confine(
        launch.command,
        directory=launch.session.directory,
        writes=writes_itself(launch.session),
        readable=(folder.path, *_program_files(launch)),
        writable=_state_paths(launch),
        covered=covered,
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


def _program_files(launch: Launch) -> Iterator[Path]:
    """Yield the paths that the sandbox must show for the program to start."""
    yield from (Path(entry) for entry in os.get_exec_path(launch.environment) if os.path.isabs(entry))
    for word in launch.agent.command:
        path = word.partition("=")[2] if word.startswith("-") else word
        if os.path.isabs(path) and os.path.isfile(path):
            yield Path(path)
            # A program installed by npm loads its dependencies from the enclosing node_modules.
            yield from (folder for folder in Path(path).resolve().parents if folder.name == "node_modules")


def _state_paths(launch: Launch) -> Iterator[Path]:
    """Yield the program's state files and folders. As a generator, it creates folders only if the sandbox is used."""
    if preset := launch.agent.preset:
        yield from (location.locate(launch.environment) for location in preset.files)
        for folder in (location.locate(launch.environment) for location in preset.folders):
            # The program would create this folder on its first run, but cannot inside the sandbox. If creating it fails
            # here, the program reports the error itself.
            with suppress(OSError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield folder
