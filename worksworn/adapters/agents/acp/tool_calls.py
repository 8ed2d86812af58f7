"""What is known of an agent's tool call. ACP sends it in parts, and any part may be left out."""

import re
import shlex
from collections.abc import Collection
from pathlib import Path

from acp.schema import (
    ContentToolCallContent,
    FileEditToolCallContent,
    TextContentBlock,
    ToolCallProgress,
    ToolCallStart,
    ToolCallUpdate,
)
from attrs import define

from worksworn.adapters.agents.presets.preset import SERVER, Dialect
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.ports import Json

Part = ToolCallStart | ToolCallProgress | ToolCallUpdate

_EDITS = ("edit", "delete", "move")
_OUR_TOOL = re.compile(rf"(?:mcp__?)?{SERVER}__?(\w+)")


@define
class Call:
    dialect: Dialect
    name: str | None = None
    kind: str | None = None
    title: str = ""
    command: str | None = None
    places: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    directory: str | None = None
    shown: bool = False
    allowed_command: str | None = None
    mcp: tuple[Json, Json] | None = None
    """The server and the tool, from an agent that marks its MCP calls. Codex gives them the kind of a command."""

    def add(self, part: Part) -> None:
        given = part.raw_input if isinstance(part.raw_input, dict) else {}
        # Later titles are often the model's own words, so only the first says which tool this is.
        self.name, self.kind = self.name or part.name or part.title, self.kind or part.kind
        self.title = part.title or self.title
        if (part.field_meta or {}).get("is_mcp_tool_call") and "server" in given:
            self.mcp = given["server"], given.get("tool")
        if command := _text(given.get("command")):
            self.command = " ".join(filter(None, (command, _text(given.get("args") or given.get("arguments")))))
        self.directory = _text(given.get("workdir") or given.get("cwd") or given.get("directory")) or self.directory
        if self.dialect.directory_in_text and (found := re.match(self.dialect.directory_in_text, content_text(part))):
            self.directory = found[1]
        self.places = tuple(place.path for place in part.locations or ()) or self.places
        diffs = [item for item in part.content or () if isinstance(item, FileEditToolCallContent)]
        self.edited = tuple(diff.path for diff in diffs) or self.edited

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.places + self.edited))

    @property
    def runs(self) -> bool:
        return (self.kind == "execute" and not self.mcp) or self.command is not None

    @property
    def edits(self) -> bool:
        return self.kind in _EDITS or bool(self.edited)

    def is_one_of(self, our_tools: Collection[str]) -> bool:
        if self.mcp:
            return self.mcp in [(SERVER, tool) for tool in our_tools]
        match = _OUR_TOOL.fullmatch(self.name or "")
        # A command or a file can have any name, one of ours too.
        plain = self.kind in (None, "other") and not self.command and not self.paths
        return plain and match is not None and match[1] in our_tools

    def heading(self) -> str:
        paths = [path for path in self.paths if path not in self.title]
        return self.command or " ".join([self.title, *paths]).strip() or "a tool call with no name"

    def question(self, workspace: Path) -> PermissionRequest:
        directory = str(workspace / (self.directory or ""))
        # A command's own directory is also given as a place that it touches.
        paths = tuple(path for path in self.paths if path != directory)
        # Other programs' titles may be the model's own words, which must not be judged in place of the command.
        command = self.command or (self.title if self.kind == "execute" and self.dialect.command_in_title else None)
        if command and (self.kind != "execute" or self.mcp):
            # Any tool may have an argument of that name. The gate would read FLUSHALL as a harmless program.
            return PermissionRequest(f"{self.title} {command}".strip(), None, paths, directory, edits=self.edits)
        return PermissionRequest(self.title or self.heading(), command or None, paths, directory, edits=self.edits)


def content_text(part: Part) -> str:
    blocks = [item.content for item in part.content or () if isinstance(item, ContentToolCallContent)]
    return "\n".join(block.text for block in blocks if isinstance(block, TextContentBlock))


def _text(value: Json) -> str | None:
    if isinstance(value, list):
        return shlex.join(map(str, value))
    return value if isinstance(value, str) else None
