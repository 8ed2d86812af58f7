"""Codex, through its ACP adapter. It has no list of tools, only a switch for each feature.

It asks only to leave its own sandbox, so that sandbox is read-only for every role: whatever writes must ask.
"""

import ast
from collections.abc import Mapping
from contextlib import suppress

from worksworn.adapters.agents.presets.preset import SERVER, Dialect, Place, Preset, Setup, Terms, table
from worksworn.domain.markdown_files import as_text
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
        # The prompt has the base commit's instructions, where Codex would read the worktree's.
        "project_doc_max_bytes": 0,
        "skills": _skills(terms),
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


def _skills(terms: Terms) -> Json:
    if terms.lists_skills_except is None:
        return {"include_instructions": False}
    return {"config": [{"path": path, "enabled": False} for path in terms.lists_skills_except]}


def _servers(terms: Terms) -> dict[str, Json]:
    """Codex starts every server in its settings. These are laid over them."""
    declared = terms.declared_servers("mcp_servers", ".codex/config.toml")
    laid: dict[str, Json] = {}
    for name, server in {**terms.own_servers, **declared}.items():
        chosen = name in declared or name in terms.servers.named
        # A role that names no server keeps the user's as they are.
        on = terms.servers.has(name) if chosen else not (terms.servers.named or terms.servers.denies_server(name))
        if name != SERVER:
            approvals = _approvals(name, server, terms) if chosen else {}
            laid[name] = approvals | _withheld(name, server, terms) if on else {"enabled": False}
    return {name: settings for name, settings in laid.items() if settings}


def _approvals(name: str, server: Json, terms: Terms) -> dict[str, Json]:
    kept = [tool.removeprefix(prefix) for tool in terms.allowed if tool.startswith(prefix := f"mcp__{name}__")]
    asking = [*table(server, "tools"), *table(terms.own_servers.get(name), "tools")]
    modes = dict.fromkeys(asking, "prompt") | dict.fromkeys(kept, "approve")
    return {"default_tools_approval_mode": "prompt", "tools": {t: {"approval_mode": m} for t, m in modes.items()}}


def _withheld(name: str, server: Json, terms: Terms) -> dict[str, Json]:
    denied = [tool[len(terms.servers.prefix_of(name)) :] for tool in terms.denied_tools(name)]
    theirs = table(server).get("disabled_tools")
    return {"disabled_tools": [*(theirs if isinstance(theirs, list) else ()), *denied]} if denied else {}


def _loadable(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {path: _restrictions(data) if path.startswith(".codex/rules/") else data for path, data in files.items()}


def _restrictions(rules: bytes) -> bytes:
    """Keep the rules that prompt or forbid. Any other may run a command unasked and outside Codex's sandbox."""
    try:
        # They are in Starlark, whose syntax is a part of Python's.
        statements = ast.parse(as_text(rules)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return b""
    kept = list(filter(_restricts, statements))
    return rules if kept == statements else "".join(f"{ast.unparse(rule)}\n" for rule in kept).encode()


def _restricts(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("prefix_rule" | "network_rule"), [], keywords)):
            with suppress(ValueError, TypeError):
                given = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
                return given.get("decision") in ("prompt", "forbidden")
    return False


PRESET = Preset(
    program="codex-acp",
    install="npm install -g @agentclientprotocol/codex-acp@2",
    login="run `codex-acp cli login`",
    tools={"read": ("view_image",), "browse": ("web_search",), "edit": ("apply_patch",), "run": ("exec_command",)},
    setup=_setup,
    dialect=Dialect(failure_at=("codex", "threadStatus", "type", "systemError")),
    folders=(Place("CODEX_HOME", "~/.codex"),),
    hooks_in=_SETTINGS,
    always_obeys=(*_SETTINGS, ".codex/hooks", ".codex/rules"),
    loadable=_loadable,
    finds_servers=(Place("CODEX_HOME", "~/.codex", "config.toml"), lambda settings, _: table(settings, "mcp_servers")),
    servers_in=((".codex/config.toml", "mcp_servers"),),
    finds_skills=(".agents/skills", ".codex/skills"),
    lists_tools_at_start=True,
)
