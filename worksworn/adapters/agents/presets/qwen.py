"""The preset for Qwen Code. Its allowlist covers only its core tools, so the other tools are disabled by name."""

import json

from worksworn.adapters.agents.presets.hooks_and_rules import confirmed_hooks, restrictions, server_rules
from worksworn.adapters.agents.presets.preset import SERVER_NAME, ConfigPath, Dialect, Preset, ProgramSetup, SessionSpec

_EDIT, _RUN, _BROWSE = ("write_file", "edit", "notebook_edit"), ("run_shell_command",), ("web_fetch", "web_search")
_HOME = ConfigPath("QWEN_HOME", "~/.qwen")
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


def _setup(spec: SessionSpec) -> ProgramSetup:
    ours = [f"mcp__{SERVER_NAME}__{tool}" for tool in spec.session_tools]
    repo_settings = spec.parse_settings(_SETTINGS)
    servers = spec.repository_servers("mcpServers", ".mcp.json", _SETTINGS)
    others = spec.server_names(*servers)
    preallowed = [tool for tool in spec.allowed_tools if tool in _BROWSE or tool.startswith("mcp__")]
    settings = {
        "$version": 4,
        "tools": {
            "visible": [*spec.allowed_tools, *ours],
            "disabled": [tool for tool in _NON_CORE_TOOLS if tool not in spec.allowed_tools],
        },
        "permissions": {
            "ask": [*_EDIT, *_RUN, *server_rules(spec, others), *restrictions(repo_settings, "ask")],
            "deny": [*spec.denied_tools(*others), *restrictions(repo_settings, "deny")],
            "allow": [*ours, *preallowed],
        },
        "hooks": confirmed_hooks(spec, repo_settings),
        "context": {"fileName": _user_instruction_files(spec)},
        # Otherwise Qwen would list the worktree's skills, even in an untrusted folder.
        "skills": {
            "disabledLevels": ["project", *([] if "skill" in spec.allowed_tools else ["user", "extension", "bundled"])]
        },
        "security": {"folderTrust": {"enabled": True}},
        "ui": {"enableFollowupSuggestions": False},
        "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False},
    }
    # Qwen loads a repository's settings if it trusts the session's directory, but connects to MCP servers if it trusts
    # the process's working directory. So it starts in the private folder, and trusts only that.
    trust = {str(spec.session_dir): "TRUST_FOLDER", str(spec.directory): "DO_NOT_TRUST"}
    settings_file, trust_file = spec.session_dir / "settings.json", spec.session_dir / "trust.json"
    # An empty list would allow every core tool.
    core = f"--core-tools={','.join([*spec.allowed_tools, *ours])}"
    names = ",".join([SERVER_NAME, *others])
    arguments = ("--approval-mode=default", core, f"--allowed-mcp-server-names={names}")
    # Pass the servers in a separate file. In the settings file, the worktree's .mcp.json would override them.
    servers_file = spec.session_dir / "servers.json"
    server_configs = {name: {"cwd": str(spec.directory), **server, "trust": False} for name, server in servers.items()}
    return ProgramSetup(
        arguments=(
            *arguments,
            *([f"--mcp-config={servers_file}"] if servers else []),
            *([f"--model={spec.model}"] if spec.model else []),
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
        cwd=spec.session_dir,
    )


def _user_instruction_files(spec: SessionSpec) -> list[str]:
    """Return instruction file names that resolve to the user's own files from any directory.

    Qwen also looks up these names in the worktree, even an untrusted one, so plain names would load the worktree's.
    """
    home = _HOME.locate(spec.environment).absolute()
    up = "../" * max(len(home.parts), len(spec.directory.resolve().parts))
    return [up + str(home / name).lstrip("/") for name in ("QWEN.md", "AGENTS.md")]


PRESET = Preset(
    program="qwen",
    arguments=("--acp",),
    install="npm install -g @qwen-code/qwen-code@0.24",
    login="run `qwen` and sign in with /auth",
    tools={"read": ("read_file", "glob", "grep_search"), "browse": _BROWSE, "edit": _EDIT, "run": _RUN},
    setup=_setup,
    # A model's id is such as "$runtime|openai|NAME(openai)", but --model takes only the name.
    dialect=Dialect(tokens_at=("usage", "totalTokens"), model_in_id=r"(?:\$runtime\|[^|]*\|)?(.+)\([^()]+\)"),
    folders=(_HOME,),
    hooks_in=(_SETTINGS,),
    always_reads=(".qwen/rules/*", ".qwen/QWEN.local.md"),
    lists_tools_at_start=True,
)
