"""Distributes due sessions through an executor such as Temporal, and runs the ones that it delivers to this machine.

The log alone decides what is due and who holds it. Chores skip the executor: nearly all of them are tied to one
machine's disk, and handing one out costs more than performing it.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from math import inf
from typing import Any, NamedTuple, Protocol

from worksworn.domain.aggregates.settings import SETTINGS, StoredSettings, effective_policy
from worksworn.domain.aggregates.work_claim import ROLES, Work
from worksworn.domain.errors import Fault
from worksworn.engine.cluster.placement import Machine, Placement, repo_of
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.topology import DueSessions, Handoff
from worksworn.engine.work.wakeup import Wakeup

RESUBMIT_S = 2.0
AHEAD = 16
"""How many sessions are submitted before the cap has room for them, so that a machine finds its next one waiting."""
RESUBMIT_AHEAD_S = 60.0

_KINDS = {str(kind): kind for kind in ROLES}


class Executor(Protocol):
    """Delivers items to machines. It may repeat or lose an item: the bridge submits a lost one again."""

    async def submit(self, queue: str, key: str, item: str) -> None: ...

    async def serve(self, queues: Mapping[str, Callable[[], int]], perform: Callable[[str], Awaitable[None]]) -> None:
        """Perform items from the queues. Each queue maps to a function that returns how many more items fit now."""


class _Submission(NamedTuple):
    queue: str
    key: str
    item: str


class ExecutorBridge(Handoff):
    """Each shared repository has a queue. Each machine has one too, for the sessions that only it may run."""

    claims_from_log = False

    def __init__(
        self, deps: Dependencies, executor: Executor, machine: Machine, placement: Placement, due: DueSessions
    ) -> None:
        self._deps = deps
        self._executor = executor
        self._machine = machine
        self._placement = placement
        self._due = due
        self._wakeup = Wakeup(deps.scheduler)
        self._unsent: dict[_Submission, float] = {}
        self._sessions: set[asyncio.Future[None]] = set()
        self._slots = deps.config.worker_sessions or 0
        self._reserved = 0
        self._warned = False

    def background_jobs(self, run_session: Callable[[Work], Awaitable[None]]) -> Iterable[Coroutine[Any, Any, None]]:
        return self._serve(run_session), self._submit()

    async def refresh(self) -> None:
        """List what is due, but leave the sending to ``_submit``, so that a hung executor cannot stall the runner."""
        self._unsent = await self._deps.scheduler.blocking(lambda: dict(self._submissions()))
        self._reserved = sum(submission.queue == self._queue(self._machine.name) for submission in self._unsent)
        self._wakeup.nudge()

    async def _serve(self, run_session: Callable[[Work], Awaitable[None]]) -> None:
        names = self._machine.name, *(self._machine.shared if self._deps.config.worker_sessions != 0 else ())
        queues = {self._queue(name): partial(self._free_slots, name) for name in names}

        def start(item: str) -> Awaitable[None]:
            kind, _, subject = item.partition(":")
            session = asyncio.ensure_future(run_session(Work(_KINDS[kind], subject)))
            self._sessions.add(session)
            session.add_done_callback(self._sessions.discard)
            return session

        while True:
            try:
                await self._executor.serve(queues, start)
            except Fault as fault:
                self._warn_once(fault)
                await self._deps.scheduler.sleep(RESUBMIT_S)

    def _free_slots(self, name: str) -> int:
        """Reserve slots for the sessions that only this machine may run, or a stream of others would starve them."""
        return self._slots - len(self._sessions) - (0 if name == self._machine.name else self._reserved)

    async def _submit(self) -> None:
        """Submit due sessions. One that stays due is submitted again, since the executor may have lost it."""
        sent: dict[_Submission, float] = {}
        while True:
            await self._wakeup.wait(RESUBMIT_S)
            now = self._deps.clock.now()
            sent = {submission: at for submission, at in sent.items() if 0 <= now - at < RESUBMIT_AHEAD_S}
            new = [entry for entry, again_s in self._unsent.items() if now - sent.get(entry, -inf) >= again_s]
            self._unsent = {}
            sent |= dict.fromkeys(new, now)
            await asyncio.gather(*map(self._send, new))

    async def _send(self, submission: _Submission) -> None:
        try:
            await self._executor.submit(*submission)
        except Fault as fault:
            self._warn_once(fault)
        else:
            self._warned = False

    def _submissions(self) -> Iterator[tuple[_Submission, float]]:
        """Yield what to submit, each with the number of seconds after which to submit it again."""
        world = self._due.now()
        cap = effective_policy(self._deps.config, world.find(StoredSettings, SETTINGS)).max_sessions
        if self._deps.config.worker_sessions is None:
            self._slots = cap
        due = self._due.due_sessions()
        ready = list(islice(filter(self._due.can_claim, due), max(cap - len(world.slots().taken), 0)))
        ahead = [] if ready else list(islice(due, min(cap, AHEAD)))
        # The sessions may be newer than the state that was read above.
        world = self._due.now()
        for work in *ready, *ahead:
            repo, key = repo_of(world, work), f"{work.key}/{world.claim(work).attempt + 1}"
            if repo and self._placement.where(world, work) == "any clone":
                again_s = RESUBMIT_S if work in ready else RESUBMIT_AHEAD_S
                yield _Submission(self._queue(repo.id), key, work.key), again_s
            elif work in ready or self._due.can_claim(work):
                yield _Submission(self._queue(self._machine.name), key, work.key), RESUBMIT_S

    def _queue(self, name: str) -> str:
        return f"worksworn/{self._deps.log.identity}/{name}/sessions"

    def _warn_once(self, fault: Fault) -> None:
        if not self._warned:
            logging.getLogger("worksworn").warning("%s Work resumes when it is back.", fault)
        self._warned = True
