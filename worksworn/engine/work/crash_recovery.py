"""Takes over the work of a runner that died or froze, and cleans up after any attempt that has ended."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.work_claim import Claim, Ticket
from worksworn.domain.errors import Fault, Refused, StorageFault, WorkswornError, tells_of_full_disk
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.work_reports import EndWork, RecordRepositoryChanges
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import drop_checkout, tidy_refs
from worksworn.engine.write.ledger import Ledger


def end_abandoned(deps: Dependencies, ledger: Ledger, claims: Sequence[Claim], just_woke: Callable[[], bool]) -> None:
    """End each attempt whose owner has died or has let its heartbeat expire, which makes its work due again.

    Just after a pause every heartbeat has expired, so the owners get time to renew theirs.
    """
    expiries = deps.leases.expiries() if claims else {}
    for claim in claims:
        assert claim.owner is not None
        dead = deps.processes.is_gone(claim.owner)
        now, until = deps.clock.now(), max(claim.lease_until, expiries.get(claim.ticket.id, 0))
        if not (dead or (now > until and not just_woke())):
            continue
        # The attempt is contained only if its owner was local and is dead: a frozen owner may wake and start an agent.
        contained = clear_away(deps, ledger, claim.ticket) and dead and deps.topology.is_local(claim.owner)
        detail = "Its runner died." if dead else "Its runner stopped responding."
        session = ledger.now().find(Session, claim.ticket.id)
        usage = Usage(agent_time_s=session.elapsed_s(min(now, until))) if session else Usage()
        end_attempt(ledger, EndWork(claim.ticket, "lost", detail, usage, contained=contained))


def clear_away(deps: Dependencies, ledger: Ledger, ticket: Ticket) -> bool:
    """End an attempt's processes and isolation, and remove its read-only checkout. Return whether none is left."""
    contained = deps.processes.end(ticket.id)
    end_isolation(deps, ledger, ticket)
    if ticket.work.is_session:
        world = ledger.now()
        session = world.session(ticket.id)
        # An unreachable repository must not keep the session's slot taken.
        with suppress(Fault, Refused):
            drop_checkout(deps, world, session)
        tidy_after_waking(deps, world, ticket)
    return contained


def tidy_after_waking(deps: Dependencies, world: World, ticket: Ticket) -> None:
    """Tidy a task again if it was archived while this attempt was frozen, since that may have restored its branch."""
    claim = world.claim(ticket.work)
    was_taken_over = claim.owner is None or claim.ticket != ticket
    if was_taken_over and claim.task and (task := world.task(claim.task)).status == "archived":
        with suppress(Fault, Refused):
            if task.source and deps.topology.is_primary(task.source.repo):
                tidy_refs(deps, world, task)


def end_isolation(deps: Dependencies, ledger: Ledger, ticket: Ticket) -> None:
    """Take back the checkout that an attempt worked in, and record what it changed in the user's repository."""
    if deps.isolation is None:
        return
    try:
        deps.isolation.release(ticket.id, lambda found: ledger.send(RecordRepositoryChanges(ticket, tuple(found))))
    except StorageFault:
        raise
    except WorkswornError as error:
        if tells_of_full_disk(error.message):
            raise StorageFault("storage_failed", error.message) from error
        # This must not keep the claim taken. The next use of the checkout tries again, and reports the cause.
        logging.getLogger("worksworn").warning("%s", error.message)


def end_attempt(ledger: Ledger, report: EndWork) -> None:
    """Record the end of an attempt, unless another runner has already ended it."""
    try:
        ledger.send(report)
    except Refused as refusal:
        if refusal.code != "stale_attempt":
            raise
