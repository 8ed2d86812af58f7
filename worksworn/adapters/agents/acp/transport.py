"""Carries ACP messages over the pipes of an agent's process.

Updates are handled one at a time, so a slow consumer applies backpressure to the agent. The SDK's own transport starts
a task for each update, which neither preserves their order nor bounds memory.
"""

import asyncio
import json
from typing import Protocol

from worksworn.adapters.agents.process import AgentProcess
from worksworn.ports import Json

MAX_MESSAGE_BYTES = 32 * 1024 * 1024


class MessageTooLong(Exception):
    """The agent sent a message that exceeds the size limit."""


class Listener(Protocol):
    async def update(self, params: Json) -> None: ...

    def on_response(self, result: Json) -> None:
        """Receive each raw response, before the SDK drops the fields that its release does not know."""

    def stop(self, error: Exception) -> None:
        """Receive the error that stopped the transport from reading."""


class PipeTransport:
    """The transport for the SDK's connection. Lines that are not JSON-RPC go to the transcript."""

    def __init__(self, process: AgentProcess, listener: Listener) -> None:
        self._process, self._listener = process, listener

    async def send(self, message: dict[str, Json]) -> None:
        if self._process.stdin.is_closing():
            raise ConnectionError("the agent's input is closed")
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        await self._process.stdin.drain()

    async def receive(self) -> dict[str, Json] | None:
        try:
            while line := await self._read_line():
                message = _parse_message(line)
                if message is None:
                    await self._process.write_output(line.decode(errors="replace"))
                elif message.get("method") == "session/update":
                    await self._listener.update(message.get("params"))
                elif "id" in message or message.get("method") == "$/cancel_request":
                    # Other notifications are dropped: agents send custom ones, and the SDK would log a traceback for
                    # each.
                    self._listener.on_response(message.get("result"))
                    return message
        except Exception as error:
            self._listener.stop(error)
        return None

    async def close(self) -> None:
        self._process.stdin.close()

    async def _read_line(self) -> bytes:
        line, stream = bytearray(), self._process.stdout
        while len(line) <= MAX_MESSAGE_BYTES:
            try:
                return bytes(line + await stream.readuntil())
            except asyncio.LimitOverrunError as error:
                line += await stream.readexactly(error.consumed)
            except asyncio.IncompleteReadError as error:
                return bytes(line + error.partial)
        raise MessageTooLong(f"it sent a message of more than {MAX_MESSAGE_BYTES:,} bytes")


def _parse_message(line: bytes) -> dict[str, Json] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) and "jsonrpc" in message else None
