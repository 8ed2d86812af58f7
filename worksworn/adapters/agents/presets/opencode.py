"""OpenCode, which offers the model only the tools that its rules do not deny."""

from worksworn.adapters.agents.presets.preset import SERVER, Dialect, Place, Preset, Setup, Terms
from worksworn.ports import Json

_NOT_SIMPLY_ALLOWED: Json = {
    "read": {"*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"},
    "bash": "ask",
}
_FILES = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")


def _setup(terms: Terms) -> Setup:
    servers = terms.repository_servers("mcp", *_FILES)
    others = terms.server_names(*servers)
    # Not its plugins or agents, which can change the rules below.
    theirs = {key: value for path in _FILES for key, value in terms.parsed(path).items() if key in ("formatter", "lsp")}
    # The last rule that matches wins, and an agent's rules come after the person's general ones.
    # Given at the top level, ours would be shuffled in among theirs.
    permission = {
        "*": "deny",
        **{terms.servers.prefix_of(server) + "*": "ask" for server in others},
        **dict.fromkeys(terms.denied_tools(*others), "deny"),
        **{f"{SERVER}_{tool}": "allow" for tool in terms.ours},
        "external_directory": "ask",
        "doom_loop": "ask",
        **{tool: _NOT_SIMPLY_ALLOWED.get(tool, "allow") for tool in terms.allowed},
    }
    settings = {
        **theirs,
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
    # It adds these to the result when it reads a file below them.
    always_reads=("*/AGENTS.md", "*/CLAUDE.md"),
    lists_tools_at_start=True,
)
