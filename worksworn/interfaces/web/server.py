"""Runs uvicorn in the caller's event loop, next to the runner. Shutdown does not wait for clients to disconnect."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.lifespan.off import LifespanOff

import worksworn as ww

SHUTDOWN_TIMEOUT_S = 5


@asynccontextmanager
async def listening(app: ASGIApp, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[str]:
    """Serve ``app`` and yield its URL. Port 0 picks a free port. Refuses with ``address_unavailable``."""
    # The access log is off because the sign-in link contains the token.
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        interface="asgi3",
        proxy_headers=False,
        access_log=False,
        log_config=None,
    )
    config.load()
    # Use only `startup`: `serve` takes over the signal handlers, and `shutdown` waits for event streams to close.
    server = uvicorn.Server(config)
    server.lifespan = LifespanOff(config)
    with _bind(host, port) as listener:
        await server.startup([listener])
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        try:
            yield f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
        finally:
            await _stop(server)


def _bind(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise ww.Refused(
            "address_unavailable",
            f"Cannot listen on {host!r}, port {port}: {reason}. Choose another --port, or 0 for any free port.",
        ) from error
    # Accepted connections inherit TCP_NODELAY. Without it, a response's body is sent 40 ms after its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _stop(server: uvicorn.Server) -> None:
    state = server.server_state
    for listener in server.servers:
        listener.close()
    for connection in list(state.connections):
        connection.transport.abort()
    # Let running actions finish before the engine is closed. Their clients can retry with the same request id.
    if state.tasks:
        await asyncio.wait(state.tasks, timeout=SHUTDOWN_TIMEOUT_S)
    for task in state.tasks:
        task.cancel()
    # A request that has started an agent program needs a moment to end it.
    if state.tasks:
        await asyncio.wait(state.tasks, timeout=SHUTDOWN_TIMEOUT_S)
