"""Lists the commands that a user, an agent or a runner might send next, for the explorer and the random tests.

This module does not check whether a command is legal: the production rules accept or refuse it. Git is symbolic here. A
commit is just a name, and every possible outcome of a git operation or a check is a separate candidate.
"""

from collections.abc import Iterator
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain import commands as c
from worksworn.domain import due_work
from worksworn.domain import work_reports as r
from worksworn.domain.aggregates.merge_job import Conflict, JobError, MergeJob
from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import Claim, Owner, Ticket, Work
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.check_selection import (
    CheckSet,
    checks_for_base,
    checks_for_review,
    checks_for_target,
    checks_for_task_merge,
)
from worksworn.domain.events import ActorKind
from worksworn.domain.rules.merge_outcomes import applying
from worksworn.domain.value_objects.adoption import Adoption
from worksworn.domain.value_objects.budget import Budget, Usage
from worksworn.domain.value_objects.checks import CheckResult, Outcome
from worksworn.domain.value_objects.contract import AcceptanceItem, Criterion
from worksworn.domain.value_objects.delegation import Delegation, Instructions
from worksworn.domain.value_objects.evidence import Evidence, Verdict, Verification
from worksworn.domain.value_objects.git_facts import DiffStat
from worksworn.domain.value_objects.ids import CommitId, TaskId, WorktreeId, derive_id
from worksworn.domain.value_objects.plan import Plan, Step
from worksworn.domain.value_objects.proof import Proof
from worksworn.domain.world import State, World

Cost = Literal["free", "concession", "fault", "intervention", "forbidden"]

RUNNER = Owner("runner")
UNLIMITED = 1_000_000
MESSAGE = "Mind the edge cases."
LATER = 1e9
"""A time by which every backoff and timeout has expired."""


@frozen
class Candidate:
    """A command that might be sent next, and how the explorer counts it."""

    command: c.Command
    cost: Cost = "free"
    """How the command is counted.

    - ``free``: normal progress, including the user's answers to the inbox.
    - ``fault``: something goes wrong.
    - ``intervention``: the user acts without having been asked to.
    - ``concession``: the user gives up some work. Every task must be able to finish without one.
    - ``forbidden``: the rules must refuse the command.
    """
    after_wait: bool = False
    """Whether the command is sent at the time ``LATER``, instead of at time zero."""
    by: ActorKind | None = None
    """The sender, if it is not the kind of actor that normally sends the command."""


def step(title: str, *deps: str) -> Step:
    """Return a plan step with one acceptance criterion, which depends on the steps titled ``deps``."""
    return Step(title, acceptance=(Criterion("it works"),), deps=deps)


def all_candidates(
    world: World, states: list[State], plan: tuple[Step, ...], moving_target: bool = False
) -> Iterator[Candidate]:
    """Yield the candidates for each aggregate in ``states``. ``plan`` and ``moving_target`` are those of ``Bounds``."""
    for state in states:
        match state:
            case Task():
                yield from _for_task(world, state)
                yield from _for_moving_target(world, state) if moving_target else ()
                yield from _for_coordinator(world, state)
                yield from _from_git(state)
                yield from _claims(due_work.task_work(world, state), world)
            case Subtask():
                yield from _for_subtask(state)
            case MergeJob():
                yield from _for_job(state)
            case Session():
                for request_id in state.asking:
                    yield from (Candidate(c.DecideApproval(request_id, allow)) for allow in (True, False))
                    yield Candidate(r.ExpireApproval(request_id), after_wait=True)
                    yield Candidate(c.DecideApproval(request_id, True), "forbidden", after_wait=True)
            case Lane():
                yield from _claims(due_work.lane_work(world, state), world)
            case Worktree():
                yield from _claims(due_work.worktree_work(state), world)
                yield from _for_worktree(state) if state.spec.task is None else ()
            case Claim(owner=Owner()):
                yield from _reports(world, state, plan)


def steering_candidates(world: World, task: Task) -> Iterator[Candidate]:
    """Yield the ways in which the user works with a task's agents, each also as an agent's try at it.

    Also yield what the engine notices meanwhile: the user's commits on the task's branch, and a worker's context.
    """
    for candidate in _steering(world, task):
        yield from (candidate, evolve(candidate, cost="forbidden", by="agent"))
    if edits := _edits(world, task):
        yield Candidate(c.RecordEdits(task.id, edits), "intervention")
        yield Candidate(c.AdoptEdits(task.id, adoption=evolve(edits, base=CommitId("older work"))), "forbidden")
        yield Candidate(c.AdoptEdits(task.id, adoption=evolve(edits, merged=CommitId("newer target"))), "intervention")
    for session in map(world.session, task.live):
        if session.spec.role == "worker" and session.context is None:
            yield Candidate(r.RecordContext(session.spec.ticket, "context"))


def _steering(world: World, task: Task) -> Iterator[Candidate]:
    for named in (), *((subtask,) for subtask in task.subtasks):
        for interrupt in False, True:
            yield Candidate(c.TellWorkers(task.id, MESSAGE, named, interrupt), "intervention")
    for request_id in (request_id for session in task.live for request_id in world.session(session).asking):
        yield Candidate(c.DecideApproval(request_id, True, for_task=True))
    yield Candidate(c.AdoptEdits(task.id, adoption=_edits(world, task)), "intervention")


def _edits(world: World, task: Task) -> Adoption | None:
    tip = task.final.commit or _tip(world, task)
    return Adoption(tip, CommitId(f"edits to {tip}")) if tip else None


def with_views(world: World, tasks: list[Task], candidate: Candidate) -> Iterator[Candidate]:
    """Yield a claim as sent by a runner whose views list too many tasks, and by one whose views list too few.

    The first views still list every task that has finished. The second lack those that have only just started.
    """
    command = candidate.command
    if not (isinstance(command, r.ClaimWork) and command.work.is_session):
        yield candidate
        return
    everything = tuple(task.id for task in tasks)
    older: tuple[TaskId, ...] = tuple(task.id for task in tasks if not _has_just_started(world, task))
    for seen in dict.fromkeys((everything, older)):
        yield evolve(candidate, command=evolve(command, underway=seen))


def _has_just_started(world: World, task: Task) -> bool:
    workers = sum(world.claim(Work("worker", subtask)).attempt for subtask in task.subtasks)
    return workers <= 1 and any(
        session.spec.role in ("planner", "worker")
        and not (session.closed or world.claim(session.spec.ticket.work).revoked)
        for session in map(world.session, task.live)
    )


def user_candidates(world: World, task: Task) -> Iterator[Candidate]:
    """Yield every command that the user might send for a task, its subtasks, merge jobs and permission requests."""
    subtasks = world.subtasks(task)
    yield from _for_task(world, task)
    yield from _for_moving_target(world, task)
    yield from _steering(world, task)
    yield from (candidate for subtask in subtasks for candidate in _for_subtask(subtask))
    for job in filter(None, (task.landing, *(subtask.job for subtask in subtasks))):
        yield from _for_job(world.job(job))
    for request_id in (request_id for session in task.live for request_id in world.session(session).asking):
        yield from (Candidate(c.DecideApproval(request_id, allow)) for allow in (True, False))


def _for_task(world: World, task: Task) -> Iterator[Candidate]:
    for command_type in c.ConfirmPermission, c.StartDecompose, c.StartImplementation, c.ClosePlan, c.ApproveTask:
        yield Candidate(command_type(task.id))
    yield Candidate(c.LandTask(task.id))
    if task.status == "review":
        yield Candidate(c.ApproveTask(task.id, "another commit"), "forbidden")
        yield Candidate(c.RejectTask(task.id, "Again.", seen="another review"), "forbidden")
    yield Candidate(c.ArchiveTask(task.id), "free" if task.landed or not task.unlanded else "intervention")
    yield Candidate(c.RetryBlocked(task.id))
    if task.block and task.block.code == "round_limit":
        yield Candidate(c.RaiseMaxRounds(task.id, task.round + 1))
    if task.block and task.block.code == "budget_spent":
        yield Candidate(c.RaiseBudget(task.id, Budget(UNLIMITED, tokens=2 * task.spent.tokens or None)))
    if world.slots().limited:
        yield Candidate(c.UpdateContract(task.id, agent="another"), "intervention")
    if task.awaits_base:
        yield Candidate(c.RetryBlocked(task.id, goals=tuple(check.name for check in task.checks)))
    extra = step(f"extra {task.subtasks_issued}", *(s.assignment.title for s in world.subtasks(task)[:1]))
    for command in (
        c.RejectTask(task.id, "Again."),
        c.CancelTask(task.id),
        c.GenerateTaskEvidence(task.id),
        c.UpdateContract(task.id, approval_policy="allow", acceptance=(Criterion("it is different"),)),
        c.EditSubtasks(task.id, add=(extra,)),
        c.EditSubtasks(task.id, remove=task.subtasks[-1:]),
    ):
        yield Candidate(command, "intervention")


def _from_git(task: Task) -> Iterator[Candidate]:
    """Yield what the engine may notice after the user has merged or reset a branch by hand."""
    if task.unlanded and task.final.commit:
        yield Candidate(c.RecordArrival(task.id, task.final.commit, "main", CommitId("by hand")), "intervention")
    if task.landed:
        yield Candidate(c.RecordLostLanding(task.id, task.landed), "intervention")


def _for_moving_target(world: World, task: Task) -> Iterator[Candidate]:
    """Yield a squash and an update. The update is free where it answers a failed landing or a block."""
    yield Candidate(c.LandTask(task.id, style="squash"))
    lane = world.lane_of(task)
    is_answer = task.block or (task.landing and world.job(task.landing).status == "failed")
    tip = CommitId(f"target {lane.joined if lane else 0}")
    yield Candidate(c.UpdateTask(task.id, tip=tip), "free" if is_answer else "intervention")


def _for_coordinator(world: World, task: Task) -> Iterator[Candidate]:
    """Yield a coordinator's commands. The first delegation is free, and later ones count as interventions."""
    if task.options.coordinator is None:
        return
    instructions = Instructions("it works", "none", "none", "none", ("do it",), "none", "none", "one line")
    for delegation in Delegation("work"), Delegation("look", "read-only"):
        yield Candidate(
            c.Delegate(task.id, delegation, instructions, ("it works",)), "intervention" if task.subtasks else "free"
        )
    for subtask in world.subtasks(task):
        yield Candidate(c.MessageWorker(subtask.id, "Also this."), "intervention")
        yield Candidate(c.InterruptWorker(subtask.id), "intervention")
        yield Candidate(c.RetryBlocked(task.id, subtask_ids=(subtask.id,)))


def _for_subtask(subtask: Subtask) -> Iterator[Candidate]:
    yield Candidate(c.WaiveSubtask(subtask.id, "Not needed."), "concession")
    yield Candidate(c.ApproveSubtask(subtask.id), "intervention")
    yield Candidate(c.RejectSubtask(subtask.id, "Again."), "intervention")


def _for_job(job: MergeJob) -> Iterator[Candidate]:
    yield from (Candidate(answer(job.id)) for answer in (c.ResolveJob, c.RetryJob, c.AbandonJob))
    yield Candidate(c.CancelJob(job.id), "intervention")


def _for_worktree(worktree: Worktree) -> Iterator[Candidate]:
    """Yield the commands for a worktree that belongs to no task, because the user or a host created it."""
    queue = c.QueueWorktree(worktree.id, CommitId(f"work in {worktree.id}"))
    yield Candidate(queue, "intervention" if worktree.job else "free")
    yield Candidate(c.RetireWorktree(worktree.id, None), "free" if worktree.status == "merged" else "intervention")
    yield Candidate(c.RetireWorktree(worktree.id, "its edits", force=True), "forbidden" if worktree.usable else "free")
    yield Candidate(c.MarkVanished(worktree.id), "fault")


def _claims(wanted: Iterator[Work], world: World) -> Iterator[Candidate]:
    for work in wanted:
        claim = world.claim(work)
        waits = claim.not_before > 0 or (work.is_session and bool(world.slots().limited))
        yield Candidate(r.ClaimWork(work, RUNNER), after_wait=waits)
        if waits and work.is_session:
            yield Candidate(r.AwaitAgent(work))


def _reports(world: World, claim: Claim, plan: tuple[Step, ...]) -> Iterator[Candidate]:
    """Yield what a claim's owner might report. It reports on a revoked claim too, since it may not know of that yet."""
    ticket = claim.ticket
    session = world.find(Session, ticket.id)
    yield Candidate(r.EndWork(ticket, "released"), "free" if claim.revoked else "fault")
    yield Candidate(r.EndWork(ticket, "lost"), "fault")
    yield Candidate(r.EndWork(Ticket(claim.work, claim.attempt - 1)), "forbidden")
    yield Candidate(r.ClaimWork(claim.work, RUNNER), "forbidden")
    yield Candidate(r.EndWork(ticket, "failed"), "fault")
    if session:
        yield Candidate(r.EndWork(ticket, "finished"), "free" if session.closed else "fault")
        yield Candidate(r.EndWork(ticket, "lost", contained=False), "fault")
        yield Candidate(r.EndWork(ticket, "usage_limit"), "fault")
        yield Candidate(r.EndWork(ticket, "usage_limit", resume_at=LATER), "fault")
        yield Candidate(r.EndWork(ticket, "outage"), "fault")
        yield Candidate(r.EndWork(ticket, "refusal"), "fault")
        yield Candidate(r.RequestApproval(ticket, PermissionRequest("Push", "git push")), "fault")
        yield Candidate(r.WithdrawQuestions(ticket))
        if tokens := world.task(session.task).budget.tokens:
            yield Candidate(r.ReportUsage(ticket, Usage(tokens=tokens)), "fault")
        yield from _tool_calls(world, session, plan)
    elif ticket.work.kind == "merge":
        yield from _merge_reports(world, ticket)
    else:
        yield from _chore_reports(world, ticket)


def _tool_calls(world: World, session: Session, plan: tuple[Step, ...]) -> Iterator[Candidate]:
    spec, task = session.spec, world.task(session.task)
    if spec.role == "planner":
        yield Candidate(r.SubmitPlan(spec.ticket, Plan(plan, (Criterion("it works"),))))
    elif spec.role == "triage":
        yield from (Candidate(r.SubmitTriage(spec.ticket, (picked,))) for picked in task.subtasks)
        yield Candidate(r.SubmitTriage(spec.ticket, ()), "fault")
    else:
        items = world.subtask(spec.subtask).assignment.acceptance if spec.subtask else task.contract.acceptance
        yield Candidate(r.SubmitEvidence(spec.ticket, _evidence(items, "pass")))
        yield Candidate(r.SubmitEvidence(spec.ticket, _evidence(items, "fail")), "fault")
        yield Candidate(r.ReportBlocker(spec.ticket, "Which one?"), "fault")
    if spec.kind:
        yield Candidate(r.AskPerson(spec.ticket, "Which one?"), "fault")
    if spec.subtask and (unread := world.subtask(spec.subtask).unread):
        yield Candidate(r.TakeMessages(spec.ticket, len(unread)))


def _evidence(items: tuple[AcceptanceItem, ...], verdict: Literal["pass", "fail"]) -> Evidence:
    return Evidence("Done.", (Verification("looked", "", True),), tuple(Verdict(item.id, verdict) for item in items))


def _results(selected: CheckSet, outcome: Outcome, commit: CommitId | None) -> tuple[CheckResult, ...]:
    return tuple(CheckResult(check.name, outcome, commit) for check in selected.checks)


def _chore_reports(world: World, ticket: Ticket) -> Iterator[Candidate]:
    outcomes: tuple[tuple[Outcome, Cost], ...] = (("passed", "free"), ("failed", "fault"))
    match ticket.work.kind:
        case "check-base":
            task = world.task(ticket.work.subject)
            for outcome, cost in (*outcomes, ("cannot_start", "fault")):
                yield Candidate(r.RecordBase(ticket, _results(checks_for_base(task), outcome, None)), cost)
        case "check-tip":
            task = world.task(ticket.work.subject)
            tip = _tip(world, task)
            proof = Proof(task.source.commit, tip) if task.source and tip else None
            for outcome, cost in outcomes:
                results = _results(checks_for_review(task), outcome, tip)
                yield Candidate(r.RecordTip(ticket, tip, results, proof=proof), cost)
        case "collect":
            commit = CommitId(f"work of {ticket.work.subject}")
            yield Candidate(r.RecordCollection(ticket, commit, DiffStat(1)))
            yield Candidate(r.RecordCollection(ticket, commit, None), "fault")
            yield Candidate(r.RejectCollection(ticket, "It has vanished."), "fault")
        case "cleanup":
            yield Candidate(r.RecordRemoval(ticket, None))
        case "tidy":
            yield Candidate(r.EndWork(ticket))


def _tip(world: World, task: Task) -> CommitId | None:
    lane = world.lane_of(task)
    return (lane.tip if lane else None) or (task.source.commit if task.source else None)


def _merge_reports(world: World, ticket: Ticket) -> Iterator[Candidate]:
    batch = applying(world, ticket.work.subject)
    waiting = [job for job in batch if job.prepared is None]
    failure = r.MergeFailure(waiting[0].id, JobError("checks_failed", "")) if waiting else None
    if not batch:
        yield Candidate(r.EndWork(ticket))
    elif batch[0].prepared:
        yield Candidate(r.FinishMerge(ticket, landed=True))
        yield Candidate(r.FinishMerge(ticket, landed=False), "fault")
        clashes = tuple(r.MergeFailure(job.id, JobError("checkout_clash", "")) for job in batch if job.prepared)
        yield Candidate(r.FinishMerge(ticket, False, clashes), "fault")
        yield from [Candidate(r.FinishMerge(ticket, True, (failure,)), "fault")] if failure else ()
    elif failure:
        tip = world.get(Lane, ticket.work.subject).tip or CommitId("base")
        first = batch[0]
        passed = _results(checks_for_task_merge(world.task(first.task), first), "passed", None) if first.task else ()
        for size in range(1, len(batch) + 1):
            merges = tuple(r.Merge(job.id, CommitId(f"merge of {job.id}"), passed) for job in batch[:size])
            yield Candidate(r.PrepareMerge(ticket, tip, merges))
        yield Candidate(r.FinishMerge(ticket, False, (failure,)), "fault")
        if first.task and checks_for_target(world.task(first.task), first).checks:
            broken = r.MergeFailure(first.id, JobError("target_failing", ""))
            yield Candidate(r.FinishMerge(ticket, False, (broken,)), "fault")
        if not batch[0].order.is_landing:
            conflict = Conflict(("same",), tip, WorktreeId(derive_id("w", batch[0].id, batch[0].retries)))
            yield Candidate(r.FinishMerge(ticket, False, (r.MergeFailure(batch[0].id, conflict=conflict),)), "fault")
