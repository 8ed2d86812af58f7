"""The rules for claiming a work item. Exactly one claimant wins, and a session also takes a slot."""

from worksworn.domain import due_work, limits
from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.permission_request import Approval, ApprovalExtended
from worksworn.domain.aggregates.session import (
    ContextRecorded,
    SessionConfined,
    SessionFellBack,
    SessionPaused,
    SessionSpec,
    SessionStarted,
    UsageReported,
)
from worksworn.domain.aggregates.session_slots import SLOTS, SlotTaken
from worksworn.domain.aggregates.settings import SETTINGS, StoredSettings, effective_policy
from worksworn.domain.aggregates.subtask import Subtask, SubtaskStarted
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.task_events import SessionCounted, TaskResumed
from worksworn.domain.aggregates.work_claim import ROLES, Ticket, Work, WorkClaimed, describe_work
from worksworn.domain.aggregates.worktree import WorktreeMarked, WorktreeOrdered, WorktreeReopened, WorktreeSpec
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.resuming import worktree_to_reopen
from worksworn.domain.rules.merge_lanes import retire
from worksworn.domain.rules.merge_outcomes import start_batch
from worksworn.domain.rules.task_start_limit import admit
from worksworn.domain.rules.work_fencing import require_claim, require_live
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.budget import Usage, exhausted, require_valid_usage
from worksworn.domain.value_objects.ids import SubtaskId, WorktreeId, branch_name, derive_id, prefix_of
from worksworn.domain.work_reports import (
    ClaimWork,
    RecordConfinement,
    RecordContext,
    RecordFallback,
    RecordPause,
    ReportUsage,
)


def claim_work(tx: Transaction, command: ClaimWork) -> str:
    work = command.work
    claim = tx.claim(work)
    if claim.owner is not None:
        raise _unclaimable("already_claimed", work, f"{claim.owner.name} has already claimed it. Choose other work.")
    if not due_work.is_due(tx, work):
        raise _unclaimable("not_due", work, "it is not due. List the due work again, and choose from that.")
    if tx.now < claim.not_before:
        delay = limits.duration(claim.not_before - tx.now)
        raise _unclaimable("backing_off", work, f"its last attempt failed. Try again in {delay}.")
    for other in _worktree_users(tx, work):
        if tx.claim(other).owner is not None:
            why = f"{describe_work(other)} is still using its worktree. Try again when that has ended."
            raise _unclaimable("worktree_busy", work, why)
    if work.kind == "worker" and (last := worktree_to_reopen(tx, tx.subtask(work.subject))) and not last.removed:
        why = "the worktree of its last round is being removed. Try again when that has ended."
        raise _unclaimable("worktree_busy", work, why)
    ticket, task = Ticket(work, claim.attempt + 1), due_work.task_of(tx, work)
    if task and work.is_session and (block := tx.task(task).block):
        # Sessions stay due only under a usage-limit block. If the wait is not over, the claim is refused below.
        tx.follow(TaskResumed(task, block.resume))
    tx.emit(WorkClaimed(work.key, ticket, task, command.owner, tx.now + tx.policy.lease_s))
    if work.kind == "merge":
        start_batch(tx, tx.get(Lane, work.subject))
    elif work.is_session and task:
        admit(tx, tx.task(task), command.underway)
        _start_session(tx, tx.task(task), ticket)
    return str(ticket.attempt)


def _unclaimable(code: str, work: Work, why: str) -> Refused:
    return Refused(code, f"Cannot claim {describe_work(work)}: {why}")


def record_confinement(tx: Transaction, report: RecordConfinement) -> str:
    require_live(tx, report.ticket, *ROLES)
    tx.emit(SessionConfined(report.ticket.id))
    return report.ticket.id


def record_context(tx: Transaction, report: RecordContext) -> str:
    """Record a session's context. A revoked session may still report, because its successor will continue it (RS2)."""
    require_claim(tx, report.ticket)
    session = tx.session(report.ticket.id)
    problems = limits.text_problems("Its id", report.context, limits.NOTE)
    refuse_all("invalid_arguments", f"Cannot record the context of session {session.id}", problems)
    require_valid_usage(Usage(cost=report.cost))
    tx.emit(ContextRecorded(session.id, report.context, report.resumed, report.told, report.cost))
    return session.id


def report_usage(tx: Transaction, report: ReportUsage) -> str:
    """Add to a session's usage. A revoked session may still report, because it has already used the tokens."""
    require_claim(tx, report.ticket)
    require_valid_usage(report.usage)
    session = tx.session(report.ticket.id)
    tx.emit(UsageReported(session.id, Usage(tokens=report.usage.tokens, cost=report.usage.cost)))
    return session.id


def record_pause(tx: Transaction, report: RecordPause) -> str:
    """Take a pause out of a session's time, and out of the time that the user has to answer it (BU5)."""
    require_claim(tx, report.ticket)
    require_valid_usage(Usage(agent_time_s=abs(report.paused_s)))
    session = tx.session(report.ticket.id)
    tx.emit(SessionPaused(session.id, report.paused_s))
    for approval in session.asking:
        tx.emit(ApprovalExtended(approval, tx.get(Approval, approval).expires_at + report.paused_s))
    return session.id


def record_fallback(tx: Transaction, report: RecordFallback) -> str:
    require_live(tx, report.ticket, "worker")
    if tx.session(report.ticket.id).spec.kind == "code":
        tx.emit(SessionFellBack(report.ticket.id))
    return report.ticket.id


def _worktree_users(tx: Transaction, work: Work) -> list[Work]:
    """Return the other work items that may still be using a worktree that ``work`` needs, while they stop."""
    match work.kind:
        case "worker":
            return [Work("collect", work.subject)]
        case "merge":
            return [Work("repair", tx.get(Lane, work.subject).jobs[0])]
        case "cleanup":
            spec = tx.worktree(work.subject).spec
            if spec.subtask:
                return [Work("worker", spec.subtask), Work("collect", spec.subtask)]
            return [Work("repair", spec.scene_of)] if spec.scene_of else []
    return []


def _start_session(tx: Transaction, task: Task, ticket: Ticket) -> None:
    role, subject, pins = ticket.work.kind, ticket.work.subject, task.contract.pins
    assert role in ROLES
    policy = effective_policy(tx.policy, tx.find(StoredSettings, SETTINGS))
    delegation = tx.subtask(subject).delegation if role == "worker" else None
    kind = delegation.kind if delegation else None
    agent, model = policy.agent_for(role, pins, kind)
    _require_slot(tx, task, agent, policy.max_sessions)
    writes = role in ("worker", "repair") and pins.permission == "workspace-write" and kind != "read-only"
    subtask: SubtaskId | None = None
    worktree: WorktreeId | None = None
    if role == "worker":
        subtask, worktree = SubtaskId(subject), _worktree(tx, task, tx.subtask(subject), ticket, writes)
        tx.emit(SubtaskStarted(subtask, ticket.id, worktree))
    elif role == "repair":
        job = tx.job(subject)
        subtask, worktree = job.order.subtask, job.conflict.scene if job.conflict else None
    spec = SessionSpec(ticket, role, task.id, subtask, agent, model, writes, worktree, kind)
    tx.emit(SessionStarted(ticket.id, spec, tx.now))
    tx.emit(SlotTaken(SLOTS, ticket.id, policy.max_sessions))
    tx.emit(SessionCounted(task.id, ticket.id))


def _require_slot(tx: Transaction, task: Task, agent: str | None, cap: int) -> None:
    slots = tx.slots()
    if len(slots.taken) >= cap:
        raise Refused(
            "no_slot",
            f"Cannot start a session for task {task.id}: every session slot is taken (the cap is {cap}). Wait for a"
            " session to end, or raise `max_sessions`.",
        )
    if len(task.live) >= (task.options.max_sessions or cap):
        raise Refused(
            "task_cap",
            f"Cannot start a session for task {task.id}: it is at its own session cap. Wait for one of its sessions to"
            " end.",
        )
    if key := exhausted(task.budget, due_work.committed(tx, task, tx.now)):
        raise Refused(
            "budget_spent",
            f"Cannot start a session for task {task.id}: it has reached its budget for {key}. Raise the budget to"
            " continue.",
        )
    if tx.now < slots.limited_until(agent):
        name, delay = f"agent {agent!r}" if agent else "its agent", limits.duration(slots.limited_until(agent) - tx.now)
        raise Refused(
            "usage_limit",
            f"Cannot start a session for task {task.id}: {name} is at its usage limit. Try again in {delay}.",
        )


def _worktree(tx: Transaction, task: Task, subtask: Subtask, ticket: Ticket, writes: bool) -> WorktreeId | None:
    """Return the last attempt's or round's worktree, or record a new one. Return None if the worker needs none."""
    if not (writes and task.source and task.integration_branch):
        retire(tx, subtask.worktree)
        return None
    # Do not reuse a worktree whose removal failed. It may have been given up because a process still writes to it.
    if subtask.worktree and (earlier := tx.worktree(subtask.worktree)).usable and earlier.error is None:
        if earlier.status == "vanished":
            # The folder is recreated from its branch, which may have commits from earlier attempts.
            tx.emit(WorktreeMarked(earlier.id, "active"))
        return earlier.id
    if last := worktree_to_reopen(tx, subtask):
        tx.emit(WorktreeReopened(last.id))
        return last.id
    worktree, title = WorktreeId(derive_id("w", ticket.id)), subtask.assignment.title
    spec = WorktreeSpec(
        task.source.repo,
        title,
        branch_name(title, worktree, prefix_of(task.integration_branch)),
        task.integration_branch,
        task=task.id,
        subtask=subtask.id,
        origin=task.options.origin,
        correlation_id=task.options.correlation_id,
    )
    tx.emit(WorktreeOrdered(worktree, spec, tx.now))
    return worktree
