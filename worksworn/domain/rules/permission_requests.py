"""Questions to the person. Only a person decides, and an allowance is for one call."""

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.aggregates.permission_request import (
    Approval,
    ApprovalAllowed,
    ApprovalDenied,
    ApprovalRequested,
    PolicyApplied,
)
from worksworn.domain.aggregates.session import QuestionOpened, QuestionSettled
from worksworn.domain.aggregates.work_claim import ROLES
from worksworn.domain.commands import DecideApproval
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.retries import block_subtask, block_task
from worksworn.domain.rules.work_fencing import expire_questions, holding, open_session, revoke
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.ids import ApprovalId, derive_id
from worksworn.domain.work_reports import ExpireApproval, RequestApproval, WithdrawQuestions


def request_approval(tx: Transaction, call: RequestApproval) -> str:
    session = open_session(tx, call.ticket, *ROLES)
    # A command is never cut: the person must be able to read all that they allow.
    asked = "".join((call.request.command or "", *call.request.paths))
    refuse_all("invalid_arguments", "the request", limits.text_problems("it", asked, limits.COMMAND, required=False))
    request = evolve(call.request, title=limits.excerpt(call.request.title))
    approval = ApprovalId(derive_id("p", session.id, session.questions))
    tx.follow(ApprovalRequested(approval, session.task, session.id, request, tx.now + tx.policy.approval_timeout_s))
    tx.follow(QuestionOpened(session.id, approval))
    task = tx.task(session.task)
    policy = task.contract.pins.approval_policy
    if policy == "deny" or (policy == "allow" and not task.unconfirmed):
        tx.follow(PolicyApplied(approval, allowed=policy == "allow"))
        tx.follow(QuestionSettled(session.id, approval))
    return approval


def withdraw_questions(tx: Transaction, report: WithdrawQuestions) -> str:
    holding(tx, report.ticket)
    expire_questions(tx, tx.session(report.ticket.id), "the agent took the question back")
    return report.ticket.id


def decide_approval(tx: Transaction, command: DecideApproval) -> str:
    approval = tx.get(Approval, command.approval_id)
    tx.emit(ApprovalAllowed(approval.id) if command.allow else ApprovalDenied(approval.id))
    if tx.now >= approval.expires_at:
        raise Refused("approval_settled", f"approval {approval.id} has expired; retry the task to be asked again")
    tx.follow(QuestionSettled(approval.session, approval.id))
    return approval.id


def expire_approval(tx: Transaction, command: ExpireApproval) -> str:
    """Stop the session and block its work, so that it does not ask again in a loop."""
    approval = tx.get(Approval, command.approval_id)
    if approval.status != "pending" or tx.now < approval.expires_at:
        return approval.id
    session = tx.session(approval.session)
    work = session.spec.ticket.work
    expire_questions(tx, session, "nobody answered in time")
    revoke(tx, work.subject, work.kind)
    asked = limits.excerpt(approval.request.command or approval.request.title, limits.NOTE)
    detail = f"nobody answered in time whether the {session.spec.role} may do this: {asked}"
    if session.spec.subtask:
        block_subtask(tx, tx.subtask(session.spec.subtask), "approval_expired", detail)
    else:
        block_task(tx, tx.task(session.task), "approval_expired", detail)
    return approval.id
