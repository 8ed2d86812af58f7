"""Decides which of an agent's built-in tools a session may use. Any tool that is not listed is denied."""

from attrs import frozen

from worksworn.adapters.agents.presets.preset import Ability, Preset, ServerPolicy
from worksworn.domain.config import RoleConfig
from worksworn.ports import AgentSession


@frozen
class ToolAllowlist:
    """The built-in tools and MCP servers that one session may use."""

    tools: tuple[str, ...]
    """The allowed tool names. Empty for an agent without a preset, whose tool names are unknown."""
    edits: bool
    """Whether the session may edit files."""
    runs: bool
    """Whether the session may run commands."""
    servers: ServerPolicy = ServerPolicy()


def allowlist_for(session: AgentSession, preset: Preset | None, config: RoleConfig) -> ToolAllowlist:
    """Return the session's default tools, plus the role's ``keep``, minus its ``extra_deny``."""
    if preset is None:
        return ToolAllowlist((), writes_directly(session), writes_directly(session))
    defaults = [tool for ability in _abilities(session) for tool in preset.tools.get(ability, ())]
    # An MCP server's tools might write, so a read-only session gets only the servers that its role names.
    servers = ServerPolicy(
        preset.server_prefix, config.mcp_servers, config.extra_deny, includes_unnamed=writes_directly(session)
    )
    kept = (tool for tool in config.keep if not servers.denies(tool))
    tools = tuple(tool for tool in dict.fromkeys((*defaults, *kept)) if tool not in config.extra_deny)
    edits, runs = (not set(tools).isdisjoint(names) for names in (preset.tools["edit"], preset.tools["run"]))
    return ToolAllowlist(tools, edits, runs, servers)


def writes_directly(session: AgentSession) -> bool:
    """Return whether the agent's own process may write. A ``code`` worker writes only through ``run_code``."""
    return session.writes and session.kind != "code"


def _abilities(session: AgentSession) -> tuple[Ability, ...]:
    if session.kind == "code":
        return ()
    if session.writes:
        return ("read", "browse", "note", "edit", "run")
    return ("read", "browse") if session.brief.role == "worker" else ("read",)
