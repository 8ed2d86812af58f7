"""ACP's messages on a program's pipes. Updates are taken one at a time, and hold the program back.

The SDK's own transport starts a task for each update, which keeps neither order nor a bound on memory.
"""

import asyncio
import json
from typing import Protocol

from worksworn.adapters.agents.process import Program
from worksworn.ports import Json

MESSAGE_BYTES = 32 * 1024 * 1024


class TooLong(Exception):
    pass


class Listener(Protocol):
    async def update(self, params: Json) -> None: ...

    def answered(self, result: Json) -> None:
        """Takes each answer as it was sent. The SDK drops the fields that its release does not know."""

    def stop(self, error: Exception) -> None:
        """Takes whatever keeps the wire from reading."""


class Wire:
    """The transport that the SDK's connection sends and receives through."""

    def __init__(self, program: Program, listener: Listener) -> None:
        self._program, self._listener = program, listener

    async def send(self, message: dict[str, Json]) -> None:
        if self._program.stdin.is_closing():
            raise ConnectionError("the agent's input is closed")
        self._program.stdin.write(json.dumps(message).encode() + b"\n")
        await self._program.stdin.drain()

    async def receive(self) -> dict[str, Json] | None:
        try:
            while line := await self._line():
                message = _message(line)
                if message is None:
                    await self._program.printed(line.decode(errors="replace"))
                elif message.get("method") == "session/update":
                    await self._listener.update(message.get("params"))
                elif "id" in message or message.get("method") == "$/cancel_request":
                    # Agents send notices of their own, and the SDK would log each with a traceback.
                    self._listener.answered(message.get("result"))
                    return message
        except Exception as error:
            self._listener.stop(error)
        return None

    async def close(self) -> None:
        self._program.stdin.close()

    async def _line(self) -> bytes:
        line, stream = bytearray(), self._program.stdout
        while len(line) <= MESSAGE_BYTES:
            try:
                return bytes(line + await stream.readuntil())
            except asyncio.LimitOverrunError as error:
                line += await stream.readexactly(error.consumed)
            except asyncio.IncompleteReadError as error:
                return bytes(line + error.partial)
        raise TooLong(f"it sent a message of more than {MESSAGE_BYTES:,} bytes")


def _message(line: bytes) -> dict[str, Json] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) and "jsonrpc" in message else None
