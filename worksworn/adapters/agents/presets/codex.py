"""Codex, through its ACP adapter. It has no list of tools, only a switch for each feature.

It asks only to leave its own sandbox, so that sandbox is read-only for every role: whatever writes must ask.
"""

import re
from collections.abc import Mapping

from worksworn.adapters.agents.presets.preset import SERVER, Dialect, Place, Preset, Setup, Terms, table
from worksworn.ports import Json

_SETTINGS = (".codex/config.toml", ".codex/hooks.json")
_OFF = (
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "image_generation",
    "memories",
    "multi_agent",
    "multi_agent_v2",
    "plugins",
    "sleep_tool",
    "tool_suggest",
)


def _setup(terms: Terms) -> Setup:
    features = {feature: feature in terms.allowed for feature in (*_OFF, "view_image")}
    # If the user has trusted such a hook in Codex, it answers in place of the gate.
    if any(b"PermissionRequest" in terms.settings.get(path, b"") for path in _SETTINGS):
        features["hooks"] = False
    settings = {
        "sandbox_mode": "read-only",
        "features": features,
        "agents": {"enabled": "multi_agent" in terms.allowed},
        # The prompt has the base commit's instructions and skills, where Codex would read the worktree's.
        "project_doc_max_bytes": 0,
        "skills": {"include_instructions": False},
        "mcp_servers": _servers(terms),
        **({} if "web_search" in terms.allowed else {"web_search": "disabled"}),
        **({"model": terms.model} if terms.model else {}),
    }
    return Setup(
        env={"INITIAL_AGENT_MODE": "read-only", "NO_BROWSER": "1"},
        json_env={"CODEX_CONFIG": settings},
        meta={"mcpStartupAwaitTimeoutMs": 60_000},
        # Or it gives our prompt to a second agent to find a title, with all that the person's settings allow.
        opening=f"/rename {SERVER}",
    )


def _servers(terms: Terms) -> dict[str, Json]:
    """Codex starts every server in its settings. These are laid over them."""
    named = {name: terms.own_servers[name] for name in terms.servers}
    asking = terms.repository_servers("mcp_servers", ".codex/config.toml") | named
    others = [name for name in terms.own_servers if named and name not in (*asking, SERVER)]
    return {
        **{name: {"enabled": False} for name in others},
        **{name: _approvals(name, server, terms.allowed) for name, server in asking.items()},
    }


def _approvals(name: str, server: Json, allowed: tuple[str, ...]) -> Json:
    kept = [tool.removeprefix(prefix) for tool in allowed if tool.startswith(prefix := f"mcp__{name}__")]
    modes = dict.fromkeys(table(server, "tools"), "prompt") | dict.fromkeys(kept, "approve")
    return {"default_tools_approval_mode": "prompt", "tools": {t: {"approval_mode": m} for t, m in modes.items()}}


def _loadable(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {path: data for path, data in files.items() if not (path.startswith(".codex/rules/") and _allows(data))}


def _allows(rules: bytes) -> bool:
    """A rule that allows a command runs it unasked and outside Codex's sandbox. That is the default decision."""
    code = re.sub(rb"(?m)^\s*#.*", b"", rules)
    return code.count(b"prefix_rule") > len(re.findall(rb"""decision\s*=\s*["'](?:prompt|forbidden)["']""", code))


PRESET = Preset(
    program="codex-acp",
    install="npm install -g @agentclientprotocol/codex-acp@2",
    login="run `codex-acp cli login`",
    tools={"read": ("view_image",), "browse": ("web_search",), "edit": ("apply_patch",), "run": ("exec_command",)},
    setup=_setup,
    dialect=Dialect(failure_at=("codex", "threadStatus", "type", "systemError")),
    folders=(Place("CODEX_HOME", "~/.codex"),),
    always_obeys=(*_SETTINGS, ".codex/hooks", ".codex/rules"),
    loadable=_loadable,
    finds_servers=(Place("CODEX_HOME", "~/.codex", "config.toml"), lambda settings, _: table(settings, "mcp_servers")),
    lists_tools_at_start=True,
)
