"""Lines of input, read with no thread, so that a signal can end the wait for one."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import suppress


async def lines_from(descriptor: int) -> AsyncIterator[str]:
    """Until the end of input. A terminal can be read again after that."""
    partial_line = bytearray()
    while chunk := await _read(descriptor):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield (partial_line + end).decode(errors="replace")
            partial_line.clear()
        partial_line += rest
    if partial_line:
        yield partial_line.decode(errors="replace")


async def _read(descriptor: int) -> bytes:
    loop = asyncio.get_running_loop()
    read: asyncio.Future[bytes] = loop.create_future()

    def on_readable() -> None:
        # In the very step that found it readable: input that is flushed after that would make this block.
        if not read.done():
            with suppress(OSError):
                return read.set_result(os.read(descriptor, 64 * 1024))
            read.set_result(b"")
        return None

    try:
        loop.add_reader(descriptor, on_readable)
    except PermissionError:
        # A file cannot be waited for, and need not be.
        on_readable()
    try:
        return await read
    finally:
        loop.remove_reader(descriptor)
