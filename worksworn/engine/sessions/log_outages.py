"""Lets a live session wait for a busy or unreachable log, since restarting the session costs the user money."""

from collections.abc import Callable
from threading import Event as Stop
from typing import TypeVar

from worksworn.domain.errors import StorageFault
from worksworn.engine.dependencies import Dependencies

T = TypeVar("T")

RETRY_S = 0.2


async def retry_while_log_is_down(deps: Dependencies, stop: Stop, call: Callable[[], T]) -> T:
    """Run the call in a thread, and retry it for ``lease_s``. After that, another runner may have the session."""
    deadline = None
    while True:
        try:
            return await deps.scheduler.blocking(call)
        except StorageFault as fault:
            deadline = deadline or deps.clock.now() + deps.config.lease_s
            if not fault.may_pass or stop.is_set() or deps.clock.now() >= deadline:
                raise
        await deps.scheduler.sleep(RETRY_S)
