"""A task as people and programs see it. What the engine saw is kept apart from what agents claim."""

from collections.abc import Iterator

from attrs import asdict, frozen

from worksworn.domain import due_work, limits
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.subtask import Delivery, Subtask, SubtaskBlockCode, SubtaskStatus
from worksworn.domain.aggregates.task import UNFINISHED, BlockCode, Task
from worksworn.domain.aggregates.work_claim import Ending, Role
from worksworn.domain.config import Policy
from worksworn.domain.confirmation import Question, question, settings_question
from worksworn.domain.provider_waits import Wait, waits_of
from worksworn.domain.value_objects.budget import Budget, Usage
from worksworn.domain.value_objects.checks import CheckResult, Outcome
from worksworn.domain.value_objects.contract import AcceptanceItem, AcceptanceOrigin, Capability, Pins, TaskStatus
from worksworn.domain.value_objects.delegation import WorkerKind
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.git_facts import DiffStat
from worksworn.domain.value_objects.review_flags import Flag
from worksworn.domain.world import World


@frozen
class CheckView:
    name: str
    passed: bool
    outcome: Outcome
    commit: str | None
    output: str
    output_ref: str | None
    duration_s: float
    reused: bool
    flaky: bool


@frozen
class ContractView:
    objective: str
    acceptance: tuple[AcceptanceItem, ...]
    acceptance_origin: AcceptanceOrigin
    pins: Pins


@frozen
class SessionView:
    """``ending`` is absent while the session is live."""

    id: str
    role: Role
    subtask_id: str | None
    agent: str | None
    model: str | None
    confined: bool
    started_at: float
    progress: str | None
    ending: Ending | None
    detail: str
    usage: Usage
    kind: WorkerKind | None


@frozen
class SubtaskView:
    id: str
    title: str
    detail: str
    status: SubtaskStatus
    round: int
    attempt: int
    deps: tuple[str, ...]
    acceptance: tuple[AcceptanceItem, ...]
    waiting_for: str | None
    blocked_code: SubtaskBlockCode | None
    blocked_reason: str | None
    delivery: Delivery | None
    session_ids: tuple[str, ...]
    evidence: Evidence | None
    evidence_session_id: str | None
    commit: str | None
    stat: DiffStat | None
    worktree_id: str | None
    job_id: str | None
    rescue_ref: str | None
    key: str | None
    """What a coordinator delegated it as."""


@frozen
class TaskView:
    """``commit`` is the one under review or approved. ``confirmation`` is what waits to be confirmed."""

    id: str
    title: str
    description: str
    status: TaskStatus
    round: int
    max_rounds: int | None
    blocked_code: BlockCode | None
    blocked_reason: str | None
    confirmation: Question | None
    contract: ContractView
    capability: Capability | None
    plan_open: bool
    base_commit: str | None
    target_branch: str | None
    integration_branch: str | None
    commit: str | None
    stat: DiffStat | None
    evidence: Evidence | None
    checks: tuple[CheckView, ...]
    goals: tuple[str, ...]
    flags: tuple[Flag, ...]
    comments: tuple[str, ...]
    subtasks: tuple[SubtaskView, ...]
    sessions: tuple[SessionView, ...]
    budget: Budget
    spent: Usage
    landing_job_id: str | None
    landed_commit: str | None
    parents: tuple[str, ...]
    origin: str | None
    correlation_id: str | None
    created_at: float
    wait: Wait | None = None
    """The agent that it waits for, after a usage limit or an outage."""
    settings_question: Question | None = None
    """The repository's MCP servers, hooks and skills, if nobody has confirmed them and the task goes on without."""


def task_view(world: World, task: Task, now: float, policy: Policy) -> TaskView:
    contract, source, final = task.contract, task.source, task.final
    said = (*task.feedback, *([task.held.feedback] if task.held else ()), *task.notes)
    return TaskView(
        id=task.id,
        title=task.title,
        description=task.description,
        status=task.status,
        round=task.round,
        max_rounds=task.max_rounds,
        blocked_code=task.block.code if task.block else None,
        blocked_reason=task.block.detail if task.block else None,
        confirmation=question(task) if task.unconfirmed and task.status in UNFINISHED else None,
        contract=ContractView(contract.objective, contract.acceptance, contract.acceptance_origin, contract.pins),
        capability=task.options.capability,
        plan_open=task.plan_open,
        base_commit=source.commit if source else None,
        target_branch=source.target_branch if source else None,
        integration_branch=task.integration_branch,
        commit=final.commit if _is_judged(task) else None,
        stat=final.stat,
        evidence=final.evidence,
        checks=check_views(task.base_results if task.awaits_base else final.results),
        goals=task.goals,
        flags=tuple(_flags(world, task)),
        comments=tuple(item.text for item in said if item.source == "person"),
        subtasks=tuple(_subtask_view(world, task, subtask, now) for subtask in world.subtasks(task)),
        sessions=tuple(session_view(world.session(session)) for session in task.sessions),
        budget=task.budget,
        spent=task.spent,
        landing_job_id=task.landing,
        landed_commit=task.landed,
        parents=task.options.parents,
        origin=task.options.origin,
        correlation_id=task.options.correlation_id,
        created_at=task.created_at,
        wait=next(iter(waits_of(world, policy, task, now)), None),
        settings_question=settings_question(world, task),
    )


def check_views(results: tuple[CheckResult, ...]) -> tuple[CheckView, ...]:
    return tuple(CheckView(passed=result.passed, **asdict(result)) for result in results)


def session_view(session: Session) -> SessionView:
    spec = session.spec
    return SessionView(
        session.id,
        spec.role,
        spec.subtask,
        spec.agent,
        spec.model,
        session.confined,
        session.started_at,
        session.progress,
        session.ending,
        session.detail,
        session.usage,
        spec.kind,
    )


def _is_judged(task: Task) -> bool:
    return task.status == "review" or task.approved or task.held is not None


def _flags(world: World, task: Task) -> Iterator[Flag]:
    if task.source and task.source.uncommitted:
        yield Flag("uncommitted_left_out", "the checkout had uncommitted changes, which this task does not see")
    yield from task.final.flags
    if failing := [result.name for result in task.final.results if not result.passed]:
        yield Flag("checks_failing", f"these checks do not pass: {', '.join(failing)}")
    if _is_judged(task) and task.options.final_check and task.final.evidence is None:
        yield Flag("no_evidence", "the final check handed in nothing, so no agent has judged the whole")
    if task.final.reworded:
        yield Flag("reworded", "the verdicts are on the planner's wording of your items; a recheck judges your own")
    for record in task.final.evidence.verification if task.final.evidence else ():
        if not record.passed:
            why = limits.excerpt(record.output.strip(), limits.NOTE) or "it gave no reason"
            yield Flag("verification_failed", f"the final check says that {record.label!r} failed: {why}")
    for session in map(world.session, task.sessions):
        if paths := ", ".join(session.strays):
            yield Flag("read_only_wrote", f"the read-only {session.spec.role} changed {paths}, which was thrown away")
        if session.ending == "refusal":
            yield Flag("model_refused", f"a {session.spec.role} session ended with a refusal. {session.detail}")
    if landing := world.job(task.landing) if task.landing else None:
        if landing.error and not task.landed:
            yield Flag("landing_failed", f"it did not land on {landing.order.branch}: {landing.error.message}")
        elif landing.order.override_checks:
            yield Flag("checks_overridden", f"it lands past its checks: {landing.order.override_checks}")
    for subtask in world.subtasks(task):
        title = subtask.assignment.title
        if subtask.waiver:
            how = (
                "was waived, but what it merged in an earlier round is still in"
                if subtask.ever_merged
                else "was left out"
            )
            yield Flag("waived", f"{title} {how}: {subtask.waiver}")
        if subtask.second_look:
            yield Flag("second_look", f"{title} was approved before something that it depends on was redone")
        if job := world.job(subtask.job) if subtask.job else None:
            yield from (Flag("flaky", f"{r.name} failed once for {title}, then passed") for r in job.results if r.flaky)
            if job.commit and job.order.override_checks:
                yield Flag("checks_overridden", f"{title} was merged past its checks: {job.order.override_checks}")


def _subtask_view(world: World, task: Task, subtask: Subtask, now: float) -> SubtaskView:
    assignment = subtask.assignment
    return SubtaskView(
        id=subtask.id,
        title=assignment.title,
        detail=assignment.detail,
        status=subtask.status,
        round=subtask.round,
        attempt=subtask.attempt,
        deps=assignment.deps,
        acceptance=assignment.acceptance,
        waiting_for=waiting_for(world, subtask, now) if subtask.status == "pending" else None,
        blocked_code=subtask.block.code if subtask.block else None,
        blocked_reason=subtask.block.detail if subtask.block else None,
        delivery=subtask.delivery,
        session_ids=subtask.sessions,
        evidence=subtask.evidence,
        evidence_session_id=subtask.evidence_session,
        commit=subtask.commit,
        stat=subtask.stat,
        worktree_id=subtask.worktree,
        job_id=subtask.job,
        rescue_ref=world.worktree(subtask.worktree).rescue_ref if subtask.worktree else None,
        key=subtask.delegation.key if subtask.delegation else None,
    )


def waiting_for(world: World, subtask: Subtask, now: float) -> str:
    task = world.task(subtask.task)
    if deps := due_work.undelivered_deps(world, subtask):
        return ", ".join(world.subtask(dep).assignment.title for dep in deps)
    if task.unconfirmed or not (task.status == "in-progress" or task.awaits_agent):
        return "the task to be unblocked" if task.block else "the task to start"
    if task.checks and not task.base_checked:
        return "the base to be checked"
    last = world.session(task.sessions[-1]) if task.sessions else None
    agent = task.contract.pins.agent or (last.spec.agent if last else None)
    if (wait_s := world.slots().limited_until(agent) - now) > 0:
        if last and last.ending == "outage":
            return f"its agent's provider, which is tried again in {wait_s:.0f} s"
        return f"a usage limit, which ends in {wait_s:.0f} s"
    return "a slot"
