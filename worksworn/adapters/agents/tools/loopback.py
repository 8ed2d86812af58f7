"""Serves an ASGI application on a free loopback port, in the host's loop, touching nothing of the host's."""

import asyncio
import socket

import uvicorn
from starlette.types import ASGIApp
from uvicorn.lifespan.off import LifespanOff
from uvicorn.protocols.http.h11_impl import H11Protocol

LAST_CALLS_S = 5


class Loopback:
    """Uses only uvicorn's ``startup``: ``serve`` takes over signals, and ``shutdown`` sleeps."""

    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app, http=H11Protocol, ws="none", lifespan="off", interface="asgi3", proxy_headers=False, log_config=None
        )
        config.load()
        self._server = uvicorn.Server(config)
        self._server.lifespan = LifespanOff(config)

    async def start(self) -> str:
        listener = socket.create_server(("127.0.0.1", 0))
        await self._server.startup([listener])
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    async def stop(self) -> None:
        state = self._server.server_state
        for listener in self._server.servers:
            listener.close()
        for connection in list(state.connections):
            connection.transport.abort()
        # A call that was under way gets to finish, so that its effect comes before the session's end.
        if state.tasks:
            await asyncio.wait(state.tasks, timeout=LAST_CALLS_S)
        for task in state.tasks:
            task.cancel()
