"""The shape of a preset: facts about a program, and one pure function from a session's terms to its settings."""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from attrs import field, frozen

from worksworn.ports import Json
from worksworn.validation import loose_settings

SERVER = "worksworn"
"""The name of our MCP server, which agents put in front of the names of its tools."""

Ability = Literal["read", "browse", "edit", "run", "note"]


@frozen
class Servers:
    """Which MCP servers, and which of their tools, a session may have."""

    prefix: str = "mcp__{}__"
    """How the program starts the name of a server's tool."""
    named: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
    unnamed_too: bool = False
    """Whether it also gets those of the repository that its role does not name."""

    def prefix_of(self, server: str) -> str:
        return self.prefix.format(_plain(server))

    def denies(self, tool: str) -> bool:
        """A denial is a tool's name or a pattern, or the server's part of that name."""
        name, separator = _plain(tool), self.prefix.partition("}")[2]
        return any(fnmatchcase(name, each) or name.startswith(each + separator) for each in map(_plain, self.denied))

    def denies_server(self, server: str) -> bool:
        return self.denies(self.prefix_of(server))

    def has(self, server: str) -> bool:
        return (self.unnamed_too or server in self.named) and not self.denies_server(server)

    def denied_tools(self, server: str) -> list[str]:
        """Return the denials of this server's tools, as the user wrote them."""
        return [tool for tool in self.denied if _plain(tool).startswith(self.prefix_of(server))]


def _plain(name: str) -> str:
    return re.sub("[^A-Za-z0-9_*-]", "_", name)


@frozen
class Terms:
    """``allowed`` is all of the program's own tools that the session may have, and ``ours`` is the rest."""

    allowed: tuple[str, ...]
    ours: tuple[str, ...]
    model: str | None
    directory: Path
    folder: Path
    """The session's private folder."""
    settings: Mapping[str, bytes] = field(factory=dict)
    """The repository's confirmed files that the program may load."""
    hooks: bool = True
    """False if the repository's hooks would not run the scripts that were confirmed."""
    servers: Servers = Servers()
    own_servers: Mapping[str, Json] = field(factory=dict)
    """All of the user's own MCP servers, from a preset that ``finds_servers``."""
    environment: Mapping[str, str] = field(factory=dict)
    lists_skills_except: tuple[str, ...] | None = None
    """For a preset that ``finds_skills``: the SKILL.md files that it must leave out, or None if it is to list none."""

    def parsed(self, path: str) -> dict[str, Json]:
        return parsed(path, self.settings.get(path, b""))

    def repository_servers(self, key: str, *paths: str) -> dict[str, Json]:
        """Return those of the ``declared_servers`` that the session has."""
        return {name: server for name, server in self.declared_servers(key, *paths).items() if self.servers.has(name)}

    def server_names(self, *others: str) -> list[str]:
        """Return the role's servers and these, except any that is denied."""
        return list(filter(self.servers.has, dict.fromkeys((*self.servers.named, *others))))

    def denied_tools(self, *servers: str) -> list[str]:
        return [tool for server in servers for tool in self.servers.denied_tools(server)]

    def declared_servers(self, key: str, *paths: str) -> dict[str, Json]:
        """Return the servers under ``key`` in these files, except one that would take the place of ours."""
        servers = {name: server for path in paths for name, server in table(self.parsed(path), key).items()}
        return {name: server for name, server in servers.items() if name != SERVER and isinstance(server, dict)}


def parsed(path: str, content: bytes) -> dict[str, Json]:
    """Read a settings file. One that cannot be read is empty, as the user was told when confirming it."""
    try:
        return loose_settings(path, content)
    except ValueError:
        return {}


def table(value: Json, *keys: str) -> dict[str, Json]:
    """Return the table under these keys, or an empty one if anything else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


@frozen(kw_only=True)
class Setup:
    """How to start a program for one session."""

    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = field(factory=dict)
    json_env: Mapping[str, Json] = field(factory=dict)
    """Variables that hold JSON. Ours is laid over the person's, who may keep their provider there."""
    files: Mapping[Path, str] = field(factory=dict)
    starts_in: Path | None = None
    meta: Mapping[str, Json] = field(factory=dict)
    """The ``_meta`` of ACP's ``session/new``."""
    mode: str | None = None
    model: str | None = None
    """A model that is still to be chosen through ACP."""
    opening: str | None = None
    """A slash command to send before the prompt."""


@frozen(kw_only=True)
class Dialect:
    """Where a program puts what ACP has no place for. A tuple is a path into the ``_meta`` of its updates."""

    command_in_title: bool = False
    asks_twice: bool = False
    """About a command that names a path outside the folder: once for the path, and once for the command."""
    directory_in_text: str | None = None
    """A pattern that finds a command's directory in the text of its call."""
    tokens_at: tuple[str, ...] = ()
    failure_at: tuple[str, ...] = ()
    """Ends with the value which says that the turn failed, and that its last message is the error."""


@frozen
class Place:
    """``name`` in the folder that ``variable`` names, or else in ``usual``."""

    variable: str
    usual: str
    name: str = ""

    def locate(self, environment: Mapping[str, str]) -> Path:
        path = Path(environment.get(self.variable) or self.usual, self.name)
        return Path(environment.get("HOME") or Path.home(), *path.parts[1:]) if path.parts[:1] == ("~",) else path


@frozen(kw_only=True)
class Preset:
    program: str
    arguments: tuple[str, ...] = ()
    install: str
    login: str
    tools: Mapping[Ability, tuple[str, ...]]
    setup: Callable[[Terms], Setup]
    dialect: Dialect = Dialect()
    folders: tuple[Place, ...]
    """Where it keeps its login and its state, which stay writable in the sandbox."""
    files: tuple[Place, ...] = ()
    server_prefix: str = "mcp__{}__"
    hooks_in: tuple[str, ...] = ()
    """The files in a repository that declare its hooks."""
    always_obeys: tuple[str, ...] = ()
    """Settings in a repository that it cannot be told to ignore."""
    always_lists: tuple[str, ...] = ()
    """Folders of skills whose descriptions it cannot be told to ignore."""
    always_reads: tuple[str, ...] = ()
    """Patterns for the instruction files that it cannot be told to ignore."""
    steered_by: str | None = None
    """If it always loads the worktree's ``.env``, a pattern for the variables that must not come from there."""
    loadable: Callable[[Mapping[str, bytes]], Mapping[str, bytes]] = dict
    """Takes out of the confirmed files whatever would get a call past the gate."""
    finds_servers: tuple[Place, Callable[[Json, str], Mapping[str, Json]]] | None = None
    """The file that has the user's own MCP servers, and how to get those for a workspace from it."""
    servers_in: tuple[tuple[str, str], ...] = ()
    """With ``finds_servers``, the file and the key that have a repository's."""
    finds_skills: tuple[str, ...] = ()
    """If it lists the user's skills by itself, the folders in a repository whose skills it would list too."""
    lists_tools_at_start: bool = False
    """If so, a session that lacks our tools is refused before a turn is paid for."""
