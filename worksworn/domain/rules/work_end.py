"""The rules for the end of an attempt: what usage is charged, whether the attempt failed, and what is due next."""

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import JobError, MergeReturned, RepairEnded
from worksworn.domain.aggregates.session import Session, SessionEnded, StraysDiscarded
from worksworn.domain.aggregates.session_slots import SLOTS, SlotFreed
from worksworn.domain.aggregates.subtask import AttemptInterrupted, SubtaskDelivered
from worksworn.domain.aggregates.task_events import PlanMissed, TaskEvidenceMissed, UsageCharged
from worksworn.domain.aggregates.work_claim import WAITS, Claim, Ending, WorkEnded
from worksworn.domain.aggregates.worktree import WorktreeKept
from worksworn.domain.rules.merge_lanes import retire
from worksworn.domain.rules.merge_outcomes import applying, record_merge_failure
from worksworn.domain.rules.provider_waits import block_if_long, pause_agent
from worksworn.domain.rules.retries import block_subtask, block_task, escalate_conflict, fail_attempt
from worksworn.domain.rules.task_rework import redo
from worksworn.domain.rules.work_fencing import expire_permission_requests, require_claim
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.budget import Usage, require_valid_usage
from worksworn.domain.value_objects.feedback import Feedback, by_user
from worksworn.domain.work_reports import AGENT_CRASHED, DISK_FULL, MACHINE_SLEPT, EndWork, MergeFailure

PLANNER_SESSIONS = 2
"""The task is blocked after this many planner sessions in a row end without a plan."""
LONGEST_BACKOFF_S = 3600
USAGE_LIMITS = 30
"""The work fails after this many usage limits in a row, about a day of backing off. More waiting will not help."""
OUTAGES = 8
"""The work fails after this many outages in a row, about an hour of backing off."""
FULL_DISKS = 12
"""The work fails after a full disk has stopped it this many times in a row, about half an hour of backing off."""
SLEEPS = 12
"""A session that a sleep may have ended counts as an attempt after this many interruptions in a row."""

_PROVIDER_DOWN = "provider_down"
_PROVIDER_FAULTS = (_PROVIDER_DOWN, "login_required", "no_credit", "unknown_model")
_AGENT_MISSING = ("agent_unavailable", "unknown_agent")
_RAN: tuple[Ending, ...] = ("finished", "refusal")


def end_work(tx: Transaction, report: EndWork) -> str:
    claim = require_claim(tx, report.ticket)
    require_valid_usage(report.usage)
    streak = claim.streak_with(report.ending)
    report = _fail_if_repeated(tx, claim, evolve(report, detail=limits.excerpt(report.detail)), streak)
    backoff = tx.now + min(tx.policy.usage_backoff_s * 2 ** min(streak - 1, 20), LONGEST_BACKOFF_S)
    tx.emit(WorkEnded(claim.work.key, report.ending, report.detail, _not_before(tx, claim, report, backoff)))
    if claim.work.is_session:
        _end_session(tx, claim, report, backoff)
    elif claim.work.kind == "merge":
        _end_merge(tx, claim, report)
    elif report.ending == "failed" and not claim.revoked:
        _fail_chore(tx, claim, report.detail)
    return claim.work.subject


def _not_before(tx: Transaction, claim: Claim, report: EndWork, backoff: float) -> float:
    if _hit_full_disk(report):
        return tx.now + 2.0 ** (min(claim.streak_with("released"), FULL_DISKS) - 1)
    # Only git can tell whether a prepared merge landed, so the merge is retried with backoff until git answers.
    return backoff if report.ending == "failed" and _is_landing(tx, claim) else 0.0


def _hit_full_disk(report: EndWork) -> bool:
    return report.ending == "released" and report.cause == DISK_FULL


def _fail_if_repeated(tx: Transaction, claim: Claim, report: EndWork, streak: int) -> EndWork:
    """Turn an ending that would be retried into a failure, if it has happened too many times in a row."""
    if report.ending == "lost" and streak >= tx.policy.max_lost_claims and not _is_landing(tx, claim):
        detail = f"The work was interrupted {streak} times in a row. {report.detail}"
        return evolve(report, ending="failed", detail=detail)
    if _hit_full_disk(report) and streak >= FULL_DISKS and not _is_landing(tx, claim):
        return evolve(report, ending="failed", detail=f"The disk stayed full. Free some space. {report.detail}")
    if report.ending == "released" and report.cause == MACHINE_SLEPT and streak >= SLEEPS:
        return evolve(report, ending="finished")
    if report.ending == "usage_limit" and streak >= USAGE_LIMITS:
        detail = f"The agent hit a usage limit {streak} times in a row. {report.detail}"
    elif report.ending == "outage" and claim.outages + 1 >= OUTAGES:
        detail = (
            f"The agent's provider failed {OUTAGES} times in a row. Run `worksworn retry {claim.task}` when the"
            f" provider is back, or first choose another agent with `worksworn edit {claim.task} --agent NAME`. The"
            f" provider's message: {report.detail}"
        )
    else:
        return report
    return evolve(report, ending="failed", detail=detail, cause=_PROVIDER_DOWN)


def _is_landing(tx: Transaction, claim: Claim) -> bool:
    return claim.work.kind == "merge" and any(job.prepared for job in applying(tx, claim.work.subject))


def _end_merge(tx: Transaction, claim: Claim, report: EndWork) -> None:
    for index, job in enumerate(applying(tx, claim.work.subject)):
        if job.prepared:
            continue
        if index == 0 and report.ending == "failed" and not claim.revoked:
            record_merge_failure(tx, job, MergeFailure(job.id, JobError("merge_failed", report.detail)))
        elif not job.resolving:
            tx.emit(MergeReturned(job.id))


def _fail_chore(tx: Transaction, claim: Claim, detail: str) -> None:
    subject = claim.work.subject
    match claim.work.kind:
        case "check-base" | "check-tip":
            block_task(tx, tx.task(subject), "work_failed", f"The task's checks could not be run. {detail}")
        case "collect":
            block_subtask(tx, tx.subtask(subject), "work_failed", f"Its work could not be committed. {detail}")
        case "cleanup":
            tx.emit(WorktreeKept(subject, detail))


def _end_session(tx: Transaction, claim: Claim, report: EndWork, backoff: float) -> None:
    session = tx.session(report.ticket.id)
    expire_permission_requests(tx, session, "its session ended")
    if report.strays:
        tx.emit(StraysDiscarded(session.id, report.strays[: limits.ARTIFACTS]))
    usage = _usage(tx, session, report)
    tx.emit(SessionEnded(session.id, report.ending, report.detail, usage))
    tx.emit(SlotFreed(SLOTS, session.id))
    tx.emit(UsageCharged(session.task, session.id, usage))
    if report.ending in WAITS:
        pause_agent(tx, session, report, backoff)
    if session.spec.role == "worker" and not report.contained and tx.subtask(claim.work.subject).needs_worker:
        # The next worker would share the worktree with a process that could not be stopped (AT2).
        retire(tx, session.spec.worktree)
    if session.spec.role == "worker" and not claim.revoked:
        _end_worker(tx, session, report)
    elif claim.revoked or session.closed:
        pass
    elif report.ending in _RAN:
        _record_missing_result(tx, tx.session(session.id), _ended_without("submitting a result", report))
    elif report.ending == "failed":
        _handle_start_failure(tx, session, report)
    if report.ending in WAITS:
        block_if_long(tx, tx.task(session.task), report.detail)


def _usage(tx: Transaction, session: Session, report: EndWork) -> Usage:
    """Return the usage to charge for a session.

    A session that never started, or that ended in a wait for its provider or for disk space, does not count as a
    session unless it submitted its result.
    """
    usage = report.usage + session.usage
    if report.ending == "failed" and not (session.closed or session.usage != Usage() or report.cause == AGENT_CRASHED):
        return evolve(usage, sessions=0)
    elapsed = usage.agent_time_s or session.elapsed_s(tx.now)
    waits = report.ending in WAITS or _hit_full_disk(report)
    return evolve(usage, sessions=int(session.closed or not waits), agent_time_s=elapsed)


def _ended_without(what: str, report: EndWork) -> str:
    return f"The session ended without {what}. {report.detail}".strip()


def _end_worker(tx: Transaction, session: Session, report: EndWork) -> None:
    subtask = tx.subtask(report.ticket.work.subject)
    if session.closed:
        if subtask.status == "review" and subtask.worktree is None:
            tx.emit(SubtaskDelivered(subtask.id, "nothing_to_merge"))
        return
    if report.ending == "finished" and by_user(subtask.messages):
        # The message may have refused its evidence, and not every agent can carry on after that (TL2).
        tx.emit(AttemptInterrupted(subtask.id, "The session ended without evidence after a message from the user."))
    elif report.ending in _RAN:
        fail_attempt(tx, subtask, Feedback("engine", _ended_without("evidence", report)))
    elif report.ending == "failed":
        block_subtask(tx, subtask, "start_failed", _start_failure_reason(session, report))
    else:
        tx.emit(AttemptInterrupted(subtask.id, report.detail or report.ending))


def _record_missing_result(tx: Transaction, session: Session, reason: str) -> None:
    """Handle a session, other than a worker's, that ended without submitting its result."""
    task, subject = tx.task(session.task), session.spec.ticket.work.subject
    match session.spec.role:
        case "planner":
            tx.emit(PlanMissed(task.id, reason))
            if task.plan_misses + 1 >= PLANNER_SESSIONS:
                block_task(tx, task, "planning_failed", f"Planning failed {PLANNER_SESSIONS} times. {reason}")
        case "final-check":
            tx.emit(TaskEvidenceMissed(task.id, reason))
        case "triage" if session.ending == "refusal":
            block_task(tx, task, "work_failed", f"Triage could not choose what to redo. {session.detail}")
        case "triage" if task.triage:
            redo(tx, task, (), (task.triage.feedback,))
        case "repair":
            tx.emit(RepairEnded(subject, None, JobError("repair_failed", reason)))
            escalate_conflict(tx, tx.job(subject))


def _start_failure_reason(session: Session, report: EndWork) -> str:
    """Add the next step for an existing task, because the adapter's message is about choosing an agent in general."""
    if report.cause not in _AGENT_MISSING:
        return report.detail
    return (
        f"{report.detail}\nTo give this task another agent, run `worksworn edit {session.task} --agent NAME`, then"
        f" `worksworn retry {session.task}`."
    )


def _handle_start_failure(tx: Transaction, session: Session, report: EndWork) -> None:
    detail = _start_failure_reason(session, report)
    # Skipping triage redoes every subtask. A provider's failure is no reason for that, so it blocks the task instead.
    if session.spec.role == "triage" and report.cause not in _PROVIDER_FAULTS:
        _record_missing_result(tx, session, detail)
    elif session.spec.subtask:
        block_subtask(tx, tx.subtask(session.spec.subtask), "start_failed", detail)
    else:
        block_task(tx, tx.task(session.task), "start_failed", detail)
