"""The types that define a preset: facts about a program, and a pure function from a session to its settings."""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from attrs import field, frozen

from worksworn.ports import Json
from worksworn.validation import loose_settings

SERVER_NAME = "worksworn"
"""The name of worksworn's MCP server. Agents use it as a prefix for the names of that server's tools."""

Ability = Literal["read", "browse", "edit", "run", "note"]


@frozen
class ServerPolicy:
    """Which MCP servers, and which of their tools, a session may use."""

    prefix: str = "mcp__{}__"
    """The program's prefix for the tools of a server, with ``{}`` for the server's name."""
    named: tuple[str, ...] = ()
    """The role's ``mcp_servers``."""
    denied: tuple[str, ...] = ()
    """The role's ``extra_deny``."""
    includes_unnamed: bool = False
    """Whether the session also gets the repository's servers that its role does not name."""

    def prefix_of(self, server: str) -> str:
        return self.prefix.format(_normalize(server))

    def denies(self, tool: str) -> bool:
        """Return whether the tool is denied. An entry of ``denied`` is a tool name, a glob, or a server's prefix."""
        name, separator = _normalize(tool), self.prefix.partition("}")[2]
        return any(
            fnmatchcase(name, each) or name.startswith(each + separator) for each in map(_normalize, self.denied)
        )

    def denies_server(self, server: str) -> bool:
        return self.denies(self.prefix_of(server))

    def has(self, server: str) -> bool:
        return (self.includes_unnamed or server in self.named) and not self.denies_server(server)

    def denied_tools(self, server: str) -> list[str]:
        """Return the entries of ``denied`` that refer to this server's tools, as the user wrote them."""
        return [tool for tool in self.denied if _normalize(tool).startswith(self.prefix_of(server))]


def _normalize(name: str) -> str:
    return re.sub("[^A-Za-z0-9_*-]", "_", name)


@frozen
class SessionSpec:
    """The input of a preset's ``setup``: what one session may use, and where it runs."""

    allowed_tools: tuple[str, ...]
    """The program's built-in tools that the session may use."""
    session_tools: tuple[str, ...]
    """The tools that worksworn serves to the session."""
    model: str | None
    directory: Path
    """The session's working directory."""
    session_dir: Path
    """The session's private folder, where generated settings files go."""
    settings: Mapping[str, bytes] = field(factory=dict)
    """The contents of the repository's confirmed files that the program may load, by path."""
    hooks: bool = True
    """Whether to load the repository's hooks. False if they might run scripts other than the confirmed ones."""
    servers: ServerPolicy = ServerPolicy()
    user_servers: Mapping[str, Json] = field(factory=dict)
    """All MCP servers in the user's own settings. Set only for a preset with ``user_servers_in``."""
    environment: Mapping[str, str] = field(factory=dict)
    excluded_skills: tuple[str, ...] | None = None
    """For a preset with ``skill_folders``: the SKILL.md files to exclude, or None to list no skills at all."""

    def parse_settings(self, path: str) -> dict[str, Json]:
        return parse_settings(path, self.settings.get(path, b""))

    def repository_servers(self, key: str, *paths: str) -> dict[str, Json]:
        """Return the ``declared_servers`` that the session may use."""
        return {name: server for name, server in self.declared_servers(key, *paths).items() if self.servers.has(name)}

    def server_names(self, *others: str) -> list[str]:
        """Return the role's servers and ``others``, without those that the session may not use."""
        return list(filter(self.servers.has, dict.fromkeys((*self.servers.named, *others))))

    def denied_tools(self, *servers: str) -> list[str]:
        return [tool for server in servers for tool in self.servers.denied_tools(server)]

    def declared_servers(self, key: str, *paths: str) -> dict[str, Json]:
        """Return the servers under ``key`` in these files, except one that has the name of worksworn's own server."""
        servers = {name: server for path in paths for name, server in table(self.parse_settings(path), key).items()}
        return {name: server for name, server in servers.items() if name != SERVER_NAME and isinstance(server, dict)}


def parse_settings(path: str, content: bytes) -> dict[str, Json]:
    """Parse a settings file. An invalid file counts as empty; the user was told so when they confirmed it."""
    try:
        return loose_settings(path, content)
    except ValueError:
        return {}


def table(value: Json, *keys: str) -> dict[str, Json]:
    """Return the nested dict under these keys, or an empty dict if it is missing or has another type."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


@frozen(kw_only=True)
class ProgramSetup:
    """The arguments, variables, files and ACP options with which a program starts one session."""

    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = field(factory=dict)
    json_env: Mapping[str, Json] = field(factory=dict)
    """Environment variables that hold JSON. Each is merged into the user's value, which may configure a provider."""
    files: Mapping[Path, str] = field(factory=dict)
    """Files to write before the program starts."""
    cwd: Path | None = None
    """The process's working directory, if it must differ from the session's."""
    meta: Mapping[str, Json] = field(factory=dict)
    """The ``_meta`` of the ACP request that opens or resumes the session."""
    mode: str | None = None
    """The ACP session mode to select."""
    model: str | None = None
    """A model to select through ACP once the session is open."""
    opening_command: str | None = None
    """A slash command to send before the prompt."""


@frozen(kw_only=True)
class Dialect:
    """Program-specific ways of reporting what ACP does not standardize.

    A tuple is a key path in an update's ``_meta``.
    """

    command_in_title: bool = False
    """Whether the title of a shell call is its exact command."""
    asks_twice: bool = False
    """Whether a command that names an outside path causes two permission requests: for the path, then the command."""
    saves_after_close: bool = False
    """Whether the session has a process of its own, which stores it only after the request to close it is answered."""
    directory_in_text: str | None = None
    """A regular expression that extracts a command's working directory from the text of its tool call."""
    tokens_at: tuple[str, ...] = ()
    """The path of a token count."""
    failure_at: tuple[str, ...] = ()
    """A path followed by the value that marks the turn as failed. The turn's last message is then the error."""
    model_in_id: str = "(.+)"
    """A regular expression that extracts, from a model's ACP id, the name that the preset can pass to the program."""


@frozen
class ConfigPath:
    """A program's file or folder, whose location an environment variable can override.

    It is ``name`` inside the folder that ``variable`` names, or inside ``default`` if the variable is unset.
    """

    variable: str
    default: str
    name: str = ""

    def locate(self, environment: Mapping[str, str]) -> Path:
        path = Path(environment.get(self.variable) or self.default, self.name)
        return Path(environment.get("HOME") or Path.home(), *path.parts[1:]) if path.parts[:1] == ("~",) else path


@frozen(kw_only=True)
class Preset:
    """How to install, start and restrict one agent program."""

    program: str
    arguments: tuple[str, ...] = ()
    install: str
    """The shell command that installs the program."""
    login: str
    """Instructions for logging in, for use in error messages."""
    tools: Mapping[Ability, tuple[str, ...]]
    """The program's built-in tools, grouped by what they let a session do."""
    setup: Callable[[SessionSpec], ProgramSetup]
    dialect: Dialect = Dialect()
    folders: tuple[ConfigPath, ...]
    """The folders that hold the program's login and state. They stay writable in the sandbox."""
    files: tuple[ConfigPath, ...] = ()
    """Single files that stay writable for the same reason."""
    variables_in: ConfigPath | None = None
    """The user's settings file whose ``env`` table may make the program log in through a cloud provider."""
    server_prefix: str = "mcp__{}__"
    hooks_in: tuple[str, ...] = ()
    """The repository files that declare the program's hooks."""
    always_loads: tuple[str, ...] = ()
    """Repository settings that the program always loads, with no option to ignore them."""
    always_lists: tuple[str, ...] = ()
    """Repository skill folders whose descriptions the program always shows to the model."""
    always_reads: tuple[str, ...] = ()
    """Glob patterns for the instruction files that the program always reads."""
    unsafe_env_pattern: str | None = None
    """If the program always loads the worktree's ``.env``: a regular expression for variables that it must not set."""
    loadable: Callable[[Mapping[str, bytes]], Mapping[str, bytes]] = dict
    """Returns the confirmed files without any setting that would let a call bypass the gate."""
    user_servers_in: tuple[ConfigPath, Callable[[Json, str], Mapping[str, Json]]] | None = None
    """The file with the user's own MCP servers, and a function that extracts those of a workspace from its content."""
    repository_servers_in: tuple[tuple[str, str], ...] = ()
    """The files and keys that declare a repository's MCP servers. Used together with ``user_servers_in``."""
    skill_folders: tuple[str, ...] = ()
    """If the program discovers the user's skills itself: the repository folders in which it would also find skills."""
    resumes_elsewhere: bool = False
    """Whether the program can continue a conversation in another folder than the one where it began."""
    lists_tools_at_start: bool = False
    """Whether the program lists MCP tools at startup.

    If so, a session that cannot reach worksworn's tools is refused before a turn is paid for.
    """
