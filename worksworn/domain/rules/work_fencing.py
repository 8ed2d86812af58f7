"""Fencing: only the attempt that holds a work item's claim may report on it, and only until it is revoked."""

from worksworn.domain.aggregates.permission_request import ApprovalExpired
from worksworn.domain.aggregates.session import QuestionSettled, Session
from worksworn.domain.aggregates.work_claim import Claim, Ticket, Work, WorkEnded, WorkKind, WorkRevoked, describe_work
from worksworn.domain.errors import Refused
from worksworn.domain.transaction import Transaction
from worksworn.domain.world import World


def require_claim(world: World, ticket: Ticket) -> Claim:
    """Return this attempt's claim, even if it is revoked. Refuses with ``stale_attempt`` if the attempt is over."""
    claim = world.claim(ticket.work)
    if claim.owner is None or claim.attempt != ticket.attempt:
        raise Refused(
            "stale_attempt",
            f"Cannot report on {describe_work(ticket.work)}: attempt {ticket.attempt} is over. Stop working on it.",
        )
    return claim


def require_live(world: World, ticket: Ticket, *kinds: WorkKind) -> None:
    """Refuse unless the attempt holds its claim, is not revoked, and is of one of these ``kinds``."""
    if require_claim(world, ticket).revoked:
        raise Refused(
            "stale_attempt",
            f"Cannot report on {describe_work(ticket.work)}: this attempt was cancelled. Stop working on it.",
        )
    if ticket.work.kind not in kinds:
        raise Refused(
            "forbidden",
            f"Cannot make this call during {describe_work(ticket.work)}: it is only for other kinds of work"
            f" ({', '.join(kinds)}). Use only the calls that are meant for this work.",
        )


def open_session(world: World, ticket: Ticket, *kinds: WorkKind) -> Session:
    """Return the attempt's live session. Refuses with ``session_closed`` if it has already submitted its result."""
    require_live(world, ticket, *kinds)
    session = world.session(ticket.id)
    if session.closed:
        raise Refused(
            "session_closed", "Cannot make this call: this session has already submitted its result. End your turn."
        )
    return session


def finish_chore(tx: Transaction, ticket: Ticket, kind: WorkKind) -> str:
    """Release a chore's claim as finished, and return the id of the chore's subject."""
    require_live(tx, ticket, kind)
    tx.emit(WorkEnded(ticket.work.key, "finished"))
    return ticket.work.subject


def revoke(tx: Transaction, subject: str, *kinds: WorkKind) -> None:
    """Tell any running attempts of these ``kinds`` on ``subject`` to stop."""
    for kind in kinds:
        claim = tx.claim(Work(kind, subject))
        if claim.owner is not None and not claim.revoked:
            tx.follow(WorkRevoked(claim.work.key))
            if claim.work.is_session:
                expire_permission_requests(tx, tx.session(claim.ticket.id), "its session was stopped")


def expire_permission_requests(tx: Transaction, session: Session, reason: str) -> None:
    for approval in session.asking:
        tx.follow(ApprovalExpired(approval, reason))
        tx.follow(QuestionSettled(session.id, approval))
