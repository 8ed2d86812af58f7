"""Serves a session's tools on loopback. Each session has its own port and token, valid only while it runs.

``POST /tools/NAME`` takes the arguments as JSON, and ``/mcp`` serves MCP.
"""

import json
import secrets
from collections.abc import Mapping
from typing import Self

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from worksworn.adapters.agents.async_waits import import_in_thread, run_to_completion
from worksworn.adapters.agents.tools.loopback import LoopbackServer
from worksworn.adapters.agents.tools.toolbox import Toolbox, error_document
from worksworn.domain import limits
from worksworn.domain.errors import Refused, WorkswornError
from worksworn.ports import Json, Tool

_STATUS = {"unauthorized": 401, "not_found": 404, "unknown_tool": 404, "too_large": 413}


class ToolServer:
    """An async context manager that serves one session's tools."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self.toolbox = Toolbox(tools)
        self.token = secrets.token_urlsafe(32)
        self._loopback = LoopbackServer(self._serve)
        self._origin = ""

    async def __aenter__(self) -> Self:
        self._origin = await self._loopback.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await run_to_completion(self._loopback.stop())

    @property
    def mcp_url(self) -> str:
        return f"{self._origin}/mcp"

    def variables(self) -> dict[str, str]:
        """Return the environment variables that tell an agent how to reach this server."""
        return {
            "WORKSWORN_TOOLS_URL": f"{self._origin}/tools",
            "WORKSWORN_TOOLS_TOKEN": self.token,
            "WORKSWORN_MCP_URL": self.mcp_url,
        }

    def added_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Return the environment with ``variables`` added, and with loopback added to ``no_proxy``.

        A proxy would see the token, and could not reach this server anyway.
        """
        no_proxy = environment.get("no_proxy") or environment.get("NO_PROXY")
        no_proxy = no_proxy if no_proxy == "*" else ",".join(filter(None, (no_proxy, "127.0.0.1")))
        return {**environment, **self.variables(), "no_proxy": no_proxy, "NO_PROXY": no_proxy}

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
            raise Refused(
                "unauthorized",
                "The token is missing or wrong. Send this session's WORKSWORN_TOOLS_TOKEN as a bearer token.",
            )

    async def _serve_mcp(self, scope: Scope, receive: Receive, send: Send) -> None:
        await import_in_thread("worksworn.adapters.agents.tools.mcp_handler")
        from worksworn.adapters.agents.tools.mcp_handler import serve_mcp

        await serve_mcp(self.toolbox, scope, receive, send)

    async def _call(self, request: Request) -> Json:
        path: str = request.scope["path"]
        if request.method != "POST" or not path.startswith("/tools/"):
            raise Refused(
                "not_found", "There is no such route. POST a tool's arguments to /tools/NAME, or use MCP at /mcp."
            )
        return await self.toolbox.call(path.removeprefix("/tools/"), _parse(await _body(request)))


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.TOOL_CALL_BYTES:
            raise Refused(
                "too_large", f"The tool call exceeds the limit of {limits.TOOL_CALL_BYTES:,} bytes. Send less."
            )
    return bytes(body)


def _parse(body: bytes) -> Json:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Refused("invalid_json", f"The arguments are not valid JSON: {error}.") from error


def _response(status: int, document: Json) -> Response:
    return Response(json.dumps(document), status, media_type="application/json")
