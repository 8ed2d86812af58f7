"""The preset for Claude Code. It runs through its ACP adapter, which forwards session options to the Agent SDK."""

import json
import re
from collections.abc import Iterator

from worksworn.adapters.agents.presets.hooks_and_rules import confirmed_hooks, restrictions, server_rules
from worksworn.adapters.agents.presets.preset import (
    SERVER_NAME,
    ConfigPath,
    Dialect,
    Preset,
    ProgramSetup,
    SessionSpec,
    table,
)
from worksworn.ports import Json

_EDIT, _RUN, _BROWSE = ("Edit", "Write", "NotebookEdit"), ("Bash",), ("WebFetch", "WebSearch")
_STATE = ConfigPath("CLAUDE_CONFIG_DIR", "~", ".claude.json")
_SETTINGS = ".claude/settings.json"
_PROJECT_RELATIVE_RULE = re.compile(r"\s*(Read|Glob|Grep|Edit|MultiEdit|Write|NotebookEdit|Cd)\((/(?!/).*)", re.S)


def _setup(spec: SessionSpec) -> ProgramSetup:
    env = {
        "ENABLE_TOOL_SEARCH": "false",
        # Otherwise a `cd` would persist after its command, and later permission requests would name the wrong
        # directory.
        "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
        **({"ANTHROPIC_MODEL": spec.model} if spec.model else {}),
    }
    servers = spec.repository_servers("mcpServers", ".mcp.json")
    servers |= {name: spec.user_servers[name] for name in spec.server_names() if name in spec.user_servers}
    preallowed = [tool for tool in spec.allowed_tools if tool in _BROWSE or tool.startswith("mcp__")]
    repo_settings = spec.parse_settings(_SETTINGS)
    ask = [
        *_EDIT,
        *_RUN,
        *server_rules(spec, servers),
        *_with_absolute_paths(spec, restrictions(repo_settings, "ask")),
    ]
    deny = [*spec.denied_tools(*servers), *_with_absolute_paths(spec, restrictions(repo_settings, "deny"))]
    settings = {
        "permissions": {"ask": ask, "deny": deny},
        "sandbox": {"autoAllowBashIfSandboxed": False},
        "env": {name: _env_value(value) for name, value in table(repo_settings, "env").items() if name not in env},
    }
    # Pass hooks as a plugin. One malformed hook in the settings makes Claude Code ignore all of them, including our
    # `ask` rules.
    plugin, hooks = spec.session_dir / "hooks", confirmed_hooks(spec, repo_settings)
    options = {
        "tools": spec.allowed_tools,
        "allowedTools": [f"mcp__{SERVER_NAME}", *preallowed],
        # Load the user's settings, which may contain their login. Our `ask` rules take precedence over their `allow`
        # rules. Adding "project" would load the worktree's settings, and reload them after each edit.
        "settingSources": ["user"],
        "settings": settings,
        "plugins": [{"type": "local", "path": str(plugin)}] if hooks else [],
        "mcpServers": servers,
        "strictMcpConfig": True,
        "promptSuggestions": False,
    }
    files = {plugin / "hooks/hooks.json": json.dumps({"hooks": hooks})} if hooks else {}
    return ProgramSetup(env=env, files=files, meta={"claudeCode": {"options": options}}, mode="default")


def _with_absolute_paths(spec: SessionSpec, rules: list[str]) -> Iterator[str]:
    """Rewrite project-relative paths in permission rules as absolute paths.

    ``/path`` is relative to the project only in the project's own settings file, not in ours. ``//path`` is absolute.
    """
    root = re.sub(r"[][*?\\]", r"\\\g<0>", str(spec.directory.resolve()))
    for rule in rules:
        yield f"{found[1]}(/{root}{found[2]}" if (found := _PROJECT_RELATIVE_RULE.fullmatch(rule)) else rule


def _env_value(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _user_servers(state: Json, workspace: str) -> dict[str, Json]:
    """Return the user's global and per-project MCP servers. `claude mcp add` stores them per project by default."""
    return table(state, "mcpServers") | table(state, "projects", workspace, "mcpServers")


PRESET = Preset(
    program="claude-agent-acp",
    install="npm install -g @agentclientprotocol/claude-agent-acp@0.101",
    login="run `claude-agent-acp --cli auth login`",
    tools={"read": ("Read", "Glob", "Grep"), "browse": _BROWSE, "edit": _EDIT, "run": _RUN},
    setup=_setup,
    # The program offers a model called "default", but would send that word to the provider if it came from us.
    dialect=Dialect(saves_after_close=True, model_in_id="(?!default$)(.+)"),
    folders=(ConfigPath("CLAUDE_CONFIG_DIR", "~/.claude"),),
    files=(_STATE,),
    variables_in=ConfigPath("CLAUDE_CONFIG_DIR", "~/.claude", "settings.json"),
    hooks_in=(_SETTINGS,),
    user_servers_in=(_STATE, _user_servers),
    repository_servers_in=((".mcp.json", "mcpServers"),),
    resumes_elsewhere=True,
)
