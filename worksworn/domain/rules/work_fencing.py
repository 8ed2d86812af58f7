"""Whose report counts: only the attempt that holds the claim, until it is revoked."""

from worksworn.domain.aggregates.permission_request import ApprovalExpired
from worksworn.domain.aggregates.session import QuestionSettled, Session
from worksworn.domain.aggregates.work_claim import Claim, Ticket, Work, WorkEnded, WorkKind, WorkRevoked
from worksworn.domain.errors import Refused
from worksworn.domain.transaction import Transaction
from worksworn.domain.world import World


def holding(world: World, ticket: Ticket) -> Claim:
    """The claim of this attempt, revoked or not. Refuses with ``stale_attempt``."""
    claim = world.claim(ticket.work)
    if claim.owner is None or claim.attempt != ticket.attempt:
        raise Refused("stale_attempt", f"attempt {ticket.attempt} at {ticket.work.key} is over, so it cannot report")
    return claim


def require_live(world: World, ticket: Ticket, *kinds: WorkKind) -> None:
    if holding(world, ticket).revoked:
        raise Refused("stale_attempt", f"{ticket.work.key} was called off; stop working on it")
    if ticket.work.kind not in kinds:
        raise Refused("forbidden", f"that is for a {' or '.join(kinds)}, and this is a {ticket.work.kind}")


def open_session(world: World, ticket: Ticket, *kinds: WorkKind) -> Session:
    require_live(world, ticket, *kinds)
    session = world.session(ticket.id)
    if session.closed:
        raise Refused("session_closed", "this session has already handed in its result; end your turn")
    return session


def finish_chore(tx: Transaction, ticket: Ticket, kind: WorkKind) -> str:
    """End the claim with its report, and give the subject."""
    require_live(tx, ticket, kind)
    tx.emit(WorkEnded(ticket.work.key, "finished"))
    return ticket.work.subject


def revoke(tx: Transaction, subject: str, *kinds: WorkKind) -> None:
    for kind in kinds:
        claim = tx.claim(Work(kind, subject))
        if claim.owner is not None and not claim.revoked:
            tx.follow(WorkRevoked(claim.work.key))
            if claim.work.is_session:
                expire_questions(tx, tx.session(claim.ticket.id), "its session was stopped")


def expire_questions(tx: Transaction, session: Session, reason: str) -> None:
    for approval in session.asking:
        tx.follow(ApprovalExpired(approval, reason))
        tx.follow(QuestionSettled(session.id, approval))
