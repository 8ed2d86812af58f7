"""Decides which of an agent's built-in tools a session may use. Any tool that is not listed is denied."""

from attrs import frozen

from worksworn.adapters.agents.presets.preset import Ability, Preset, Servers
from worksworn.domain.config import RoleConfig
from worksworn.ports import AgentSession


@frozen
class Grant:
    """The built-in tools and MCP servers that one session may use."""

    tools: tuple[str, ...]
    """The allowed tool names. Empty for an agent without a preset, whose tool names are unknown."""
    edits: bool
    """Whether the session may edit files."""
    runs: bool
    """Whether the session may run commands."""
    servers: Servers = Servers()


def grant_for(session: AgentSession, preset: Preset | None, config: RoleConfig) -> Grant:
    """Return the session's default tools, plus the role's ``keep``, minus its ``extra_deny``."""
    if preset is None:
        return Grant((), writes_itself(session), writes_itself(session))
    defaults = [tool for ability in _abilities(session) for tool in preset.tools.get(ability, ())]
    # An MCP server's tools might write, so a read-only session gets only the servers that its role names.
    servers = Servers(preset.server_prefix, config.mcp_servers, config.extra_deny, unnamed_too=writes_itself(session))
    kept = (tool for tool in config.keep if not servers.denies(tool))
    tools = tuple(tool for tool in dict.fromkeys((*defaults, *kept)) if tool not in config.extra_deny)
    edits, runs = (not set(tools).isdisjoint(names) for names in (preset.tools["edit"], preset.tools["run"]))
    return Grant(tools, edits, runs, servers)


def writes_itself(session: AgentSession) -> bool:
    """Return whether the agent's own process may write. A ``code`` worker writes only through ``run_code``."""
    return session.writes and session.kind != "code"


def _abilities(session: AgentSession) -> tuple[Ability, ...]:
    if session.kind == "code":
        return ()
    if session.writes:
        return ("read", "browse", "note", "edit", "run")
    return ("read", "browse") if session.brief.role == "worker" else ("read",)
