"""Serves an ASGI application on a free loopback port, in the host's event loop, without changing global state."""

import asyncio
import socket

import uvicorn
from starlette.types import ASGIApp
from uvicorn.lifespan.off import LifespanOff
from uvicorn.protocols.http.h11_impl import H11Protocol

STOP_GRACE_S = 5
"""How long ``stop`` waits for requests in progress."""


class LoopbackServer:
    """A minimal uvicorn server.

    It avoids uvicorn's ``serve``, which installs signal handlers, and its slow ``shutdown``.
    """

    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app, http=H11Protocol, ws="none", lifespan="off", interface="asgi3", proxy_headers=False, log_config=None
        )
        config.load()
        self._server = uvicorn.Server(config)
        self._server.lifespan = LifespanOff(config)

    async def start(self) -> str:
        """Start listening, and return the server's base URL."""
        listener = socket.create_server(("127.0.0.1", 0))
        await self._server.startup([listener])
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    async def stop(self) -> None:
        state = self._server.server_state
        for listener in self._server.servers:
            listener.close()
        for connection in list(state.connections):
            connection.transport.abort()
        # Let calls in progress finish, so that their effects are recorded before the session ends.
        if state.tasks:
            await asyncio.wait(state.tasks, timeout=STOP_GRACE_S)
        for task in state.tasks:
            task.cancel()
