"""The loop that claims and performs due work. The same loop recovers from crashes. Any number may run on one log."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import partial
from threading import Event as Stop
from threading import Thread
from typing import Any

from attrs import frozen

from worksworn.domain.aggregates.work_claim import Ticket, Work
from worksworn.domain.errors import Refused, StorageFault
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.sessions.supervisor import Supervisor
from worksworn.engine.topology import Handoff
from worksworn.engine.work.branch_watch import BranchWatch
from worksworn.engine.work.chore_runner import ChoreRunner
from worksworn.engine.work.dispatcher import Dispatcher, Scope
from worksworn.engine.work.inbox_relay import InboxRelay
from worksworn.engine.work.machine_watch import TICK_S, MachineWatch
from worksworn.engine.work.outages import Outages
from worksworn.engine.work.wakeup import Wakeup
from worksworn.engine.worktrees.reconcile import reconcile_all
from worksworn.engine.write.ledger import Ledger
from worksworn.ports import Relay

POLL_S = 0.05
IDLE_POLL_S, IDLE_AFTER_S = 0.25, 3.0
"""A runner with no work polls less often once the log has been quiet for a while."""
SWEEP_S = 1.0
"""How often to look for changes that write no event: owners that died, and waits that ended."""
BRANCHES_S = 5.0
"""How often to look whether the branches that approved tasks land on have moved."""


@frozen
class _Attempt:
    """A work item that this runner is performing."""

    task: "asyncio.Task[None]"
    stop: Stop
    wakeup: Wakeup

    def cancel(self) -> None:
        self.stop.set()
        self.wakeup.nudge()


class Runner:
    """Performs due work in the background while its ``async with`` block lasts. Create one with ``Engine.runner``."""

    def __init__(
        self,
        deps: Dependencies,
        ledger: Ledger,
        index: ViewIndex,
        dispatcher: Dispatcher,
        chores: ChoreRunner,
        branches: BranchWatch,
        scope: Scope,
        relay: Relay | None,
    ) -> None:
        self._deps = deps
        self._ledger = ledger
        self._index = index
        self._dispatcher = dispatcher
        self._chores = chores
        self._branches = branches
        self._scope = scope
        self._relay = InboxRelay(deps, ledger, index, relay, scope.task)
        self._blocking = deps.scheduler.blocking
        self._attempts: dict[Ticket, _Attempt] = {}
        self._wakeup = Wakeup(deps.scheduler)
        self._machine = MachineWatch(deps.clock, deps.disk_is_full)
        self._outages = Outages(self._machine)
        self._heartbeat_due = Wakeup(deps.scheduler)
        self._branches_due = Wakeup(deps.scheduler)
        # An executor may deliver any session, so a runner with a narrower scope claims from the log instead.
        self._handoff = deps.topology.handoff(dispatcher) if scope == Scope() else Handoff()
        self._claiming = asyncio.Lock()
        self._closing = False
        self._failure: BaseException | None = None

    async def until_idle(self) -> None:
        """Wait until this runner has no live session, and all remaining work waits for the user."""
        await self._retry_while_log_is_down(self._wait_until_idle)

    async def _wait_until_idle(self) -> None:
        while self._attempts or not await self._blocking(partial(self._dispatcher.is_idle, self._scope)):
            await self._deps.scheduler.sleep(POLL_S)
        await self._blocking(self._look_at_branches)

    def _look_at_branches(self) -> None:
        self._branches.look(self._scope.task, stop=lambda: self._closing)

    async def _watch_branches(self) -> None:
        while not self._closing:
            await self._blocking(self._look_at_branches)
            await self._branches_due.wait(BRANCHES_S)

    async def _run(self) -> None:
        # A thread may be in the middle of a claim, so a cancellation only asks the loop to close.
        work = asyncio.ensure_future(self._work())
        while not work.done():
            try:
                await asyncio.wait([work])
            except asyncio.CancelledError:
                self._close()
        work.result()

    def _close(self) -> None:
        self._closing = True
        self._wakeup.nudge()

    async def _work(self) -> None:
        runner_key = self._scope.runners + self._deps.new_id()
        heartbeat = asyncio.ensure_future(
            self._retry_while_log_is_down(partial(self._send_heartbeats, runner_key), while_closing=True)
        )
        watch = asyncio.ensure_future(self._watch_machine())
        relay = asyncio.ensure_future(self._retry_while_log_is_down(self._relay.run))
        branches = asyncio.ensure_future(self._retry_while_log_is_down(self._watch_branches))
        handoff_jobs = [asyncio.ensure_future(job) for job in self._handoff.background_jobs(self._run_handed_over)]
        for task in heartbeat, watch, relay, branches, *handoff_jobs:
            task.add_done_callback(self._record_failure)
        try:
            await self._retry_while_log_is_down(
                partial(self._blocking, partial(reconcile_all, self._deps, self._ledger, self._index))
            )
            await self._retry_while_log_is_down(self._loop)
        finally:
            self._closing = True
            async with self._claiming:
                for attempt in self._attempts.values():
                    attempt.cancel()
            for task in handoff_jobs:
                task.cancel()
            if ending := [*handoff_jobs, *(attempt.task for attempt in self._attempts.values())]:
                await asyncio.wait(ending)
            heartbeat.cancel()
            watch.cancel()
            self._relay.close()
            self._branches_due.nudge()
            await asyncio.wait([relay, branches])
            # If the heartbeat cannot be dropped, it expires.
            with suppress(StorageFault):
                await self._blocking(partial(self._deps.leases.drop, runner_key))
        if self._failure:
            raise self._failure

    async def _retry_while_log_is_down(
        self, job: Callable[[], Awaitable[object]], *, while_closing: bool = False
    ) -> None:
        """Restart the job for as long as it fails only because a store is busy, unreachable or full."""
        while True:
            try:
                await job()
            except StorageFault as fault:
                if not self._outages.may_pass(fault):
                    raise
                if while_closing or not self._closing:
                    self._outages.report(fault)
                    await self._deps.scheduler.sleep(min(SWEEP_S, self._deps.config.lease_s / 3))
                    continue
            return

    async def _watch_machine(self) -> None:
        """After a pause, renew the heartbeats before others act on their expiry, and let the sessions record it."""
        paused_s, done = 0.0, Stop()
        Thread(target=self._read_clock, args=(done,), name="worksworn-clock", daemon=True).start()
        # This second reading shows that the clock runs, so that a pause before the first tick is noticed too.
        self._machine.now()
        try:
            while True:
                await self._deps.scheduler.sleep(TICK_S)
                self._machine.tick(TICK_S)
                if paused_s != (paused_s := self._machine.paused_s()):
                    for wakeup in self._heartbeat_due, *(attempt.wakeup for attempt in self._attempts.values()):
                        wakeup.nudge()
        finally:
            done.set()

    def _read_clock(self, done: Stop) -> None:
        """Keep reading on a thread. An event loop that a host blocks would look like a pause, and escape all limits."""
        while not done.wait(TICK_S):
            self._machine.now()

    async def _send_heartbeats(self, runner_key: str) -> None:
        while True:
            keys: list[str] = [ticket.id for ticket in self._attempts]
            keys += self._deps.topology.heartbeats(self._scope.task)
            # A runner for only some kinds of work does not announce itself, or `needs_runner` would count on it.
            keys += [runner_key] if self._scope == Scope(self._scope.task) else []
            await self._blocking(partial(self._dispatcher.renew, keys))
            await self._heartbeat_due.wait(self._deps.config.lease_s / 3)

    async def _loop(self) -> None:
        seen, swept, moved = -1, -SWEEP_S, 0.0
        while not self._closing:
            head, now = await self._blocking(self._deps.log.head), self._deps.clock.now()
            if sweep := abs(now - swept) >= SWEEP_S:
                swept = now
                await self._blocking(partial(self._sweep, list(self._attempts)))
            if changed := head != seen:
                seen, moved = head, now
                self._relay.nudge()
            if sweep or changed:
                await self._cancel_revoked()
                await self._handoff.refresh()
                await self._claim()
            idle = not self._attempts and abs(now - moved) >= IDLE_AFTER_S
            await self._wakeup.wait(IDLE_POLL_S if idle else POLL_S)

    def _sweep(self, running: list[Ticket]) -> None:
        self._dispatcher.recover(running, self._machine)
        self._deps.topology.clear_leftovers(self._ledger.now, running)

    async def _cancel_revoked(self) -> None:
        def revoked(tickets: list[Ticket]) -> list[Ticket]:
            world = self._ledger.now()
            return [ticket for ticket in tickets if self._dispatcher.must_stop(world, ticket)]

        for ticket in await self._blocking(partial(revoked, list(self._attempts))):
            if attempt := self._attempts.get(ticket):
                attempt.cancel()

    async def _claim(self) -> None:
        claims = self._dispatcher.claim_due(
            self._scope, lambda: self._handoff.claims_from_log and self._has_free_slot()
        )
        while not self._closing and (ticket := await self._blocking(lambda: next(claims, None))):
            self._begin(ticket)

    async def _run_handed_over(self, work: Work) -> None:
        """Run a session that the executor delivered, if it is still due. Cancelling this call stops the attempt."""
        async with self._claiming:
            if self._closing or not self._has_free_slot():
                return
            try:
                # The executor may have delivered the session because its last owner died.
                if (await self._blocking(lambda: self._ledger.now().claim(work))).owner:
                    await self._blocking(partial(self._dispatcher.recover, list(self._attempts), self._machine))
                attempt = self._begin(await self._blocking(partial(self._dispatcher.claim, work)))
            except (Refused, StorageFault):
                return
        try:
            await asyncio.wait([attempt.task])
        finally:
            attempt.cancel()

    def _has_free_slot(self) -> bool:
        most = self._deps.config.worker_sessions
        return most is None or sum(ticket.work.is_session for ticket in list(self._attempts)) < most

    def _begin(self, ticket: Ticket) -> _Attempt:
        stop, wakeup = Stop(), Wakeup(self._deps.scheduler)
        task = asyncio.ensure_future(self._perform(ticket, stop, wakeup))
        attempt = self._attempts[ticket] = _Attempt(task, stop, wakeup)
        task.add_done_callback(partial(self._on_attempt_done, ticket))
        return attempt

    def _perform(self, ticket: Ticket, stop: Stop, wakeup: Wakeup) -> Coroutine[Any, Any, None]:
        if ticket.work.is_session:
            return Supervisor(self._deps, self._ledger, self._dispatcher, self._machine, ticket, stop, wakeup).run()
        return self._blocking(partial(self._chores.perform, ticket, stop, wait_for_space=True))

    def _on_attempt_done(self, ticket: Ticket, task: "asyncio.Task[None]") -> None:
        del self._attempts[ticket]
        self._record_failure(task)
        self._wakeup.nudge()

    def _record_failure(self, task: "asyncio.Task[None]") -> None:
        error = None if task.cancelled() else task.exception()
        # An attempt that could not reach the log is taken back when its heartbeat expires.
        if error and not (isinstance(error, StorageFault) and self._outages.may_pass(error)):
            self._failure = self._failure or error
            self._close()


@asynccontextmanager
async def running(runner: Runner) -> AsyncIterator[Runner]:
    """Run the runner for the length of the block. If it fails, interrupt the block and raise its error."""
    error: BaseException | None = None
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(runner._run())
            try:
                yield runner
            finally:
                runner._close()
    except BaseExceptionGroup as errors:
        error = errors.exceptions[0]
    if error:
        raise error
