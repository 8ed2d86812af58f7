"""Server-sent events. One poller reads the log for all listeners, and only while there are any.

A listener holds only its position. One that is near the end takes the poller's bytes; one that has
fallen behind reads the log a batch at a time. So a slow one costs one batch, and misses nothing.
"""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing

from attrs import frozen
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

import worksworn as ww
from worksworn.interfaces.web.json_io import encode

POLL_S = 0.025
HEARTBEAT_S = 15
BATCH_BYTES = 256 * 1024
SHARED_BATCHES = 8


@frozen
class Batch:
    """All events past the position ``after`` up to ``upto``, as they are sent."""

    after: int
    upto: int
    frames: bytes


class Feed:
    def __init__(self, engine: ww.Engine) -> None:
        self._engine = engine
        self._listeners = 0
        self._poller: _Poller | None = None

    async def listen(self, after: int) -> AsyncGenerator[bytes]:
        """Every event past ``after``, for ever. Raises the fault that keeps the log from being read."""
        if self._poller is None or self._poller.task.done():
            self._poller = _Poller(self._engine)
        poller = self._poller
        self._listeners += 1
        try:
            # An id alone is no event, but a browser that reconnects goes on from it.
            yield b"retry: 1000\nid: %d\n\n" % after
            while True:
                batch = await poller.next_batch(after)
                after = batch.upto
                yield batch.frames
        finally:
            self._listeners -= 1
            if not self._listeners and self._poller:
                self._poller.task.cancel()
                self._poller = None


class _Poller:
    def __init__(self, engine: ww.Engine) -> None:
        self._engine = engine
        self._reached = -1
        self._shared: deque[Batch] = deque(maxlen=SHARED_BATCHES)
        self._moved = asyncio.Event()
        self.task = asyncio.ensure_future(self._poll())
        self.task.add_done_callback(lambda _: self._moved.set())

    async def next_batch(self, after: int) -> Batch:
        try:
            async with asyncio.timeout(HEARTBEAT_S):
                while after >= self._reached and not self.task.done():
                    await self._moved.wait()
        except TimeoutError:
            return Batch(after, after, b": still here\n\n")
        if self.task.done():
            self.task.result()
        for batch in self._shared:
            if batch.after == after:
                return batch
        # It ends where a shared batch starts, so the listener is in step from then on.
        upto = next((batch.after for batch in self._shared if batch.after > after), self._reached)
        return await asyncio.to_thread(_read, self._engine, after, upto)

    async def _poll(self) -> None:
        self._reach(await asyncio.to_thread(lambda: self._engine.position))
        while True:
            batch = await asyncio.to_thread(lambda: _read(self._engine, self._reached, self._engine.position))
            if batch.upto > batch.after:
                self._shared.append(batch)
                self._reach(batch.upto)
            if len(batch.frames) < BATCH_BYTES:
                await asyncio.sleep(POLL_S)

    def _reach(self, position: int) -> None:
        self._reached = position
        self._moved.set()
        self._moved = asyncio.Event()


def _read(engine: ww.Engine, after: int, upto: int) -> Batch:
    frames = bytearray()
    for event in engine.events(after=after) if upto > after else ():
        if event.position > upto:
            break
        frames += b"id: %d\ndata: %s\n\n" % (event.position, encode(event).encode())
        if len(frames) >= BATCH_BYTES:
            return Batch(after, event.position, bytes(frames))
    return Batch(after, upto, bytes(frames))


class EventStream(Response):
    """Lasts until its listener leaves, or the log cannot be read; the listener's next request then says why."""

    media_type = "text/event-stream"

    def __init__(self, frames: AsyncGenerator[bytes]) -> None:
        self._frames = frames
        self.status_code = 200
        self.init_headers()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        if scope["method"] != "HEAD":
            async with asyncio.TaskGroup() as group:
                sending, waiting = group.create_task(self._send(send)), group.create_task(_departure(receive))
                await asyncio.wait([sending, waiting], return_when=asyncio.FIRST_COMPLETED)
                sending.cancel()
                waiting.cancel()
        await send({"type": "http.response.body"})

    async def _send(self, send: Send) -> None:
        try:
            async with aclosing(self._frames) as frames:
                async for chunk in frames:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except ww.Fault as fault:
            await send({"type": "http.response.body", "body": f": {fault.code}\n\n".encode(), "more_body": True})


async def _departure(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
