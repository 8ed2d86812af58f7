"""The preset for Qwen Code. Its allowlist covers only its core tools, so the other tools are disabled by name."""

import json

from worksworn.adapters.agents.presets.hooks import confirmed_hooks, restrictions, server_rules
from worksworn.adapters.agents.presets.preset import SERVER, Dialect, Place, Preset, Setup, Terms

_EDIT, _RUN, _BROWSE = ("write_file", "edit", "notebook_edit"), ("run_shell_command",), ("web_fetch", "web_search")
_HOME = Place("QWEN_HOME", "~/.qwen")
_SETTINGS = ".qwen/settings.json"
_NON_CORE_TOOLS = (
    "agent",
    "ask_user_question",
    "create_sub_session",
    "enter_plan_mode",
    "enter_worktree",
    "exec",
    "exit_plan_mode",
    "exit_worktree",
    "get_goal",
    "list_agents",
    "propose_goal",
    "record_artifact",
    "report_findings",
    "send_message",
    "skill",
    "task_stop",
    "tool_call",
    "tool_search",
    "update_goal",
    "workflow",
)


def _setup(terms: Terms) -> Setup:
    ours = [f"mcp__{SERVER}__{tool}" for tool in terms.ours]
    repo_settings = terms.parsed(_SETTINGS)
    servers = terms.repository_servers("mcpServers", ".mcp.json", _SETTINGS)
    others = terms.server_names(*servers)
    preallowed = [tool for tool in terms.allowed if tool in _BROWSE or tool.startswith("mcp__")]
    settings = {
        "$version": 4,
        "tools": {
            "visible": [*terms.allowed, *ours],
            "disabled": [tool for tool in _NON_CORE_TOOLS if tool not in terms.allowed],
        },
        "permissions": {
            "ask": [*_EDIT, *_RUN, *server_rules(terms, others), *restrictions(repo_settings, "ask")],
            "deny": [*terms.denied_tools(*others), *restrictions(repo_settings, "deny")],
            "allow": [*ours, *preallowed],
        },
        "hooks": confirmed_hooks(terms, repo_settings),
        "context": {"fileName": _user_instruction_files(terms)},
        # Otherwise Qwen would list the worktree's skills, even in an untrusted folder.
        "skills": {
            "disabledLevels": ["project", *([] if "skill" in terms.allowed else ["user", "extension", "bundled"])]
        },
        "security": {"folderTrust": {"enabled": True}},
        "ui": {"enableFollowupSuggestions": False},
        "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False},
    }
    # Qwen loads a repository's settings if it trusts the session's directory, but connects to MCP servers if it trusts
    # the process's working directory. So it starts in the private folder, and trusts only that.
    trust = {str(terms.folder): "TRUST_FOLDER", str(terms.directory): "DO_NOT_TRUST"}
    settings_file, trust_file = terms.folder / "settings.json", terms.folder / "trust.json"
    # An empty list would allow every core tool.
    core = f"--core-tools={','.join([*terms.allowed, *ours])}"
    names = ",".join([SERVER, *others])
    arguments = ("--approval-mode=default", core, f"--allowed-mcp-server-names={names}")
    # Pass the servers in a separate file. In the settings file, the worktree's .mcp.json would override them.
    servers_file = terms.folder / "servers.json"
    server_configs = {name: {"cwd": str(terms.directory), **server, "trust": False} for name, server in servers.items()}
    return Setup(
        arguments=(
            *arguments,
            *([f"--mcp-config={servers_file}"] if servers else []),
            *([f"--model={terms.model}"] if terms.model else []),
        ),
        env={
            "QWEN_CODE_SYSTEM_DEFAULTS_PATH": str(settings_file),
            "QWEN_CODE_TRUSTED_FOLDERS_PATH": str(trust_file),
            "QWEN_CODE_LEGACY_MCP_BLOCKING": "1",
        },
        files={
            settings_file: json.dumps(settings),
            trust_file: json.dumps(trust),
            servers_file: json.dumps({"mcpServers": server_configs}),
        },
        starts_in=terms.folder,
    )


def _user_instruction_files(terms: Terms) -> list[str]:
    """Return instruction file names that resolve to the user's own files from any directory.

    Qwen also looks up these names in the worktree, even an untrusted one, so plain names would load the worktree's.
    """
    home = _HOME.locate(terms.environment).absolute()
    up = "../" * max(len(home.parts), len(terms.directory.resolve().parts))
    return [up + str(home / name).lstrip("/") for name in ("QWEN.md", "AGENTS.md")]


PRESET = Preset(
    program="qwen",
    arguments=("--acp",),
    install="npm install -g @qwen-code/qwen-code@0.24",
    login="run `qwen` and sign in with /auth",
    tools={"read": ("read_file", "glob", "grep_search"), "browse": _BROWSE, "edit": _EDIT, "run": _RUN},
    setup=_setup,
    dialect=Dialect(tokens_at=("usage", "totalTokens")),
    folders=(_HOME,),
    hooks_in=(_SETTINGS,),
    always_reads=(".qwen/rules/*", ".qwen/QWEN.local.md"),
    lists_tools_at_start=True,
)
