"""Server-sent events. One poller reads the log for all listeners, and runs only while there is a listener.

A listener stores only its position. Near the end of the log it reuses the batches that the poller has encoded. If it
falls behind, it reads the log itself, one batch at a time. So a slow listener uses one batch of memory and misses no
event.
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
KEEPALIVE_S = 15
HEARTBEAT_S = 2
BATCH_BYTES = 256 * 1024
SHARED_BATCHES = 8

_KEEPALIVE = b": still here\n\n"
_HEARTBEAT = b"event: heartbeat\ndata: {}\n\n"


@frozen
class Batch:
    """The events at positions greater than ``after`` and at most ``upto``, encoded for sending."""

    after: int
    upto: int
    frames: bytes


class EventBroadcaster:
    """Streams the log's events to any number of listeners."""

    def __init__(self, engine: ww.Engine) -> None:
        self._engine = engine
        self._listeners = 0
        self._poller: _Poller | None = None

    async def listen(self, after: int, *, heartbeat: bool = False) -> AsyncGenerator[bytes]:
        """Yield the encoded events after position ``after``, without end. Raises ``Fault`` if reading the log fails.

        A quiet stream is kept open with comments. A browser hides those from scripts, so ``heartbeat`` sends events.
        """
        quiet_s, filler = (HEARTBEAT_S, _HEARTBEAT) if heartbeat else (KEEPALIVE_S, _KEEPALIVE)
        if self._poller is None or self._poller.task.done():
            self._poller = _Poller(self._engine)
        poller = self._poller
        self._listeners += 1
        try:
            # A frame with only an id dispatches no event, but a browser that reconnects resumes from that id.
            yield b"retry: 1000\nid: %d\n\n" % after
            while True:
                batch = await poller.next_batch(after, quiet_s) or Batch(after, after, filler)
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
        self._position = -1
        self._shared: deque[Batch] = deque(maxlen=SHARED_BATCHES)
        self._advanced = asyncio.Event()
        self.task = asyncio.ensure_future(self._poll())
        self.task.add_done_callback(lambda _: self._advanced.set())

    async def next_batch(self, after: int, timeout_s: float) -> Batch | None:
        """Return the next events after ``after``, or None if none arrive in time."""
        try:
            async with asyncio.timeout(timeout_s):
                while after >= self._position and not self.task.done():
                    await self._advanced.wait()
        except TimeoutError:
            return None
        if self.task.done():
            self.task.result()
        for batch in self._shared:
            if batch.after == after:
                return batch
        # Stop where a shared batch starts, so that this listener can use the shared batches from then on.
        upto = next((batch.after for batch in self._shared if batch.after > after), self._position)
        return await asyncio.to_thread(_read_batch, self._engine, after, upto)

    async def _poll(self) -> None:
        self._advance_to(await asyncio.to_thread(lambda: self._engine.position))
        while True:
            batch = await asyncio.to_thread(lambda: _read_batch(self._engine, self._position, self._engine.position))
            if batch.upto > batch.after:
                self._shared.append(batch)
                self._advance_to(batch.upto)
            if len(batch.frames) < BATCH_BYTES:
                await asyncio.sleep(POLL_S)

    def _advance_to(self, position: int) -> None:
        self._position = position
        self._advanced.set()
        self._advanced = asyncio.Event()


def _read_batch(engine: ww.Engine, after: int, upto: int) -> Batch:
    frames = bytearray()
    for event in engine.events(after=after) if upto > after else ():
        if event.position > upto:
            break
        frames += b"id: %d\ndata: %s\n\n" % (event.position, encode(event).encode())
        if len(frames) >= BATCH_BYTES:
            return Batch(after, event.position, bytes(frames))
    return Batch(after, upto, bytes(frames))


class EventStream(Response):
    """A response that streams until the client disconnects or the log cannot be read.

    In the second case, the client's next request gets the error.
    """

    media_type = "text/event-stream"

    def __init__(self, frames: AsyncGenerator[bytes]) -> None:
        self._frames = frames
        self.status_code = 200
        self.init_headers()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        if scope["method"] != "HEAD":
            async with asyncio.TaskGroup() as group:
                sending, waiting = group.create_task(self._send(send)), group.create_task(_wait_for_disconnect(receive))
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


async def _wait_for_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
