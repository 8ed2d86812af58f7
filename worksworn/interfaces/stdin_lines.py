"""Reads lines of input asynchronously and without a thread, so that a pending read can be cancelled."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import suppress


async def lines_from(descriptor: int) -> AsyncIterator[str]:
    """Yield lines, without their newlines, until the end of input. On a terminal, call it again to read on."""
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
        # Read inside the readiness callback. A later read would block if the input were flushed in between.
        if not read.done():
            with suppress(OSError):
                return read.set_result(os.read(descriptor, 64 * 1024))
            read.set_result(b"")
        return None

    try:
        loop.add_reader(descriptor, on_readable)
    except PermissionError:
        # epoll rejects regular files, which are always readable anyway.
        on_readable()
    try:
        return await read
    finally:
        loop.remove_reader(descriptor)
