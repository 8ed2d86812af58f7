"""The preset for Codex, which runs through its ACP adapter. Codex has no tool allowlist, only a flag per feature.

Codex requests permission only to leave its own sandbox. That sandbox is therefore read-only for every role, so that
every write needs a permission request.
"""

import ast
from collections.abc import Mapping
from contextlib import suppress

from worksworn.adapters.agents.presets.preset import (
    SERVER_NAME,
    ConfigPath,
    Dialect,
    Preset,
    ProgramSetup,
    SessionSpec,
    table,
)
from worksworn.domain.markdown_files import as_text
from worksworn.ports import Json

_SETTINGS = (".codex/config.toml", ".codex/hooks.json")
_DISABLED_FEATURES = (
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


def _setup(spec: SessionSpec) -> ProgramSetup:
    features = {feature: feature in spec.allowed_tools for feature in (*_DISABLED_FEATURES, "view_image")}
    # A PermissionRequest hook that the user has trusted in Codex would answer requests instead of the gate.
    if any(b"PermissionRequest" in spec.settings.get(path, b"") for path in _SETTINGS):
        features["hooks"] = False
    settings = {
        "sandbox_mode": "read-only",
        "features": features,
        "agents": {"enabled": "multi_agent" in spec.allowed_tools},
        # The prompt already has the base commit's instruction files. Codex would otherwise read the worktree's.
        "project_doc_max_bytes": 0,
        "skills": _skills(spec),
        "mcp_servers": _server_overrides(spec),
        **({} if "web_search" in spec.allowed_tools else {"web_search": "disabled"}),
        **({"model": spec.model} if spec.model else {}),
    }
    return ProgramSetup(
        env={"INITIAL_AGENT_MODE": "read-only", "NO_BROWSER": "1"},
        json_env={"CODEX_CONFIG": settings},
        meta={"mcpStartupAwaitTimeoutMs": 60_000},
        # Name the thread. Otherwise Codex sends our prompt to a second agent to generate a title, and that agent has
        # every permission that the user's settings allow.
        opening_command=f"/rename {SERVER_NAME}",
    )


def _skills(spec: SessionSpec) -> Json:
    if spec.excluded_skills is None:
        return {"include_instructions": False}
    return {"config": [{"path": path, "enabled": False} for path in spec.excluded_skills]}


def _server_overrides(spec: SessionSpec) -> dict[str, Json]:
    """Return overrides for the MCP servers in Codex's settings, all of which Codex starts by default."""
    declared = spec.declared_servers("mcp_servers", ".codex/config.toml")
    overrides: dict[str, Json] = {}
    for name, server in {**spec.user_servers, **declared}.items():
        chosen = name in declared or name in spec.servers.named
        # If the role names no server, the user's servers stay enabled unless they are denied.
        enabled = spec.servers.has(name) if chosen else not (spec.servers.named or spec.servers.denies_server(name))
        if name != SERVER_NAME:
            permissions = _permission_settings(name, server, spec) if chosen else {}
            overrides[name] = permissions | _disabled_tools(name, server, spec) if enabled else {"enabled": False}
    return {name: settings for name, settings in overrides.items() if settings}


def _permission_settings(name: str, server: Json, spec: SessionSpec) -> dict[str, Json]:
    """Return settings that require permission for each of the server's tools, except those in the role's ``keep``."""
    kept = [tool.removeprefix(prefix) for tool in spec.allowed_tools if tool.startswith(prefix := f"mcp__{name}__")]
    asking = [*table(server, "tools"), *table(spec.user_servers.get(name), "tools")]
    modes = dict.fromkeys(asking, "prompt") | dict.fromkeys(kept, "approve")
    return {"default_tools_approval_mode": "prompt", "tools": {t: {"approval_mode": m} for t, m in modes.items()}}


def _disabled_tools(name: str, server: Json, spec: SessionSpec) -> dict[str, Json]:
    """Return settings that add the role's denied tools to the server's ``disabled_tools``."""
    denied = [tool[len(spec.servers.prefix_of(name)) :] for tool in spec.denied_tools(name)]
    already_disabled = table(server).get("disabled_tools")
    return (
        {"disabled_tools": [*(already_disabled if isinstance(already_disabled, list) else ()), *denied]}
        if denied
        else {}
    )


def _loadable(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {
        path: _restrictive_rules(data) if path.startswith(".codex/rules/") else data for path, data in files.items()
    }


def _restrictive_rules(rules: bytes) -> bytes:
    """Keep only the rules that prompt or forbid. Any other could run a command unchecked, outside Codex's sandbox."""
    try:
        # Rules files are Starlark, whose syntax is a subset of Python's.
        statements = ast.parse(as_text(rules)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return b""
    kept = list(filter(_is_restrictive, statements))
    return rules if kept == statements else "".join(f"{ast.unparse(rule)}\n" for rule in kept).encode()


def _is_restrictive(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("prefix_rule" | "network_rule"), [], keywords)):
            with suppress(ValueError, TypeError):
                arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
                return arguments.get("decision") in ("prompt", "forbidden")
    return False


PRESET = Preset(
    program="codex-acp",
    install="npm install -g @agentclientprotocol/codex-acp@2",
    login="run `codex-acp cli login`",
    tools={"read": ("view_image",), "browse": ("web_search",), "edit": ("apply_patch",), "run": ("exec_command",)},
    setup=_setup,
    dialect=Dialect(failure_at=("codex", "threadStatus", "type", "systemError")),
    folders=(ConfigPath("CODEX_HOME", "~/.codex"),),
    hooks_in=_SETTINGS,
    always_loads=(*_SETTINGS, ".codex/hooks", ".codex/rules"),
    loadable=_loadable,
    user_servers_in=(
        ConfigPath("CODEX_HOME", "~/.codex", "config.toml"),
        lambda settings, _: table(settings, "mcp_servers"),
    ),
    repository_servers_in=((".codex/config.toml", "mcp_servers"),),
    skill_folders=(".agents/skills", ".codex/skills"),
    resumes_elsewhere=True,
    lists_tools_at_start=True,
)
