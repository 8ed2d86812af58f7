"""The rules for permission requests. Only the user or their approval policy answers."""

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.aggregates.permission_request import (
    TRANSITIONS,
    Approval,
    ApprovalAllowed,
    ApprovalDenied,
    ApprovalRequested,
    PermissionRequest,
    PolicyApplied,
)
from worksworn.domain.aggregates.session import QuestionOpened, QuestionSettled, Session
from worksworn.domain.aggregates.task import AllowedCommand
from worksworn.domain.aggregates.task_events import CommandAllowed
from worksworn.domain.aggregates.work_claim import ROLES
from worksworn.domain.commands import DecideApproval
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.retries import block_subtask, block_task
from worksworn.domain.rules.work_fencing import expire_permission_requests, open_session, require_claim, revoke
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.ids import ApprovalId, derive_id
from worksworn.domain.work_reports import ExpireApproval, RequestApproval, WithdrawQuestions


def request_approval(tx: Transaction, call: RequestApproval) -> str:
    session = open_session(tx, call.ticket, *ROLES)
    # A command is never shortened, because the user must be able to read everything that they allow.
    asked = "".join((call.request.command or "", *call.request.paths))
    problems = limits.text_problems("The command with its paths", asked, limits.COMMAND, required=False)
    refuse_all("invalid_arguments", "Cannot ask for permission", problems)
    request = evolve(call.request, title=limits.excerpt(call.request.title))
    approval = ApprovalId(derive_id("p", session.id, session.questions))
    tx.follow(ApprovalRequested(approval, session.task, session.id, request, tx.now + tx.policy.approval_timeout_s))
    tx.follow(QuestionOpened(session.id, approval))
    task = tx.task(session.task)
    policy = task.contract.pins.approval_policy
    allowed = (policy == "allow" and not task.unconfirmed) or _as_allowed(session, request) in task.allowed_commands
    if allowed or policy == "deny":
        tx.follow(PolicyApplied(approval, allowed=policy != "deny"))
        tx.follow(QuestionSettled(session.id, approval))
    return approval


def withdraw_permission_requests(tx: Transaction, report: WithdrawQuestions) -> str:
    require_claim(tx, report.ticket)
    expire_permission_requests(tx, tx.session(report.ticket.id), "the agent withdrew the request")
    return report.ticket.id


def decide_approval(tx: Transaction, command: DecideApproval) -> str:
    approval = tx.get(Approval, command.approval_id)
    tx.emit(ApprovalAllowed(approval.id) if command.allow else ApprovalDenied(approval.id))
    if tx.now >= approval.expires_at:
        raise TRANSITIONS.wrong_status("allow" if command.allow else "deny", approval.id, "expired", approval.task)
    tx.follow(QuestionSettled(approval.session, approval.id))
    if command.for_task:
        _allow_for_task(tx, approval, command.allow)
    return approval.id


def _allow_for_task(tx: Transaction, approval: Approval, allow: bool) -> None:
    allowed = _as_allowed(tx.session(approval.session), approval.request)
    if not (allow and allowed):
        raise Refused(
            "invalid_arguments",
            f"Cannot answer request {approval.id} for the rest of its task: only a command can be allowed in that"
            f" way. Run `worksworn allow {approval.id}` or `worksworn deny {approval.id}`.",
        )
    task = tx.task(approval.task)
    if allowed not in task.allowed_commands:
        tx.emit(CommandAllowed(task.id, allowed))
    # Workers that run side by side often wait on the same command.
    for session in map(tx.session, task.live):
        for other in [tx.get(Approval, asked) for asked in session.asking]:
            if tx.now < other.expires_at and _as_allowed(session, other.request) == allowed:
                tx.follow(PolicyApplied(other.id, allowed=True))
                tx.follow(QuestionSettled(session.id, other.id))


def _as_allowed(session: Session, request: PermissionRequest) -> AllowedCommand | None:
    if request.command is None or not request.can_allow_for_task:
        return None
    # The same text can do more harm in a read-only or an unconfined session, so each kind has its own answers.
    folder = request.folder or request.directory or "."
    return AllowedCommand(request.command, folder, read_only=not session.spec.writes, confined=session.confined)


def expire_approval(tx: Transaction, command: ExpireApproval) -> str:
    """Expire a request that timed out. Stop its session and block its work, so that it does not keep asking."""
    approval = tx.get(Approval, command.approval_id)
    if approval.status != "pending" or tx.now < approval.expires_at:
        return approval.id
    session = tx.session(approval.session)
    work = session.spec.ticket.work
    expire_permission_requests(tx, session, "nobody answered in time")
    revoke(tx, work.subject, work.kind)
    asked = limits.excerpt(approval.request.command or approval.request.title, limits.NOTE)
    detail = f"The {session.spec.role} session asked for permission, and nobody answered in time: {asked}"
    if session.spec.subtask:
        block_subtask(tx, tx.subtask(session.spec.subtask), "approval_expired", detail)
    else:
        block_task(tx, tx.task(session.task), "approval_expired", detail)
    return approval.id
