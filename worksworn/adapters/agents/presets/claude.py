"""The preset for Claude Code. It runs through its ACP adapter, which forwards session options to the Agent SDK."""

import json
import re
from collections.abc import Iterator

from worksworn.adapters.agents.presets.hooks import confirmed_hooks, restrictions, server_rules
from worksworn.adapters.agents.presets.preset import SERVER, Place, Preset, Setup, Terms, table
from worksworn.ports import Json

_EDIT, _RUN, _BROWSE = ("Edit", "Write", "NotebookEdit"), ("Bash",), ("WebFetch", "WebSearch")
_STATE = Place("CLAUDE_CONFIG_DIR", "~", ".claude.json")
_SETTINGS = ".claude/settings.json"
_PROJECT_RELATIVE_RULE = re.compile(r"\s*(Read|Glob|Grep|Edit|MultiEdit|Write|NotebookEdit|Cd)\((/(?!/).*)", re.S)


def _setup(terms: Terms) -> Setup:
    env = {
        "ENABLE_TOOL_SEARCH": "false",
        # Otherwise a `cd` would persist after its command, and later permission requests would name the wrong
        # directory.
        "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
        **({"ANTHROPIC_MODEL": terms.model} if terms.model else {}),
    }
    servers = terms.repository_servers("mcpServers", ".mcp.json")
    servers |= {name: terms.own_servers[name] for name in terms.server_names() if name in terms.own_servers}
    preallowed = [tool for tool in terms.allowed if tool in _BROWSE or tool.startswith("mcp__")]
    repo_settings = terms.parsed(_SETTINGS)
    ask = [
        *_EDIT,
        *_RUN,
        *server_rules(terms, servers),
        *_with_absolute_paths(terms, restrictions(repo_settings, "ask")),
    ]
    deny = [*terms.denied_tools(*servers), *_with_absolute_paths(terms, restrictions(repo_settings, "deny"))]
    settings = {
        "permissions": {"ask": ask, "deny": deny},
        "sandbox": {"autoAllowBashIfSandboxed": False},
        "env": {name: _env_value(value) for name, value in table(repo_settings, "env").items() if name not in env},
    }
    # Pass hooks as a plugin. One malformed hook in the settings makes Claude Code ignore all of them, including our
    # `ask` rules.
    plugin, hooks = terms.folder / "hooks", confirmed_hooks(terms, repo_settings)
    options = {
        "tools": terms.allowed,
        "allowedTools": [f"mcp__{SERVER}", *preallowed],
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
    return Setup(env=env, files=files, meta={"claudeCode": {"options": options}}, mode="default")


def _with_absolute_paths(terms: Terms, rules: list[str]) -> Iterator[str]:
    """Rewrite project-relative paths in permission rules as absolute paths.

    ``/path`` is relative to the project only in the project's own settings file, not in ours. ``//path`` is absolute.
    """
    root = re.sub(r"[][*?\\]", r"\\\g<0>", str(terms.directory.resolve()))
    for rule in rules:
        yield f"{found[1]}(/{root}{found[2]}" if (found := _PROJECT_RELATIVE_RULE.fullmatch(rule)) else rule


def _env_value(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _own_servers(state: Json, workspace: str) -> dict[str, Json]:
    """Return the user's global and per-project MCP servers. `claude mcp add` stores them per project by default."""
    return table(state, "mcpServers") | table(state, "projects", workspace, "mcpServers")


PRESET = Preset(
    program="claude-agent-acp",
    install="npm install -g @agentclientprotocol/claude-agent-acp@0.101",
    login="run `claude-agent-acp --cli auth login`",
    tools={"read": ("Read", "Glob", "Grep"), "browse": _BROWSE, "edit": _EDIT, "run": _RUN},
    setup=_setup,
    folders=(Place("CLAUDE_CONFIG_DIR", "~/.claude"),),
    files=(_STATE,),
    hooks_in=(_SETTINGS,),
    finds_servers=(_STATE, _own_servers),
    servers_in=((".mcp.json", "mcpServers"),),
)
