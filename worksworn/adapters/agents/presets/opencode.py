"""The preset for OpenCode, which offers the model only the tools that its permission rules do not deny."""

from worksworn.adapters.agents.presets.preset import SERVER, Dialect, Place, Preset, Setup, Terms
from worksworn.ports import Json

_SPECIAL_RULES: Json = {
    "read": {"*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"},
    "bash": "ask",
}
_FILES = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")


def _setup(terms: Terms) -> Setup:
    servers = terms.repository_servers("mcp", *_FILES)
    others = terms.server_names(*servers)
    # Take only these keys from the repository. Its plugins and agents could change the rules below.
    repo_settings = {
        key: value for path in _FILES for key, value in terms.parsed(path).items() if key in ("formatter", "lsp")
    }
    # The last matching rule wins, and an agent's rules come after the user's top-level rules. So ours are set on an
    # agent: at the top level they would be interleaved with the user's.
    permission = {
        "*": "deny",
        **{terms.servers.prefix_of(server) + "*": "ask" for server in others},
        **dict.fromkeys(terms.denied_tools(*others), "deny"),
        **{f"{SERVER}_{tool}": "allow" for tool in terms.ours},
        "external_directory": "ask",
        "doom_loop": "ask",
        **{tool: _SPECIAL_RULES.get(tool, "allow") for tool in terms.allowed},
    }
    settings = {
        **repo_settings,
        "mcp": servers,
        "default_agent": SERVER,
        "agent": {SERVER: {"mode": "primary", "permission": permission}},
        "experimental": {"continue_loop_on_deny": True},
    }
    return Setup(
        env={"OPENCODE_DISABLE_PROJECT_CONFIG": "1"}, json_env={"OPENCODE_CONFIG_CONTENT": settings}, model=terms.model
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
        Place("XDG_DATA_HOME", "~/.local/share", "opencode"),
        Place("XDG_STATE_HOME", "~/.local/state", "opencode"),
        Place("XDG_CACHE_HOME", "~/.cache", "opencode"),
        Place("XDG_CONFIG_HOME", "~/.config", "opencode"),
    ),
    server_prefix="{}_",
    # OpenCode appends these files to the result whenever it reads a file in or below their folder.
    always_reads=("*/AGENTS.md", "*/CLAUDE.md"),
    lists_tools_at_start=True,
)
