"""The view of a task. It keeps the engine's own check results separate from what agents claim."""

import re
from collections.abc import Iterator

from attrs import asdict, frozen

from worksworn.domain import due_work, limits
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.subtask import Delivery, Subtask, SubtaskBlockCode, SubtaskStatus
from worksworn.domain.aggregates.task import UNFINISHED, AllowedCommand, BlockCode, Task
from worksworn.domain.aggregates.work_claim import Ending, Role
from worksworn.domain.config import Policy
from worksworn.domain.confirmation import Question, question, settings_question
from worksworn.domain.due_work import Wait, waits_of
from worksworn.domain.fingerprints import subtask_fingerprint, task_fingerprint
from worksworn.domain.review_limit import awaits_first_session
from worksworn.domain.start_warnings import ONLY_BEFORE_REVIEW, start_warnings
from worksworn.domain.value_objects.adoption import Adoption
from worksworn.domain.value_objects.budget import Budget, Usage
from worksworn.domain.value_objects.case_results import JUnitReport
from worksworn.domain.value_objects.checks import OUTPUT_REF, CheckResult, Outcome
from worksworn.domain.value_objects.contract import AcceptanceItem, AcceptanceOrigin, Capability, Pins, TaskStatus
from worksworn.domain.value_objects.delegation import WorkerKind
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import DiffStat
from worksworn.domain.value_objects.issue import Issue
from worksworn.domain.value_objects.left_out import left_out_flags
from worksworn.domain.value_objects.proof import Proof
from worksworn.domain.value_objects.review_flags import failure_flags
from worksworn.domain.world import World
from worksworn.projections.instructions import InstructionView, instruction_views
from worksworn.projections.landing import UpdateView, update_view
from worksworn.projections.pull_requests import PullRequestView, pull_request_flags, pull_request_view

A_SLOT = "a slot"


@frozen
class CheckView:
    """The result of a check that the engine ran."""

    name: str
    passed: bool
    outcome: Outcome
    commit: str | None
    output: str
    """An excerpt of the output."""
    output_ref: str | None
    """The file that has the whole output, relative to worksworn's home."""
    duration_s: float
    reused: bool
    """True if the check was not run, because it had already passed on the same files."""
    flaky: bool
    """True if the check failed once, and then passed on the same commit."""
    confined: bool | None = None
    """Whether the check ran in a sandbox, or None if that is not known."""
    sparse: bool = False
    """True if the check ran in a sparse checkout, like the user's, and so saw only some of the commit's files."""
    report: JUnitReport | None = None
    """The numbers in the JUnit report that the run wrote, or None if it wrote none."""
    command: str = ""
    """The command line that ran. It is empty if that is not known."""


@frozen
class ContractView:
    """A task's contract: what it must achieve, and the pins under which it runs."""

    objective: str
    acceptance: tuple[AcceptanceItem, ...]
    acceptance_origin: AcceptanceOrigin
    """Who wrote the acceptance items: the user, a planner, or the user with a planner's changes."""
    pins: Pins
    planner_items: tuple[str, ...] = ()
    """The ids of the acceptance items that a planner added."""


@frozen
class SessionView:
    """One run of an agent."""

    id: str
    role: Role
    subtask_id: str | None
    agent: str | None
    model: str | None
    confined: bool
    """True if the session ran in a sandbox."""
    started_at: float
    progress: str | None
    """The agent's latest progress note."""
    ending: Ending | None
    """How the session ended, or None while it is running."""
    detail: str
    """More about how the session ended, such as an error message."""
    usage: Usage
    kind: WorkerKind | None
    """The kind of worker, if a coordinator delegated to it."""
    resumed: str | None = None
    """The earlier session whose context it continued, or None if it started afresh."""


@frozen
class SubtaskView:
    """One subtask of a task."""

    id: str
    title: str
    detail: str
    status: SubtaskStatus
    round: int
    attempt: int
    deps: tuple[str, ...]
    """The ids of the subtasks that must be delivered before this one starts."""
    acceptance: tuple[AcceptanceItem, ...]
    waiting_for: str | None
    """For a pending subtask: what it is waiting for, as a phrase such as "the base to be checked"."""
    blocked_code: SubtaskBlockCode | None
    blocked_reason: str | None
    delivery: Delivery | None
    """How the subtask was delivered, or None if it has not been."""
    session_ids: tuple[str, ...]
    evidence: Evidence | None
    evidence_session_id: str | None
    commit: str | None
    """The commit of the worker's files."""
    stat: DiffStat | None
    worktree_id: str | None
    job_id: str | None
    """The subtask's current merge job."""
    rescue_ref: str | None
    """The git ref under which unmerged work was saved when the subtask's worktree was removed."""
    key: str | None
    """The name under which a coordinator delegated the subtask."""
    fingerprint: str = ""
    """A digest of its assignment, attempt, block and result. A command can name it as ``seen``."""


@frozen
class TaskView:
    """A task, with its contract, subtasks, sessions and results."""

    id: str
    title: str
    description: str
    status: TaskStatus
    round: int
    max_rounds: int | None
    blocked_code: BlockCode | None
    blocked_reason: str | None
    confirmation: Question | None
    """What the user must confirm before the work can start, or None."""
    contract: ContractView
    capability: Capability | None
    plan_open: bool
    """True while subtasks can still be added to the running task."""
    base_commit: str | None
    target_branch: str | None
    """The branch that the task will land on."""
    integration_branch: str | None
    """The task's own branch, into which its subtasks are merged."""
    commit: str | None
    """The commit that is under review or was approved. It is None before review."""
    stat: DiffStat | None
    evidence: Evidence | None
    """The final-check agent's evidence."""
    checks: tuple[CheckView, ...]
    """The check results for the finished work, or for the base while a failing base blocks the task."""
    goals: tuple[str, ...]
    """The names of the checks that fail on the base, and that the task has yet to fix."""
    flags: tuple[Flag, ...]
    """Warnings for the reviewer."""
    comments: tuple[str, ...]
    """The user's rejection comments, messages and retry notes on the whole task."""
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
    """The agent that the task is waiting for, after a usage limit or an outage."""
    settings_question: Question | None = None
    """The repository's MCP servers, hooks and skills, if they are unconfirmed and the task is running without them."""
    folder: str | None = None
    """The folder that was named for the task, as a path from the top of the repository. Its own checks run there."""
    started_in: str = ""
    """The folder that the task was created in, as a path from the top of the repository. It is empty at the top."""
    start_warnings: tuple[Flag, ...] = ()
    """What the user should know before any agent starts. ``flags`` has these too, and keeps some of them at review."""
    unconfined: tuple[str, ...] = ()
    """What ran without a sandbox: the roles of such sessions, and ``checks``. It is empty if nothing did."""
    proof: Proof | None = None
    """What the engine measured about the tests of the finished work. It is None until then, and without git."""
    update: UpdateView | None = None
    """The latest update in this round, if there was one."""
    hold_reason: str | None = None
    """Why the task does not start, if ``max_waiting_reviews`` holds it back."""
    instructions: tuple[InstructionView, ...] = ()
    """All that the user has told its agents, oldest first."""
    adopted: tuple[Adoption, ...] = ()
    """The user's own edits that are a part of its work, oldest first."""
    allowed_commands: tuple[AllowedCommand, ...] = ()
    """The commands that the user has allowed for the rest of the task."""
    pull_request: PullRequestView | None = None
    """Its latest pull request, from the moment that the user asks for one."""
    issue: Issue | None = None
    """The issue that the task was made from."""
    pull_request_feedback: tuple[str, ...] = ()
    """The comments and failed CI that each round on its pull request was given, oldest first. Others wrote them."""
    fingerprint: str = ""
    """A digest of its contract, its plan, and its latest review or block. A command can name it as ``seen``."""


def task_view(world: World, task: Task, now: float, policy: Policy, hold_reason: str | None = None) -> TaskView:
    """Return a task's view. ``hold_reason`` is why no new task may start, if that is so."""
    held = hold_reason if hold_reason and awaits_first_session(world, task) else None
    contract, source, final = task.contract, task.source, task.final
    comments = (*task.feedback, *([task.held.feedback] if task.held else ()), *task.notes)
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
        contract=ContractView(
            contract.objective,
            contract.acceptance,
            contract.acceptance_origin,
            contract.pins,
            tuple(item.id for item in contract.acceptance if item.id not in task.own_items),
        ),
        capability=task.options.capability,
        plan_open=task.plan_open,
        base_commit=source.commit if source else None,
        target_branch=source.target_branch if source else None,
        integration_branch=task.integration_branch,
        commit=final.commit if _has_reached_review(task) else None,
        stat=final.stat,
        evidence=final.evidence,
        checks=check_views(task.base_results if task.awaits_base else final.results),
        goals=task.goals,
        flags=tuple(flags_of(world, task)),
        comments=tuple(item.text for item in comments if item.source == "person"),
        subtasks=tuple(_subtask_view(world, subtask, now, is_held=bool(held)) for subtask in world.subtasks(task)),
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
        folder=task.base.folder,
        started_in=task.base.started_in,
        start_warnings=tuple(start_warnings(task)),
        unconfined=tuple(dict.fromkeys(_unconfined(world, task))),
        proof=final.proof,
        update=update_view(world, task),
        hold_reason=held,
        instructions=instruction_views(world, task),
        adopted=task.adopted,
        allowed_commands=task.allowed_commands,
        pull_request=pull_request_view(task, task.pull_request) if task.pull_request else None,
        issue=task.options.issue,
        pull_request_feedback=tuple(item.text for item in task.feedback if item.source == "pull-request"),
        fingerprint=task_fingerprint(world, task),
    )


def check_views(results: tuple[CheckResult, ...]) -> tuple[CheckView, ...]:
    return tuple(CheckView(passed=result.passed, **asdict(result, recurse=False)) for result in results)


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
        session.resumed,
    )


def _has_reached_review(task: Task) -> bool:
    return task.status == "review" or task.approved or task.held is not None


def _unconfined(world: World, task: Task) -> Iterator[str]:
    for session in map(world.session, task.sessions):
        # A session that never started was not confined either, so it takes a sign that the agent ran.
        ran = session.closed or session.progress or session.usage.tokens or session.ending in ("finished", "refusal")
        if ran and not session.confined:
            yield session.spec.role
    if any(result.confined is False for result in (*task.base_results, *task.final.results)):
        yield "checks"


def flags_of(world: World, task: Task) -> Iterator[Flag]:
    past = ONLY_BEFORE_REVIEW if _has_reached_review(task) else ()
    yield from (warning for warning in start_warnings(task) if warning.code not in past)
    yield from task.final.flags
    yield from (Flag("repository_changed", detail) for detail in task.repository_changes)
    yield from left_out_flags([item for worktree in world.worktrees(task) for item in worktree.left_out])
    # Runs that printed the same still name different logs.
    reasons = filter(None, (worktree.hook_skipped for worktree in world.worktrees(task)))
    skips = {OUTPUT_REF.sub("", why): why for why in reasons}.values()
    yield from (Flag("hooks_not_run", f"the pre-commit hook did not judge the work, because {why}") for why in skips)
    yield from failure_flags(task.final.results)
    if _has_reached_review(task) and task.options.final_check and task.final.evidence is None:
        yield Flag("no_evidence", "the final check submitted no evidence, so no agent has judged the finished work")
    if task.final.reworded:
        yield Flag(
            "reworded",
            f"the verdicts are on the planner's wording of your items; run `worksworn recheck {task.id}` to have your"
            " own wording judged",
        )
    for record in task.final.evidence.verification if task.final.evidence else ():
        if not record.passed:
            why = limits.excerpt(record.output.strip(), limits.NOTE) or "it gave no reason"
            yield Flag("verification_failed", f"the final check says that {record.label!r} failed: {why}")
    for session in map(world.session, task.sessions):
        if paths := ", ".join(session.strays):
            yield Flag("read_only_wrote", f"the read-only {session.spec.role} changed {paths}, which was thrown away")
        if session.ending == "refusal":
            yield Flag("model_refused", f"a {session.spec.role} session ended with a refusal. {session.detail}")
    yield from pull_request_flags(task)
    if task.undone:
        yield Flag(
            "landing_undone",
            f"the branch that it landed on no longer has all of its change, so its work stays on the branch"
            f" {task.integration_branch}",
        )
    if landing := world.job(task.landing) if task.landing else None:
        if landing.error and not (task.landed or task.undone):
            yield Flag("landing_failed", f"it did not land on {landing.order.branch}. {landing.error.message}")
        elif landing.order.override_checks:
            yield Flag("checks_overridden", f"the task's landing overrides its checks: {landing.order.override_checks}")
    for subtask in world.subtasks(task):
        title = subtask.assignment.title
        if subtask.waiver:
            how = (
                "was waived, but the work that it merged in an earlier round is still included"
                if subtask.ever_merged
                else "was left out"
            )
            yield Flag("waived", f"{title} {how}: {subtask.waiver}")
        if subtask.second_look:
            yield Flag("second_look", f"{title} was approved before something that it depends on was redone")
        if job := world.job(subtask.job) if subtask.job else None:
            yield from (Flag("flaky", f"{r.name} failed once for {title}, then passed") for r in job.results if r.flaky)
            if job.commit and job.order.override_checks:
                yield Flag(
                    "checks_overridden", f"{title} was merged with its checks overridden: {job.order.override_checks}"
                )


def _subtask_view(world: World, subtask: Subtask, now: float, *, is_held: bool) -> SubtaskView:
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
        waiting_for=waiting_for(world, subtask, now, is_held=is_held) if subtask.status == "pending" else None,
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
        fingerprint=subtask_fingerprint(subtask),
    )


def waiting_for(world: World, subtask: Subtask, now: float, *, is_held: bool = False) -> str:
    """Return what a pending subtask is waiting for, as a phrase that can follow "waiting for"."""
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
            return f"its agent's provider, which is tried again in {limits.duration(wait_s)}"
        return f"a usage limit, which ends in {wait_s:.0f} s"
    return "another task to be reviewed" if is_held else A_SLOT


def readable_wait(phrase: str) -> str:
    """Return a ``waiting_for`` phrase for display, with a long usage limit in hours and minutes.

    ``SubtaskView.waiting_for`` itself has that time in seconds, because a stored log must keep producing the same view.
    """
    found = re.fullmatch(r"(a usage limit, which ends in )(\d+) s", phrase)
    return found[1] + limits.duration(int(found[2])) if found else phrase
