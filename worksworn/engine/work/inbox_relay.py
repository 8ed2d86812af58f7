"""Delivers each inbox item to the host's relay and the notifier, at least once, and withdraws it once it is answered.

The inbox is the durable record: whatever happens here, an item stays there and any process can answer it. Marks for
what was delivered are kept in the heartbeat store, so losing them only repeats a delivery.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count

from worksworn.domain import limits
from worksworn.domain.errors import Refused, WorkswornError
from worksworn.domain.events import Actor
from worksworn.domain.value_objects.ids import derive_id
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.work.wakeup import Wakeup
from worksworn.engine.write.ledger import Ledger
from worksworn.ports import Relay
from worksworn.projections.inbox_item import InboxItem, item_from
from worksworn.projections.rows import Query

POLL_S = 0.1
FALLBACK_POLL_S = 2.0
"""The runner wakes the relay when the log grows. This poll covers a runner that is stalled."""
FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 300
REMEMBER_S = 365 * 86_400
LAST_DELIVERY_S = 1
LAST_NOTIFICATION_S = 15

_NOTIFIED = "notified/"


class InboxRelay:
    def __init__(
        self, deps: Dependencies, ledger: Ledger, index: ViewIndex, relay: Relay | None, task: str | None
    ) -> None:
        self._deps = deps
        self._ledger = ledger
        self._index = index
        self._relay = relay
        self._task = task
        self._blocking = deps.scheduler.blocking
        self._relayed = f"relayed/{derive_id('r', type(relay).__qualname__)}/"
        self._wakeup = Wakeup(deps.scheduler)
        self._closing = False
        self._deliveries: dict[str, asyncio.Task[None]] = {}
        self._notifications: dict[str, asyncio.Task[None]] = {}
        self._withdrawals: dict[str, asyncio.Task[None]] = {}

    def nudge(self) -> None:
        self._wakeup.nudge()

    def close(self) -> None:
        """Stop after one more pass over the inbox, since the last item is often the one that matters."""
        self._closing = True
        self._wakeup.nudge()

    async def run(self) -> None:
        seen, last = -1, not (self._relay or self._deps.notifier)
        try:
            while not last:
                last = self._closing
                if (head := await self._blocking(self._deps.log.head)) != seen:
                    seen = head
                    await self._sync()
                if not last:
                    await self._wakeup.wait(FALLBACK_POLL_S)
            await self._wait_for(LAST_NOTIFICATION_S, *self._notifications.values())
            await self._wait_for(LAST_DELIVERY_S, *self._deliveries.values(), *self._withdrawals.values())
        finally:
            jobs = [*self._deliveries.values(), *self._notifications.values(), *self._withdrawals.values()]
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)
            self._deliveries, self._notifications, self._withdrawals = {}, {}, {}

    async def _wait_for(self, seconds: float, *jobs: "asyncio.Task[None]") -> None:
        for _ in range(int(seconds / POLL_S)):
            if not all(job.done() for job in jobs):
                await self._deps.scheduler.sleep(POLL_S)

    async def _sync(self) -> None:
        # Read the marks before the inbox, so that another runner's new mark is never mistaken for a stale one.
        relayed, notified = await self._marked(self._relayed), await self._marked(_NOTIFIED)
        items = {row["id"]: item_from(row) for row in await self._blocking(partial(self._index.rows, Query("inbox")))}
        for key in sorted(self._notifications.keys() - items.keys()):
            self._notifications.pop(key).cancel()
        for key in sorted(notified - items.keys()):
            await self._blocking(partial(self._deps.leases.drop, _NOTIFIED + key))
        self._withdrawals = {key: job for key, job in self._withdrawals.items() if not job.done()}
        for key in sorted({*relayed, *self._deliveries} - items.keys() - self._withdrawals.keys()):
            self._withdrawals[key] = _retrying(
                self._deps, partial(self._withdraw, key, self._deliveries.pop(key, None))
            )
        for key, item in items.items():
            if self._task not in (None, item.task_id):
                continue
            if self._relay and key not in self._deliveries:
                self._deliveries[key] = _retrying(self._deps, partial(self._deliver, self._relay, item))
            if self._deps.notifier and key not in notified and key not in self._notifications:
                self._notifications[key] = _retrying(self._deps, partial(self._notify, item))

    async def _marked(self, prefix: str) -> set[str]:
        return {key.removeprefix(prefix) for key in await self._blocking(partial(self._deps.leases.expiries, prefix))}

    async def _mark(self, key: str) -> None:
        await self._blocking(partial(self._deps.leases.renew, [key], self._deps.clock.now() + REMEMBER_S))

    async def _deliver(self, relay: Relay, item: InboxItem) -> None:
        await self._mark(self._relayed + item.id)
        if answer := await relay.deliver(item):
            try:
                await self._blocking(partial(self._ledger.submit, answer, Actor("human")))
            except Refused as refusal:
                # If the item was answered elsewhere, this job is about to be cancelled. Otherwise it asks again.
                raise Refused(refusal.code, f"The answer to {item.id} was refused. {refusal}") from refusal

    async def _withdraw(self, key: str, delivery: "asyncio.Task[None] | None") -> None:
        if delivery:
            delivery.cancel()
            await asyncio.wait([delivery])
        if self._relay:
            await self._relay.withdraw(key)
        await self._blocking(partial(self._deps.leases.drop, self._relayed + key))

    async def _notify(self, item: InboxItem) -> None:
        assert self._deps.notifier is not None
        body = f"{limits.excerpt(item.summary, limits.NOTE)}\n\nSee: worksworn inbox"
        await self._blocking(partial(self._deps.notifier.notify, f"worksworn: {item.kind}", body))
        await self._mark(_NOTIFIED + item.id)


def _retrying(deps: Dependencies, job: Callable[[], Awaitable[None]]) -> "asyncio.Task[None]":
    async def retry_forever() -> None:
        for failures in count():
            try:
                await job()
                return
            except Exception as error:
                wait_s = min(FIRST_RETRY_S * 2 ** min(failures, 20), LONGEST_RETRY_S)
                reason = error.message if isinstance(error, WorkswornError) else repr(error)
                logging.getLogger("worksworn").warning(
                    "Could not deliver an inbox item. Trying again in %g s. %s", wait_s, reason
                )
                await deps.scheduler.sleep(wait_s)

    return asyncio.ensure_future(retry_forever())
