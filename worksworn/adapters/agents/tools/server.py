"""A session's tools on loopback. Each session has its own port and token, which die with it.

``POST /tools/NAME`` takes the arguments as JSON, and ``/mcp`` speaks MCP.
"""

import json
import secrets
from collections.abc import Mapping
from typing import Self

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from worksworn.adapters.agents.async_waits import load, to_the_end
from worksworn.adapters.agents.tools.loopback import Loopback
from worksworn.adapters.agents.tools.toolbox import Toolbox, error_document
from worksworn.domain import limits
from worksworn.domain.errors import Refused, WorkswornError
from worksworn.ports import Json, Tool

_STATUS = {"unauthorized": 401, "not_found": 404, "unknown_tool": 404, "too_large": 413}


class ToolServer:
    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self.toolbox = Toolbox(tools)
        self.token = secrets.token_urlsafe(32)
        self._loopback = Loopback(self._serve)
        self._origin = ""

    async def __aenter__(self) -> Self:
        self._origin = await self._loopback.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await to_the_end(self._loopback.stop())

    @property
    def mcp_url(self) -> str:
        return f"{self._origin}/mcp"

    def variables(self) -> dict[str, str]:
        return {
            "WORKSWORN_TOOLS_URL": f"{self._origin}/tools",
            "WORKSWORN_TOOLS_TOKEN": self.token,
            "WORKSWORN_MCP_URL": self.mcp_url,
        }

    def added_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        """With our variables, and with loopback kept from any proxy, which would see the token and not reach us."""
        direct = environment.get("no_proxy") or environment.get("NO_PROXY")
        direct = direct if direct == "*" else ",".join(filter(None, (direct, "127.0.0.1")))
        return {**environment, **self.variables(), "no_proxy": direct, "NO_PROXY": direct}

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            self._authorize(request)
            if scope["path"] == "/mcp":
                return await self._serve_mcp(scope, receive, send)
            response = _response(200, await self._call(request))
        except WorkswornError as error:
            status = _STATUS.get(error.code, 400) if isinstance(error, Refused) else 500
            response = _response(status, error_document(error))
        except ClientDisconnect:
            return None
        return await response(scope, receive, send)

    def _authorize(self, request: Request) -> None:
        given = request.headers.get("authorization", "")
        if not secrets.compare_digest(given.encode(), f"Bearer {self.token}".encode()):
            raise Refused("unauthorized", "send this session's WORKSWORN_TOOLS_TOKEN as a bearer token")

    async def _serve_mcp(self, scope: Scope, receive: Receive, send: Send) -> None:
        await load("worksworn.adapters.agents.tools.mcp_handler")
        from worksworn.adapters.agents.tools.mcp_handler import serve_mcp

        await serve_mcp(self.toolbox, scope, receive, send)

    async def _call(self, request: Request) -> Json:
        path: str = request.scope["path"]
        if request.method != "POST" or not path.startswith("/tools/"):
            raise Refused("not_found", "POST a tool's arguments to /tools/NAME, or speak MCP at /mcp")
        return await self.toolbox.call(path.removeprefix("/tools/"), _parse(await _body(request)))


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.TOOL_CALL_BYTES:
            raise Refused("too_large", f"a tool call takes at most {limits.TOOL_CALL_BYTES:,} bytes; send less")
    return bytes(body)


def _parse(body: bytes) -> Json:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Refused("invalid_json", f"the arguments are not valid JSON: {error}") from error


def _response(status: int, document: Json) -> Response:
    return Response(json.dumps(document), status, media_type="application/json")
