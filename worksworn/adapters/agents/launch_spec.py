"""Works out how a session's program starts: its settings, its variables, and what it sees of the files."""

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
    agent: Agent
    session: AgentSession
    grant: Grant
    setup: Setup
    command: tuple[str, ...]
    environment: Mapping[str, str]
    processes: LocalProcesses
    confined: bool = False


def setup_for(
    agent: Agent, session: AgentSession, role: RoleConfig, grant: Grant, folder: SessionFolder, *, hooks: bool
) -> Setup:
    """Refuses with ``invalid_config`` if the role names an MCP server that the user does not have."""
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
    return agent.preset.loadable(session.project.settings) if agent.preset else session.project.settings


def _own_servers(agent: Agent, session: AgentSession, grant: Grant) -> Mapping[str, Json]:
    if not ((grant.servers.named or grant.servers.denied) and agent.preset and agent.preset.finds_servers):
        return {}
    place, pick = agent.preset.finds_servers
    path = place.locate({**os.environ, **agent.env})
    servers: Mapping[str, Json] = {}
    with suppress(OSError):
        servers = pick(parsed(path.name, path.read_bytes()), session.project.workspace)
    # A role that only reads also names servers of repositories, which this one may lack or have unconfirmed.
    known = {*servers, *(name for each in agent.preset.servers_in for name in _declared(session, *each))}
    if session.writes and (missing := [name for name in grant.servers.named if name not in known]):
        raise Refused(
            "invalid_config",
            f"`mcp_servers` of the role {session.brief.role} names {missing[0]!r}, but {path} has no such server."
            f" It has: {', '.join(servers) or 'none'}. Add it with that program's `mcp add`, or fix config.toml.",
        )
    return servers


def _declared(session: AgentSession, path: str, key: str) -> Mapping[str, Json]:
    return table(parsed(path, session.project.settings.get(path, b"")), key)


def command_for(agent: Agent, setup: Setup) -> tuple[str, ...]:
    move = ("/bin/sh", "-c", 'cd "$0" && exec "$@"', str(setup.starts_in)) if setup.starts_in else ()
    return (*move, *agent.command, *setup.arguments)


def environment_for(environment: Mapping[str, str], setup: Setup) -> dict[str, str]:
    merged = {name: _laid_over(_theirs(environment, name), ours) for name, ours in setup.json_env.items()}
    return {**environment, **setup.env, **{name: json.dumps(value) for name, value in merged.items()}}


def confined(launch: Launch, sandbox: Sandbox, folder: SessionFolder, covered: Mapping[Path, Path]) -> Launch:
    """Blocks. The launch is unchanged if there is no sandbox."""
    command = sandbox.confine(
        launch.command,
        directory=launch.session.directory,
        writes=writes_itself(launch.session),
        readable=(folder.path, *_program_files(launch)),
        writable=_own_places(launch),
        covered=covered,
    )
    return evolve(launch, command=command, confined=True) if command else launch


def _theirs(environment: Mapping[str, str], name: str) -> Json:
    try:
        return json.loads(environment.get(name) or "{}")
    except ValueError as error:
        raise Refused("agent_unavailable", f"{name} is not plain JSON ({error}); mend or unset it") from error


def _laid_over(theirs: Json, ours: Json) -> Json:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs | {key: _laid_over(theirs.get(key), value) for key, value in ours.items()}
    return ours


def _program_files(launch: Launch) -> Iterator[Path]:
    yield from (Path(entry) for entry in os.get_exec_path(launch.environment) if os.path.isabs(entry))
    for word in launch.agent.command:
        path = word.partition("=")[2] if word.startswith("-") else word
        if os.path.isabs(path) and os.path.isfile(path):
            yield Path(path)
            # A program from npm loads the packages around it.
            yield from (folder for folder in Path(path).resolve().parents if folder.name == "node_modules")


def _own_places(launch: Launch) -> Iterator[Path]:
    """Lazy, so that no folder is made unless the sandbox is used."""
    if preset := launch.agent.preset:
        yield from (place.locate(launch.environment) for place in preset.files)
        for folder in (place.locate(launch.environment) for place in preset.folders):
            # On its first run the program would make it, which it cannot in the sandbox. If we cannot, it will say so.
            with suppress(OSError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield folder
