"""Assembles an agent's tool call from ACP messages. A call arrives in several messages, and every field is optional."""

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

from worksworn.adapters.agents.presets.preset import SERVER_NAME, Dialect
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.ports import Json

ToolCallMessage = ToolCallStart | ToolCallProgress | ToolCallUpdate

_EDIT_KINDS = ("edit", "delete", "move")
_OUR_TOOL = re.compile(rf"(?:mcp__?)?{SERVER_NAME}__?(\w+)")


@define
class ToolCallState:
    """Everything that is known so far about one tool call."""

    dialect: Dialect
    name: str | None = None
    kind: str | None = None
    title: str = ""
    command: str | None = None
    locations: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    directory: str | None = None
    shown: bool = False
    """Whether the call has been written to the transcript."""
    allowed_command: str | None = None
    """The command that was just allowed, kept for a program that asks twice. See ``Dialect.asks_twice``."""
    mcp: tuple[Json, Json] | None = None
    """The server and tool names, if the agent marks its MCP calls.

    Codex reports MCP calls with the kind ``execute``.
    """

    def add(self, message: ToolCallMessage) -> None:
        """Merge the fields of another message about this call."""
        raw_input = message.raw_input if isinstance(message.raw_input, dict) else {}
        # Later titles are often written by the model, so only the first title identifies the tool.
        self.name, self.kind = self.name or message.name or message.title, self.kind or message.kind
        self.title = message.title or self.title
        if (message.field_meta or {}).get("is_mcp_tool_call") and "server" in raw_input:
            self.mcp = raw_input["server"], raw_input.get("tool")
        if command := _text(raw_input.get("command")):
            self.command = " ".join(filter(None, (command, _text(raw_input.get("args") or raw_input.get("arguments")))))
        self.directory = (
            _text(raw_input.get("workdir") or raw_input.get("cwd") or raw_input.get("directory")) or self.directory
        )
        if self.dialect.directory_in_text and (
            found := re.match(self.dialect.directory_in_text, content_text(message))
        ):
            self.directory = found[1]
        self.locations = tuple(place.path for place in message.locations or ()) or self.locations
        diffs = [item for item in message.content or () if isinstance(item, FileEditToolCallContent)]
        self.edited = tuple(diff.path for diff in diffs) or self.edited

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.locations + self.edited))

    @property
    def runs(self) -> bool:
        return (self.kind == "execute" and not self.mcp) or self.command is not None

    @property
    def edits(self) -> bool:
        return self.kind in _EDIT_KINDS or bool(self.edited)

    def is_session_tool(self, our_tools: Collection[str]) -> bool:
        """Return whether this is a call of one of these tools on worksworn's MCP server."""
        if self.mcp:
            return self.mcp in [(SERVER_NAME, tool) for tool in our_tools]
        match = _OUR_TOOL.fullmatch(self.name or "")
        # The name alone proves nothing: a command or a file can have the same name as one of our tools.
        plain = self.kind in (None, "other") and not self.command and not self.paths
        return plain and match is not None and match[1] in our_tools

    def heading(self) -> str:
        """Return a one-line description for the transcript."""
        paths = [path for path in self.paths if path not in self.title]
        return self.command or " ".join([self.title, *paths]).strip() or "a tool call with no name"

    def permission_request(self, workspace: Path) -> PermissionRequest:
        """Return the permission request for this call."""
        directory = str(workspace / (self.directory or ""))
        # Agents also list a command's working directory among the paths that it touches.
        paths = tuple(path for path in self.paths if path != directory)
        # Use the title as the command only if the dialect guarantees it. Otherwise the model may have written the
        # title, and the gate would evaluate the wrong text.
        command = self.command or (self.title if self.kind == "execute" and self.dialect.command_in_title else None)
        if command and (self.kind != "execute" or self.mcp):
            # This is not a shell call, only a tool with an argument named `command`. Do not pass it to the gate as a
            # shell command: the gate would treat Redis's FLUSHALL as a harmless program.
            return PermissionRequest(f"{self.title} {command}".strip(), None, paths, directory, edits=self.edits)
        return PermissionRequest(self.title or self.heading(), command or None, paths, directory, edits=self.edits)


def content_text(message: ToolCallMessage) -> str:
    blocks = [item.content for item in message.content or () if isinstance(item, ContentToolCallContent)]
    return "\n".join(block.text for block in blocks if isinstance(block, TextContentBlock))


def _text(value: Json) -> str | None:
    if isinstance(value, list):
        return shlex.join(map(str, value))
    return value if isinstance(value, str) else None
