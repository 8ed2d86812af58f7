"""Waits for a nudge or a timeout, whichever comes first, on the injected scheduler."""

import asyncio

from worksworn.ports import Scheduler


class Wakeup:
    """Serves one waiter. A nudge that arrives while nobody waits ends the next wait."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._event = asyncio.Event()

    def nudge(self) -> None:
        self._event.set()

    async def wait(self, seconds: float) -> None:
        timer = asyncio.ensure_future(self._scheduler.sleep(seconds))
        timer.add_done_callback(lambda done: None if done.cancelled() else self.nudge())
        try:
            await self._event.wait()
        finally:
            timer.cancel()
            self._event.clear()
