"""The preset for OpenCode, which offers the model only the tools that its permission rules do not deny."""

from worksworn.adapters.agents.presets.preset import SERVER_NAME, ConfigPath, Dialect, Preset, ProgramSetup, SessionSpec
from worksworn.ports import Json

_SPECIAL_RULES: Json = {
    "read": {"*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"},
    "bash": "ask",
}
_FILES = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")


def _setup(spec: SessionSpec) -> ProgramSetup:
    servers = spec.repository_servers("mcp", *_FILES)
    others = spec.server_names(*servers)
    # Take only these keys from the repository. Its plugins and agents could change the rules below.
    repo_settings = {
        key: value for path in _FILES for key, value in spec.parse_settings(path).items() if key in ("formatter", "lsp")
    }
    # The last matching rule wins, and an agent's rules come after the user's top-level rules. So ours are set on an
    # agent: at the top level they would be interleaved with the user's.
    permission = {
        "*": "deny",
        **{spec.servers.prefix_of(server) + "*": "ask" for server in others},
        **dict.fromkeys(spec.denied_tools(*others), "deny"),
        **{f"{SERVER_NAME}_{tool}": "allow" for tool in spec.session_tools},
        "external_directory": "ask",
        "doom_loop": "ask",
        **{tool: _SPECIAL_RULES.get(tool, "allow") for tool in spec.allowed_tools},
    }
    settings = {
        **repo_settings,
        "mcp": servers,
        "default_agent": SERVER_NAME,
        "agent": {SERVER_NAME: {"mode": "primary", "permission": permission}},
        "experimental": {"continue_loop_on_deny": True},
    }
    return ProgramSetup(
        env={"OPENCODE_DISABLE_PROJECT_CONFIG": "1"}, json_env={"OPENCODE_CONFIG_CONTENT": settings}, model=spec.model
    )


PRESET = Preset(
    program="opencode",
    arguments=("acp",),
    install="npm install -g opencode-ai@1",
    login="run `opencode auth login`",
    tools={
        "read": ("read", "glob", "grep"),
        "browse": ("webfetch", "websearch"),
        # The rule `edit` also covers `write` and `apply_patch`.
        "edit": ("edit",),
        "run": ("bash",),
        "note": ("todowrite",),
    },
    setup=_setup,
    dialect=Dialect(asks_twice=True),
    folders=(
        ConfigPath("XDG_DATA_HOME", "~/.local/share", "opencode"),
        ConfigPath("XDG_STATE_HOME", "~/.local/state", "opencode"),
        ConfigPath("XDG_CACHE_HOME", "~/.cache", "opencode"),
        ConfigPath("XDG_CONFIG_HOME", "~/.config", "opencode"),
    ),
    server_prefix="{}_",
    # OpenCode appends these files to the result whenever it reads a file in or below their folder.
    always_reads=("*/AGENTS.md", "*/CLAUDE.md"),
    lists_tools_at_start=True,
)
