"""Serves one conversation's tools over MCP on standard input and output.

A refusal is returned as a tool error with its code and message, so that the model can correct its call.
"""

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
    """Standard input, read without a thread. The SDK's reader cannot be cancelled while it waits for a line."""

    def __init__(self) -> None:
        super().__init__(sys.stdin)
        self._lines = lines_from(sys.stdin.fileno())

    async def readline(self) -> str:
        line = await anext(self._lines, None)
        return "" if line is None else f"{line}\n"


async def serve_stdio(conversation: ww.Conversation) -> None:
    """Serve until the client disconnects. Anything else that is printed meanwhile goes to standard error."""
    server = _server(conversation)
    try:
        async with stdio_server(stdin=_StandardInput()) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    except* ConnectionError:
        logging.getLogger("worksworn").debug("The MCP client disconnected before it got its response.")


def _server(conversation: ww.Conversation) -> Server[object]:
    async def list_tools(_context: object, _page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_to_mcp_tool(tool) for tool in conversation.tools.values()])

    async def call_tool(_context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await _call(conversation, call.name, call.arguments or {})
        except ww.WorkswornError as error:
            message = f"{error.code}: {error.message}".encode(errors="backslashreplace").decode()
            return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
        # File names can contain bytes that are not valid UTF-8, which the protocol cannot carry.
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
        available = ", ".join(conversation.tools)
        raise ww.Refused("unknown_tool", f"There is no tool named {name[:100]!r}. The tools are: {available}.")
    try:
        return await conversation.tools[name].call(arguments)
    except ww.WorkswornError:
        raise
    except Exception as error:
        logging.getLogger("worksworn").exception("The tool %s failed.", name)
        raise ww.Fault("tool_failed", f"The tool {name} failed with an internal error: {error!r}.") from error
