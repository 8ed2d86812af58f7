"""Claude Code, through its ACP adapter, which passes a session's options on to the Agent SDK."""

import json
import re
from collections.abc import Iterator

from worksworn.adapters.agents.presets.hooks import confirmed_hooks, restrictions, server_rules
from worksworn.adapters.agents.presets.preset import SERVER, Place, Preset, Setup, Terms, table
from worksworn.ports import Json

_EDIT, _RUN, _BROWSE = ("Edit", "Write", "NotebookEdit"), ("Bash",), ("WebFetch", "WebSearch")
_STATE = Place("CLAUDE_CONFIG_DIR", "~", ".claude.json")
_SETTINGS = ".claude/settings.json"
_FROM_THE_ROOT = re.compile(r"\s*(Read|Glob|Grep|Edit|MultiEdit|Write|NotebookEdit|Cd)\((/(?!/).*)", re.S)


def _setup(terms: Terms) -> Setup:
    env = {
        "ENABLE_TOOL_SEARCH": "false",
        # Or a `cd` would outlast its command, and later questions would name the wrong directory.
        "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
        **({"ANTHROPIC_MODEL": terms.model} if terms.model else {}),
    }
    servers = terms.repository_servers("mcpServers", ".mcp.json")
    servers |= {name: terms.own_servers[name] for name in terms.server_names() if name in terms.own_servers}
    unasked = [tool for tool in terms.allowed if tool in _BROWSE or tool.startswith("mcp__")]
    theirs = terms.parsed(_SETTINGS)
    ask = [*_EDIT, *_RUN, *server_rules(terms, servers), *_rooted(terms, restrictions(theirs, "ask"))]
    deny = [*terms.denied_tools(*servers), *_rooted(terms, restrictions(theirs, "deny"))]
    settings = {
        "permissions": {"ask": ask, "deny": deny},
        "sandbox": {"autoAllowBashIfSandboxed": False},
        "env": {name: _variable(value) for name, value in table(theirs, "env").items() if name not in env},
    }
    # As a plugin, since one malformed hook makes it ignore all the settings around it, and so our `ask` too.
    plugin, hooks = terms.folder / "hooks", confirmed_hooks(terms, theirs)
    options = {
        "tools": terms.allowed,
        "allowedTools": [f"mcp__{SERVER}", *unasked],
        # The person's own settings may hold their login. Our `ask` outranks any `allow` in them.
        # With "project" it would load the worktree's files, and load them again after each edit.
        "settingSources": ["user"],
        "settings": settings,
        "plugins": [{"type": "local", "path": str(plugin)}] if hooks else [],
        "mcpServers": servers,
        "strictMcpConfig": True,
        "promptSuggestions": False,
    }
    files = {plugin / "hooks/hooks.json": json.dumps({"hooks": hooks})} if hooks else {}
    return Setup(env=env, files=files, meta={"claudeCode": {"options": options}}, mode="default")


def _rooted(terms: Terms, rules: list[str]) -> Iterator[str]:
    """In a project's settings, ``/path`` starts at the project. In ours it would not, and ``//path`` is absolute."""
    root = re.sub(r"[][*?\\]", r"\\\g<0>", str(terms.directory.resolve()))
    for rule in rules:
        yield f"{found[1]}(/{root}{found[2]}" if (found := _FROM_THE_ROOT.fullmatch(rule)) else rule


def _variable(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _own_servers(state: Json, workspace: str) -> dict[str, Json]:
    """`claude mcp add` stores a server for the current project, unless it is given another scope."""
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
