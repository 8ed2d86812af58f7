"""Performs chores, the work items that need no agent, and always ends their claims."""

import logging
import time
from collections.abc import Callable
from functools import partial
from operator import call
from threading import Event as Stop
from threading import Thread

from worksworn.domain.aggregates.work_claim import Ticket, Work
from worksworn.domain.errors import Refused, StorageFault, WorkswornError, tells_of_full_disk
from worksworn.domain.rules.work_fencing import require_live
from worksworn.domain.work_reports import DISK_FULL, EndWork, FinishMerge, Report
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.work import chores, full_disk
from worksworn.engine.work.crash_recovery import clear_away, end_attempt, end_isolation, tidy_after_waking
from worksworn.engine.work.dispatcher import Dispatcher, Scope
from worksworn.engine.work.machine_watch import MachineWatch
from worksworn.engine.write.ledger import Ledger
from worksworn.engine.write.user_edits import notice_commits
from worksworn.projections import due_work_view

WATCH_S = 0.2
BUSY_S = 0.05

_CHORES: dict[str, Callable[[Dependencies, World, Ticket, Stop], Report]] = {
    "check-base": chores.check_base,
    "collect": chores.collect,
    "check-tip": chores.check_tip,
    "cleanup": chores.cleanup,
    "tidy": chores.tidy,
}


def end_for_error(error: Exception, ticket: Ticket, stop: Stop) -> EndWork:
    """Return the report that ends an attempt which raised this error."""
    if isinstance(error, WorkswornError | OSError) and tells_of_full_disk(str(error)):
        return EndWork(ticket, "released", str(error), cause=DISK_FULL)
    if not isinstance(error, WorkswornError):
        # This is a bug in the engine or an adapter, so keep its traceback.
        logging.getLogger("worksworn").error("A work item failed.", exc_info=error)
        return EndWork(ticket, "failed", f"{type(error).__name__}: {error}")
    if stop.is_set() or error.code == "stale_attempt":
        return EndWork(ticket, "released", error.message)
    # A storage fault is not the work's failure, so it is retried like a crash, under the same limit.
    return EndWork(ticket, "lost" if isinstance(error, StorageFault) else "failed", error.message, cause=error.code)


class ChoreRunner:
    """``merge`` performs a lane's merge chore. It is passed in because the merge queue is built on this class."""

    def __init__(
        self, deps: Dependencies, ledger: Ledger, dispatcher: Dispatcher, merge: Callable[[World, Ticket, Stop], Report]
    ) -> None:
        self._deps = deps
        self._ledger = ledger
        self._dispatcher = dispatcher
        self._merge = merge
        self._machine = MachineWatch(deps.clock)

    def perform(self, ticket: Ticket, stop: Stop, *, wait_for_space: bool = False) -> None:
        """Perform a claimed chore. Raise only if the log cannot be written, which leaves the claim to recovery."""
        write = partial(full_disk.when_there_is_space, stop) if wait_for_space else call
        try:
            report = self._deps.topology.with_exchange_retries(stop, lambda: self._report(ticket, stop))
            # Checks that were stopped prove nothing, but a branch that has moved must be recorded.
            if stop.is_set() and not (isinstance(report, FinishMerge) and report.landed):
                report = EndWork(ticket, "released")
            # A caller that waits for a merge must learn why it failed, and be able to repeat it at once.
            if wait_for_space or not isinstance(report, FinishMerge):
                report = full_disk.excused(report)
            write(self._ledger.repeatable(report))
        except Exception as error:
            write(partial(end_attempt, self._ledger, end_for_error(error, ticket, stop)))

    def _report(self, ticket: Ticket, stop: Stop) -> Report:
        world = self._ledger.now()
        # If the claim was revoked before the chore began, its subject may not be in the state that the chore expects.
        require_live(world, ticket, ticket.work.kind)
        if ticket.work.kind == "check-tip":
            notice_commits(self._deps, world, self._ledger.send, world.task(ticket.work.subject))
            require_live(world := self._ledger.now(), ticket, ticket.work.kind)
        try:
            if ticket.work.kind == "merge":
                return self._merge(world, ticket, stop)
            return _CHORES[ticket.work.kind](self._deps, world, ticket, stop)
        finally:
            end_isolation(self._deps, self._ledger, ticket)
            tidy_after_waking(self._deps, self._ledger.now(), ticket)

    def do_due(self, scope: Scope) -> None:
        for work in tuple(self._dispatcher.due(scope, due_work_view.CHORES)):
            self.try_now(work)

    def try_now(self, work: Work) -> bool:
        """Perform the chore in this thread, or wait briefly for its holder. Return False if nobody can do it now."""
        try:
            ticket = self._dispatcher.claim(work)
        except Refused as refusal:
            topology = self._deps.topology
            elsewhere = refusal.code == "for_another_worker" and topology.runs_elsewhere(self._ledger.now(), work)
            if not (elsewhere or refusal.code in ("already_claimed", "worktree_busy")):
                return False
            self._dispatcher.recover(machine=self._machine)
            time.sleep(BUSY_S)
            self._machine.tick(BUSY_S)
        else:
            self._perform_watched(ticket)
        return True

    def _perform_watched(self, ticket: Ticket) -> None:
        stop, done = Stop(), Stop()
        watcher = Thread(target=self._keep_alive, args=(ticket, stop, done), daemon=True)
        watcher.start()
        try:
            self.perform(ticket, stop)
        except BaseException:
            clear_away(self._deps, self._ledger, ticket)
            end_attempt(self._ledger, EndWork(ticket, "released"))
            raise
        finally:
            done.set()
            watcher.join()

    def _keep_alive(self, ticket: Ticket, stop: Stop, done: Stop) -> None:
        clock, every_s = self._deps.clock, self._deps.config.lease_s / 3
        renewed = clock.now()
        while not done.wait(min(WATCH_S, every_s)):
            try:
                if abs(clock.now() - renewed) >= every_s:
                    self._dispatcher.renew([ticket.id])
                    renewed = clock.now()
                if self._dispatcher.must_stop(self._ledger.now(), ticket):
                    stop.set()
            except StorageFault as fault:
                if not fault.may_pass:
                    raise
