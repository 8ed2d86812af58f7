"""Takes over the work of a runner that died or froze, and cleans up after any attempt that has ended."""

from collections.abc import Sequence
from contextlib import suppress

from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.work_claim import Claim, Ticket
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.work_reports import EndWork
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import drop_checkout
from worksworn.engine.write.ledger import Ledger


def end_abandoned(deps: Dependencies, ledger: Ledger, claims: Sequence[Claim]) -> None:
    """End each attempt whose owner has died or has let its heartbeat expire, which makes its work due again."""
    expiries = deps.leases.expiries() if claims else {}
    for claim in claims:
        assert claim.owner is not None
        dead = deps.processes.is_gone(claim.owner)
        now, until = deps.clock.now(), max(claim.lease_until, expiries.get(claim.ticket.id, 0))
        if not (dead or now > until):
            continue
        # The attempt is contained only if its owner was local and is dead: a frozen owner may wake and start an agent.
        contained = clear_away(deps, ledger, claim.ticket) and dead and deps.topology.is_local(claim.owner)
        detail = "Its runner died." if dead else "Its runner stopped responding."
        session = ledger.now().find(Session, claim.ticket.id)
        usage = Usage(agent_time_s=max(min(now, until) - session.started_at, 0.0)) if session else Usage()
        end_attempt(ledger, EndWork(claim.ticket, "lost", detail, usage, contained=contained))


def clear_away(deps: Dependencies, ledger: Ledger, ticket: Ticket) -> bool:
    """End an attempt's processes and remove its read-only checkout. Return whether no process is left."""
    contained = deps.processes.end(ticket.id)
    if ticket.work.is_session:
        world = ledger.now()
        session = world.session(ticket.id)
        # An unreachable repository must not keep the session's slot taken.
        with suppress(Fault, Refused):
            drop_checkout(deps, world, session)
    return contained


def end_attempt(ledger: Ledger, report: EndWork) -> None:
    """Record the end of an attempt, unless another runner has already ended it."""
    try:
        ledger.send(report)
    except Refused as refusal:
        if refusal.code != "stale_attempt":
            raise
