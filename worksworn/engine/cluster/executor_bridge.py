"""Hands due sessions to an executor, and takes what it hands back. The log alone says what is due, and who holds it.

Chores are claimed from the log. Nearly all are tied to one worker's disk, and handing one out costs more than doing it.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import islice
from math import inf

from worksworn.domain.aggregates.work_claim import ROLES, Work
from worksworn.domain.errors import Fault
from worksworn.engine.cluster.placement import reach, repo_of
from worksworn.engine.dependencies import Dependencies, Executor
from worksworn.engine.work.dispatcher import Dispatcher, Scope
from worksworn.engine.work.wakeup import Wakeup
from worksworn.engine.write.ledger import Ledger
from worksworn.projections import due_work_view

RESUBMIT_S = 2.0
AHEAD = 16
"""So many sessions are submitted before the cap has room for them, so that a worker finds its next one waiting."""
RESUBMIT_AHEAD_S = 60.0

_KINDS = {str(kind): kind for kind in ROLES}

Entry = tuple[str, str, str]


class ExecutorBridge:
    """Each shared repository has its queue, and so has each worker, for what no other may do."""

    def __init__(self, deps: Dependencies, executor: Executor, ledger: Ledger, dispatcher: Dispatcher) -> None:
        assert deps.site is not None
        self._deps = deps
        self._site = deps.site
        self._executor = executor
        self._ledger = ledger
        self._dispatcher = dispatcher
        self._wakeup = Wakeup(deps.scheduler)
        self._unsent: dict[Entry, float] = {}
        self._sessions: set[asyncio.Future[None]] = set()
        self._slots = deps.config.worker_sessions or 0
        self._reserved = 0
        self._complained = False

    async def serve(self, perform: Callable[[Work], Awaitable[None]]) -> None:
        places = self._site.name, *(self._site.shared if self._deps.config.worker_sessions != 0 else ())
        queues = {self._queue(place): partial(self._room, place) for place in places}

        def start(item: str) -> Awaitable[None]:
            kind, _, subject = item.partition(":")
            doing = asyncio.ensure_future(perform(Work(_KINDS[kind], subject)))
            self._sessions.add(doing)
            doing.add_done_callback(self._sessions.discard)
            return doing

        while True:
            try:
                await self._executor.serve(queues, start)
            except Fault as fault:
                self._complain(fault)
                await self._deps.scheduler.sleep(RESUBMIT_S)

    def _room(self, place: str) -> int:
        """Sessions that only this worker may run come first, or a steady flow of the others would starve them."""
        return self._slots - len(self._sessions) - (0 if place == self._site.name else self._reserved)

    async def note_due(self) -> None:
        """Leaves it to ``submit``, so that an executor that hangs holds up no cancellation."""
        self._unsent = await self._deps.scheduler.blocking(lambda: dict(self._due()))
        self._reserved = sum(entry[0] == self._queue(self._site.name) for entry in self._unsent)
        self._wakeup.nudge()

    async def submit(self) -> None:
        """What is still due after a while is submitted again, since the executor may have lost it."""
        sent: dict[Entry, float] = {}
        while True:
            await self._wakeup.wait(RESUBMIT_S)
            now = self._deps.clock.now()
            sent = {entry: at for entry, at in sent.items() if 0 <= now - at < RESUBMIT_AHEAD_S}
            new = [entry for entry, again_s in self._unsent.items() if now - sent.get(entry, -inf) >= again_s]
            self._unsent = {}
            sent |= dict.fromkeys(new, now)
            await asyncio.gather(*map(self._send, new))

    async def _send(self, entry: Entry) -> None:
        try:
            await self._executor.submit(*entry)
        except Fault as fault:
            self._complain(fault)
        else:
            self._complained = False

    def _due(self) -> Iterator[tuple[Entry, float]]:
        """Each with the time after which it is submitted again."""
        world = self._ledger.now()
        cap = self._dispatcher.session_cap(world)
        if self._deps.config.worker_sessions is None:
            self._slots = cap
        due, is_ready = self._dispatcher.due(Scope(), due_work_view.SESSIONS), self._dispatcher.is_ready
        now = list(islice(filter(is_ready, due), max(cap - len(world.slots().taken), 0)))
        ahead = [] if now else list(islice(due, min(cap, AHEAD)))
        # They may be newer than the reading above.
        world = self._ledger.now()
        for work in *now, *ahead:
            repo, key = repo_of(world, work), f"{work.key}/{world.claim(work).attempt + 1}"
            if repo and reach(self._deps, world, work) == "any clone":
                yield (self._queue(repo.id), key, work.key), RESUBMIT_S if work in now else RESUBMIT_AHEAD_S
            elif work in now or is_ready(work):
                yield (self._queue(self._site.name), key, work.key), RESUBMIT_S

    def _queue(self, place: str) -> str:
        return f"worksworn/{self._deps.log.identity}/{place}/sessions"

    def _complain(self, fault: Fault) -> None:
        if not self._complained:
            logging.getLogger("worksworn").warning("%s Work resumes when it is back.", fault)
        self._complained = True
