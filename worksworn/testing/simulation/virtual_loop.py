"""Runs the asyncio code of several simulated processes on one thread, in virtual time and in a seeded order.

All waiting goes through a process's ``Scheduler``. A blocking call runs outside the event loop, so it can advance the
virtual time, and let other processes run, before it returns.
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
    """Raised from every wait and port call of a killed process, so that its cleanup code has no effect."""


class _CallbackLoop(asyncio.BaseEventLoop):
    """An event loop that only runs callbacks. It has no sockets or timers, so it is deterministic."""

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
    """The ``Scheduler`` port of one simulated process. None of its code runs while it is ``frozen``."""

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
    """Runs the scheduled calls of all processes in order of their virtual time."""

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
        # Enforce a minimum wait, so that time advances even when a tiny wait would be lost to rounding.
        heappush(self._timers, (self._clock.time + max(seconds, 1e-6), next(self._order), process, call, future))
        return future

    def run_for(self, seconds: float) -> None:
        """Advance the virtual time, and run the calls that become due. A call may itself call this method."""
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
        """Fail the remaining calls and close the loop. Every process must already have been killed."""
        while self._timers:
            _, _, process, call, future = heappop(self._timers)
            self._perform(process, call, future)
        self._asyncio_loop.close()
