"""A runner with nothing to do polls rarely, and still notices new work."""

import asyncio

import worksworn as ww
from tests.support import eventually
from worksworn.adapters.clock import AsyncioScheduler
from worksworn.engine.runner import IDLE_AFTER_S, IDLE_POLL_S, POLL_S
from worksworn.testing import fakes


class Watched(AsyncioScheduler):
    def __init__(self):
        super().__init__()
        self.sleeps = []

    async def sleep(self, seconds):
        self.sleeps.append(seconds)
        await super().sleep(seconds)


class Silent:
    def __init__(self):
        self.items = []

    async def deliver(self, item):
        self.items.append(item)

    async def withdraw(self, item_id):
        pass


def test_a_runner_rests_once_the_log_is_quiet_and_wakes_for_the_next_task(tmp_path):
    clock, scheduler, relay = fakes.ManualClock(), Watched(), Silent()

    async def main(engine):
        async with engine.runner(relay=relay):
            await asyncio.to_thread(eventually, lambda: POLL_S in scheduler.sleeps)
            clock.time += IDLE_AFTER_S
            await asyncio.to_thread(eventually, lambda: IDLE_POLL_S in scheduler.sleeps)
            scheduler.sleeps.clear()
            await asyncio.to_thread(eventually, lambda: scheduler.sleeps.count(IDLE_POLL_S) >= 2)
            assert min(scheduler.sleeps) == IDLE_POLL_S

            engine.send(ww.CreateTask("Read", workspace=str(tmp_path), git=False, permission="read-only"))
            await asyncio.to_thread(eventually, lambda: relay.items)
            assert POLL_S in scheduler.sleeps

    with fakes.fake_engine(clock=clock, scheduler=scheduler) as engine:
        asyncio.run(main(engine))
    assert [item.kind for item in relay.items] == ["review"]
