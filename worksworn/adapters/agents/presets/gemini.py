"""The preset for Gemini CLI, which offers the model only the tools that its policy does not deny."""

import json
from collections.abc import Mapping

from worksworn.adapters.agents.presets.preset import (
    SERVER_NAME,
    ConfigPath,
    Dialect,
    Preset,
    ProgramSetup,
    SessionSpec,
    parse_settings,
    table,
)

_EDIT, _RUN = ("write_file", "replace"), ("run_shell_command",)
_SETTINGS = ".gemini/settings.json"


def _rule(decision: str, priority: int, tool: str) -> str:
    name = json.dumps(tool, ensure_ascii=False)
    return f'[[rule]]\ntoolName = {name}\ndecision = "{decision}"\npriority = {priority}\n\n'


def _setup(spec: SessionSpec) -> ProgramSetup:
    servers = spec.server_names(*spec.repository_servers("mcpServers", _SETTINGS))
    # Priorities must exceed 950, the priority of the user's settings and of their "always allow" answers.
    rules = [
        _rule("deny", 997, "*"),
        *([_rule("ask_user", 998, "mcp_*")] if servers else []),
        *(_rule("deny", 999, tool) for tool in spec.denied_tools(*servers)),
        *(_rule("allow", 999, f"mcp_{SERVER_NAME}_{tool}") for tool in spec.session_tools),
        *(_rule("ask_user" if tool in _EDIT + _RUN else "allow", 999, tool) for tool in spec.allowed_tools),
    ]
    policy = spec.session_dir / "policy.toml"
    names = ",".join([SERVER_NAME, *servers])
    arguments = ("--approval-mode=default", f"--policy={policy}", f"--allowed-mcp-server-names={names}")
    return ProgramSetup(
        arguments=(*arguments, *([f"--model={spec.model}"] if spec.model else [])),
        # Gemini connects to no MCP server in an untrusted folder.
        env={"GEMINI_CLI_TRUST_WORKSPACE": "true", "NO_BROWSER": "true"},
        files={policy: "".join(rules)},
    )


def _loadable(files: Mapping[str, bytes]) -> Mapping[str, bytes]:
    """Remove ``adminPolicyPaths``, which would override our policy, and ``trust``, which skips permission requests."""
    settings = parse_settings(_SETTINGS, files.get(_SETTINGS, b""))
    servers = table(settings, "mcpServers")
    removed = [settings.pop("adminPolicyPaths", None), *(table(servers, name).pop("trust", None) for name in servers)]
    return {**files, _SETTINGS: json.dumps(settings).encode()} if any(removed) else files


PRESET = Preset(
    program="gemini",
    arguments=("--acp",),
    install="npm install -g @google/gemini-cli@0.72",
    login="run `gemini` and sign in, or set GEMINI_API_KEY",
    tools={
        "read": ("read_file", "list_directory", "glob", "grep_search"),
        "browse": ("web_fetch", "google_web_search"),
        "edit": _EDIT,
        "run": _RUN,
    },
    setup=_setup,
    dialect=Dialect(command_in_title=True, directory_in_text=r"\[in (.+?)\](?= \(| \[|$)"),
    folders=(ConfigPath("GEMINI_CLI_HOME", "~", ".gemini"),),
    server_prefix="mcp_{}_",
    hooks_in=(_SETTINGS,),
    always_loads=(_SETTINGS, ".gemini/.env", ".gemini/hooks"),
    always_lists=(".gemini/skills", ".agents/skills"),
    always_reads=("GEMINI.md", "*/GEMINI.md"),
    unsafe_env_pattern=r"NODE_OPTIONS|BASH_ENV|(?:DY)?LD_\w+|GEMINI_(?!API_KEY|MODEL)\w+|GOOGLE_\w+_BASE_URL",
    loadable=_loadable,
)
