"""Handles one MCP request for a session's tools.

A refusal is returned to the model as an error result with its text.
"""

import json

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from worksworn.adapters.agents.presets.preset import SERVER_NAME
from worksworn.adapters.agents.tools.toolbox import Toolbox
from worksworn.domain import limits
from worksworn.domain.errors import WorkswornError


async def serve_mcp(toolbox: Toolbox, scope: Scope, receive: Receive, send: Send) -> None:
    # The server is stateless, so each request can have its own short-lived transport.
    transport = StreamableHTTPSessionManager(
        _server(toolbox), json_response=True, stateless=True, max_request_body_size=limits.TOOL_CALL_BYTES
    )
    async with transport.run():
        await transport.handle_request(scope, receive, send)


def _server(toolbox: Toolbox) -> Server[object]:
    async def list_tools(_context: object, _page: object) -> types.ListToolsResult:
        tools = toolbox.listing()
        return types.ListToolsResult(
            tools=[types.Tool(name=t.name, description=t.description, input_schema=dict(t.schema)) for t in tools]
        )

    async def call_tool(_context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return _result(json.dumps(await toolbox.call(call.name, call.arguments or {})), is_error=False)
        except WorkswornError as error:
            return _result(f"{error.code}: {error.message}", is_error=True)

    return Server(SERVER_NAME, on_list_tools=list_tools, on_call_tool=call_tool)


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
