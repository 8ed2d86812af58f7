"""Runs asyncio code from several pretended processes on one thread, in virtual time and in a seeded order.

All waiting goes through a process's ``Scheduler``. A blocking call runs outside the event loop, so
it can itself let time pass, and others run, in the middle of whatever it is doing.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from heapq import heappop, heappush
from itertools import count
from random import Random
from typing import Any, TypeVar

from worksworn.testing.fakes import ManualClock

T = TypeVar("T")

MAX_CALL_S = 0.004


class Killed(BaseException):
    """What a killed process meets at every turn, so that none of its clean-up has any effect."""


class _CallbackLoop(asyncio.BaseEventLoop):
    """Only callbacks: with no sockets or timers, nothing in it depends on the machine."""

    def __init__(self) -> None:
        super().__init__()
        self._callbacks: deque[asyncio.Handle] = deque()

    def call_soon(self, callback: Any, *arguments: Any, context: Any = None) -> asyncio.Handle:  # type: ignore[override]
        self._callbacks.append(handle := asyncio.Handle(callback, arguments, self, context))
        return handle

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        if not isinstance(context.get("exception"), Killed):
            super().call_exception_handler(context)

    def run_ready(self) -> None:
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        try:
            while self._callbacks:
                if not (handle := self._callbacks.popleft()).cancelled():
                    handle._run()
        finally:
            asyncio._set_running_loop(outer)


class Process:
    """The ``Scheduler`` port of one process. While it is ``frozen``, nothing of it runs."""

    def __init__(self, loop: "VirtualLoop") -> None:
        self.frozen = False
        self.was_frozen = False
        self.killed = False
        self._loop = loop

    async def sleep(self, seconds: float) -> None:
        await self._after(seconds, lambda: None)

    async def blocking(self, call: Callable[[], T]) -> T:
        return await self._after(self._loop.rng.random() * MAX_CALL_S, call)

    def _after(self, seconds: float, call: Callable[[], T]) -> "asyncio.Future[T]":
        if self.killed:
            raise Killed
        return self._loop.schedule(self, seconds, call)


_Entry = tuple[float, int, Process, Callable[[], Any], "asyncio.Future[Any]"]


class VirtualLoop:
    def __init__(self, rng: Random, clock: ManualClock) -> None:
        self.rng = rng
        self._clock = clock
        self._asyncio_loop = _CallbackLoop()
        self._timers: list[_Entry] = []
        self._order = count()

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        return self._asyncio_loop.create_task(coroutine)

    def schedule(self, process: Process, seconds: float, call: Callable[[], T]) -> "asyncio.Future[T]":
        future: asyncio.Future[T] = self._asyncio_loop.create_future()
        # Time must move, even for a wait that is too short to show in a float.
        heappush(self._timers, (self._clock.time + max(seconds, 1e-6), next(self._order), process, call, future))
        return future

    def run_for(self, seconds: float) -> None:
        until = self._clock.time + seconds
        waiting: list[_Entry] = []
        self._asyncio_loop.run_ready()
        while self._timers and self._timers[0][0] <= until:
            entry = at, _, process, call, future = heappop(self._timers)
            if process.frozen:
                waiting.append(entry)
            elif not future.done():
                self._clock.time = max(self._clock.time, at)
                self._perform(process, call, future)
        self._clock.time = max(self._clock.time, until)
        for entry in waiting:
            heappush(self._timers, entry)

    def _perform(self, process: Process, call: Callable[[], Any], future: "asyncio.Future[Any]") -> None:
        try:
            if process.killed:
                raise Killed
            result = call()
        except (Exception, Killed) as error:
            if not future.done():
                future.set_exception(error)
        else:
            if not future.done():
                future.set_result(result)
        self._asyncio_loop.run_ready()

    def close(self) -> None:
        """Every process must have been killed."""
        while self._timers:
            _, _, process, call, future = heappop(self._timers)
            self._perform(process, call, future)
        self._asyncio_loop.close()
