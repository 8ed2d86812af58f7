"""Taking a work item. Exactly one claimant wins, and a session also takes a slot."""

from worksworn.domain import due_work
from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.session import (
    SessionConfined,
    SessionFellBack,
    SessionSpec,
    SessionStarted,
    UsageReported,
)
from worksworn.domain.aggregates.session_slots import SLOTS, SlotTaken
from worksworn.domain.aggregates.settings import SETTINGS, StoredSettings, in_force
from worksworn.domain.aggregates.subtask import Subtask, SubtaskStarted
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.task_events import SessionCounted, TaskResumed
from worksworn.domain.aggregates.work_claim import ROLES, Ticket, Work, WorkClaimed
from worksworn.domain.aggregates.worktree import WorktreeMarked, WorktreeOrdered, WorktreeSpec
from worksworn.domain.errors import Refused
from worksworn.domain.rules.merge_lanes import retire
from worksworn.domain.rules.merge_outcomes import start_batch
from worksworn.domain.rules.work_fencing import holding, require_live
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.budget import Usage, exhausted, require_countable
from worksworn.domain.value_objects.ids import SubtaskId, WorktreeId, branch_name, derive_id
from worksworn.domain.work_reports import ClaimWork, RecordConfinement, RecordFallback, ReportUsage


def claim_work(tx: Transaction, command: ClaimWork) -> str:
    work = command.work
    claim = tx.claim(work)
    if claim.owner is not None:
        raise Refused("already_claimed", f"{work.key} is held by {claim.owner.name}")
    if not due_work.is_wanted(tx, work):
        raise Refused("not_due", f"{work.key} is not due")
    if tx.now < claim.not_before:
        raise Refused("backing_off", f"{work.key} failed, and is tried again in {claim.not_before - tx.now:.0f} s")
    for other in _sharers(tx, work):
        if tx.claim(other).owner is not None:
            raise Refused("worktree_busy", f"{work.key} waits for {other.key} to leave its worktree")
    ticket, task = Ticket(work, claim.attempt + 1), due_work.task_of(tx, work)
    if task and work.is_session and (block := tx.task(task).block):
        # A session is due under no other block than a usage limit, and is refused below unless that is over.
        tx.follow(TaskResumed(task, block.resume))
    tx.emit(WorkClaimed(work.key, ticket, task, command.owner, tx.now + tx.policy.lease_s))
    if work.kind == "merge":
        start_batch(tx, tx.get(Lane, work.subject))
    elif work.is_session and task:
        _start_session(tx, tx.task(task), ticket)
    return str(ticket.attempt)


def record_confinement(tx: Transaction, report: RecordConfinement) -> str:
    require_live(tx, report.ticket, *ROLES)
    tx.emit(SessionConfined(report.ticket.id))
    return report.ticket.id


def report_usage(tx: Transaction, report: ReportUsage) -> str:
    """A session that was called off has still spent it."""
    holding(tx, report.ticket)
    require_countable(report.usage)
    session = tx.session(report.ticket.id)
    tx.emit(UsageReported(session.id, Usage(tokens=report.usage.tokens, cost=report.usage.cost)))
    return session.id


def record_fallback(tx: Transaction, report: RecordFallback) -> str:
    require_live(tx, report.ticket, "worker")
    if tx.session(report.ticket.id).spec.kind == "code":
        tx.emit(SessionFellBack(report.ticket.id))
    return report.ticket.id


def _sharers(tx: Transaction, work: Work) -> list[Work]:
    """Other work that, while it winds down, may still be in a worktree that this work needs."""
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
    policy = in_force(tx.policy, tx.find(StoredSettings, SETTINGS))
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
        raise Refused("no_slot", f"all {cap} session slots are taken")
    if len(task.live) >= (task.options.max_sessions or cap):
        raise Refused("task_cap", f"task {task.id} has all the sessions that it may have at once")
    if key := exhausted(task.budget, due_work.committed(tx, task, tx.now)):
        raise Refused("budget_spent", f"task {task.id} has no budget for {key} left")
    if tx.now < slots.limited_until(agent):
        raise Refused("usage_limit", f"{agent} is at its usage limit for {slots.limited_until(agent) - tx.now:.0f} s")


def _worktree(tx: Transaction, task: Task, subtask: Subtask, ticket: Ticket, writes: bool) -> WorktreeId | None:
    """The earlier attempt's worktree, or a new one."""
    if not (writes and task.source and task.integration_branch):
        retire(tx, subtask.worktree)
        return None
    # One whose removal failed was given up for a reason, which may be that something still writes there.
    if subtask.worktree and (earlier := tx.worktree(subtask.worktree)).usable and earlier.error is None:
        if earlier.status == "vanished":
            # It is made again from its branch, which may have earlier attempts' commits.
            tx.emit(WorktreeMarked(earlier.id, "active"))
        return earlier.id
    worktree, title = WorktreeId(derive_id("w", ticket.id)), subtask.assignment.title
    spec = WorktreeSpec(
        task.source.repo,
        title,
        branch_name(title, worktree),
        task.integration_branch,
        task=task.id,
        subtask=subtask.id,
        origin=task.options.origin,
        correlation_id=task.options.correlation_id,
    )
    tx.emit(WorktreeOrdered(worktree, spec, tx.now))
    return worktree
