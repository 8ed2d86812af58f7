"""What a session may do with its agent's own tools. Whatever is not named here is closed."""

from attrs import frozen

from worksworn.adapters.agents.presets.preset import Ability, Preset, Servers
from worksworn.domain.config import RoleConfig
from worksworn.ports import AgentSession


@frozen
class Grant:
    """``tools`` is empty for an agent with no preset, whose names for them are unknown."""

    tools: tuple[str, ...]
    edits: bool
    runs: bool
    servers: Servers = Servers()


def grant_for(session: AgentSession, preset: Preset | None, config: RoleConfig) -> Grant:
    if preset is None:
        return Grant((), writes_itself(session), writes_itself(session))
    usual = [tool for ability in _abilities(session) for tool in preset.tools.get(ability, ())]
    # Nothing tells what a server's tools do, so a session that must not write gets only those that its role names.
    servers = Servers(preset.server_prefix, config.mcp_servers, config.extra_deny, unnamed_too=writes_itself(session))
    kept = (tool for tool in config.keep if not servers.denies(tool))
    tools = tuple(tool for tool in dict.fromkeys((*usual, *kept)) if tool not in config.extra_deny)
    edits, runs = (not set(tools).isdisjoint(names) for names in (preset.tools["edit"], preset.tools["run"]))
    return Grant(tools, edits, runs, servers)


def writes_itself(session: AgentSession) -> bool:
    """A ``code`` worker writes only through ``run_code``."""
    return session.writes and session.kind != "code"


def _abilities(session: AgentSession) -> tuple[Ability, ...]:
    if session.kind == "code":
        return ()
    if session.writes:
        return ("read", "browse", "note", "edit", "run")
    return ("read", "browse") if session.brief.role == "worker" else ("read",)
