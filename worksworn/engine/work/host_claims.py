"""Leases sessions to a host that runs its own agents, in its own folders, on tasks without git."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from attrs import frozen

from worksworn import validation
from worksworn.domain.aggregates.work_claim import ROLES, Owner, Role, Ticket
from worksworn.domain.brief import Brief, brief_for
from worksworn.domain.due_work import task_of
from worksworn.domain.errors import Refused
from worksworn.domain.work_reports import EndWork
from worksworn.engine.work.crash_recovery import end_attempt
from worksworn.engine.work.dispatcher import Dispatcher, Scope
from worksworn.engine.write.ledger import Ledger
from worksworn.projections import due_work_view


@frozen
class Lease:
    """A session that a host holds.

    ``brief`` says what its agent must do. Every report on the session carries ``ticket``, and ``EndWork`` ends it.
    """

    ticket: Ticket
    brief: Brief


class Claims:
    """Leases sessions of tasks without git to a host that runs its own agents. This is ``Engine.claims``."""

    def __init__(self, ledger: Ledger, dispatcher: Dispatcher) -> None:
        self._ledger = ledger
        self._dispatcher = dispatcher

    def take(self, owner: str, *, task: str | None = None, roles: Collection[Role] = ROLES) -> Lease | None:
        """Lease the next due session for ``lease_s`` seconds. Return None if nothing is due, or no slot is free."""
        taker = _named(owner)
        scope = Scope(task, validation.parse(tuple[Role, ...], [*roles], "invalid_arguments", "roles"))
        self._dispatcher.recover()
        for work in self._dispatcher.due(scope, due_work_view.SESSIONS):
            world = self._ledger.now()
            if (task_id := task_of(world, work)) and world.task(task_id).source is None:
                with suppress(Refused):
                    return self._lease(self._dispatcher.claim(work, taker))
        return None

    def held(self, owner: str) -> Sequence[Lease]:
        """Return the leases that ``owner`` still holds, so that it can resume them after a restart."""
        holder = _named(owner)
        return [self._lease(claim.ticket) for claim in self._dispatcher.held() if claim.owner == holder]

    def renew(self, ticket: Ticket) -> bool:
        """Extend the lease. False means that it was cancelled or taken over: stop the agent, then ``release`` it."""
        self._dispatcher.renew([ticket.id])
        return not self._dispatcher.must_stop(self._ledger.now(), ticket)

    def release(self, ticket: Ticket) -> None:
        """Give the session back without using up an attempt. This does nothing if the session has already ended."""
        end_attempt(self._ledger, EndWork(ticket, "released"))

    def _lease(self, ticket: Ticket) -> Lease:
        world = self._ledger.now()
        return Lease(ticket, brief_for(world, world.session(ticket.id)))


def _named(owner: str) -> Owner:
    return Owner(validation.parse(str, owner, "invalid_arguments", "owner"))
