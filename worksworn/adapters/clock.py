"""The real clock, and a scheduler that runs blocking calls on threads."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

LONGEST_STEP_S = 0.25


class SystemClock:
    """The ``Clock`` port, backed by the system's wall clock."""

    def now(self) -> float:
        return time.time()


class _AwakeTime:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reading, self._total_s = time.monotonic(), 0.0

    def read(self) -> float:
        """Return a time for timeouts, which does not pass while this process is asleep or stopped.

        The caller must poll it, because a step between two readings counts as at most ``LONGEST_STEP_S``.
        """
        with self._lock:
            last, self._reading = self._reading, time.monotonic()
            self._total_s += min(self._reading - last, LONGEST_STEP_S)
            return self._total_s


awake_s = _AwakeTime().read


class AsyncioScheduler:
    """The ``Scheduler`` port, backed by asyncio and a thread pool.

    Cancelling ``blocking`` stops the wait but not the call. The process waits for the call to finish before it exits.
    """

    def __init__(self) -> None:
        # The pool is unbounded, because checks occupy threads for minutes. A new thread starts only when none is idle.
        self._threads = ThreadPoolExecutor(sys.maxsize, thread_name_prefix="worksworn")

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def blocking(self, call: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, copy_context().run, call)
