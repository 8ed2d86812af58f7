"""Serves one conversation's tools over MCP on stdio. A refusal reaches the model with what to mend."""

import json
import logging
import sys
from importlib.metadata import version

from anyio import AsyncFile
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

import worksworn as ww
from worksworn.interfaces.stdin_lines import lines_from
from worksworn.ports import Json, Tool


class _StandardInput(AsyncFile[str]):
    """Reads with no thread. The SDK's own reader cannot be cancelled while it waits for a line."""

    def __init__(self) -> None:
        super().__init__(sys.stdin)
        self._lines = lines_from(sys.stdin.fileno())

    async def readline(self) -> str:
        line = await anext(self._lines, None)
        return "" if line is None else f"{line}\n"


async def serve_stdio(conversation: ww.Conversation) -> None:
    """Until the host hangs up. Meanwhile, whatever else is printed goes to standard error."""
    server = _server(conversation)
    try:
        async with stdio_server(stdin=_StandardInput()) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    except* ConnectionError:
        logging.getLogger("worksworn").debug("the host left before its answer")


def _server(conversation: ww.Conversation) -> Server[object]:
    async def list_tools(_context: object, _page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_to_mcp_tool(tool) for tool in conversation.tools.values()])

    async def call_tool(_context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await _call(conversation, call.name, call.arguments or {})
        except ww.WorkswornError as error:
            message = f"{error.code}: {error.message}".encode(errors="backslashreplace").decode()
            return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
        # A file's name can hold bytes that are not UTF-8, which the protocol cannot carry.
        text = json.dumps(result, ensure_ascii=False).encode(errors="replace").decode()
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=json.loads(text))

    return Server(
        "worksworn",
        version=version("worksworn"),
        instructions=conversation.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _to_mcp_tool(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=dict(tool.schema),
        output_schema=dict(tool.result_schema) if tool.result_schema else None,
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
    )


async def _call(conversation: ww.Conversation, name: str, arguments: Json) -> Json:
    if name not in conversation.tools:
        raise ww.Refused("unknown_tool", f"there is no tool {name[:100]!r}; there are: {', '.join(conversation.tools)}")
    try:
        return await conversation.tools[name].call(arguments)
    except ww.WorkswornError:
        raise
    except Exception as error:
        logging.getLogger("worksworn").exception("the tool %s failed", name)
        raise ww.Fault("tool_failed", f"{name} failed inside worksworn: {error!r}") from error
