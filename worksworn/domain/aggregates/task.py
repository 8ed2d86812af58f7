"""The state of a task. ``task_events`` has what changes it."""

from typing import ClassVar, Literal

from attrs import frozen

from worksworn.domain.value_objects.budget import Budget, Usage
from worksworn.domain.value_objects.checks import Check, CheckResult
from worksworn.domain.value_objects.contract import Capability, Contract, TaskStatus
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.git_facts import Base, DiffStat, Source
from worksworn.domain.value_objects.ids import CommitId, JobId, SessionId, SubtaskId, TaskId
from worksworn.domain.value_objects.review_flags import Flag

BlockCode = Literal[
    "planning_failed",
    "subtask_blocked",
    "budget_spent",
    "round_limit",
    "start_failed",
    "base_failing",
    "approval_expired",
    "work_failed",
    "usage_limit",
]

ACTIVE: tuple[TaskStatus, ...] = ("draft", "decomposing", "ready", "in-progress", "review")
UNFINISHED: tuple[TaskStatus, ...] = (*ACTIVE, "blocked")


@frozen
class Options:
    """What is fixed when a task is created."""

    planner: bool = True
    final_check: bool = True
    triage: bool = True
    auto_decompose: bool = True
    auto_start: bool = True
    capability: Capability | None = None
    max_sessions: int | None = None
    checks: tuple[Check, ...] = ()
    parents: tuple[TaskId, ...] = ()
    depth: int = 0
    origin: str | None = None
    correlation_id: str | None = None
    coordinator: str | None = None
    """The id of the one agent that may delegate in it, if it is a conversation."""


@frozen
class Block:
    code: BlockCode
    detail: str
    resume: TaskStatus


@frozen
class Rejection:
    """Why work goes back. With no subtasks named, triage picks them."""

    feedback: Feedback
    subtasks: tuple[SubtaskId, ...] = ()


@frozen
class FinalCheck:
    """The judgement of one commit. Any rework replaces it with an empty one."""

    checked: bool = False
    commit: CommitId | None = None
    results: tuple[CheckResult, ...] = ()
    flags: tuple[Flag, ...] = ()
    stat: DiffStat | None = None
    evidence: Evidence | None = None
    session: SessionId | None = None
    misses: int = 0
    repeated: bool = False
    reworded: bool = False
    """The verdicts are on a planner's wording of the user's items."""


@frozen
class Task:
    STREAM: ClassVar[str] = "task"

    id: TaskId
    title: str
    description: str
    contract: Contract
    options: Options
    base: Base
    integration_branch: str | None
    budget: Budget
    max_rounds: int | None
    created_at: float
    plan_open: bool
    status: TaskStatus = "draft"
    round: int = 1
    unconfirmed: bool = False
    subtasks: tuple[SubtaskId, ...] = ()
    subtasks_issued: int = 0
    solo: bool = False
    plan_misses: int = 0
    base_results: tuple[CheckResult, ...] = ()
    base_checked: bool = False
    goals: tuple[str, ...] = ()
    """Checks that fail on the base and have not yet passed. They do not gate merges."""
    feedback: tuple[Feedback, ...] = ()
    notes: tuple[Feedback, ...] = ()
    """What a person said when they answered a block of the whole task. Every later session is told."""
    held: Rejection | None = None
    """A rejection that met the round limit."""
    triage: Rejection | None = None
    rejected_commit: CommitId | None = None
    auto_reworked: bool = False
    final: FinalCheck = FinalCheck()
    block: Block | None = None
    waits: int = 0
    """How often it has been blocked or in review, which tells one such wait from the next."""
    sessions: tuple[SessionId, ...] = ()
    live: tuple[SessionId, ...] = ()
    spent: Usage = Usage()
    landing: JobId | None = None
    landed: CommitId | None = None
    approved_at: float | None = None
    plan_edited: bool = False
    ever_rejected: bool = False
    own_items: tuple[str, ...] = ()
    """The ids of the acceptance items that the user wrote. A planner added the others."""

    @property
    def approved(self) -> bool:
        return self.approved_at is not None

    @property
    def task(self) -> TaskId:
        return self.id

    @property
    def source(self) -> Source | None:
        return self.base.source

    @property
    def checks(self) -> tuple[Check, ...]:
        return self.base.recipe.checks + self.options.checks

    @property
    def converses(self) -> bool:
        return self.options.coordinator is not None and self.plan_open and self.status in UNFINISHED

    @property
    def awaits_base(self) -> bool:
        """No worker has started, so a base that the person has mended can still be taken up."""
        return self.block is not None and self.block.code == "base_failing"

    @property
    def awaits_agent(self) -> bool:
        """It is blocked by a long usage limit, and goes on by itself once a session can start."""
        return self.block is not None and self.block.code == "usage_limit"

    @property
    def unlanded(self) -> bool:
        """It is approved, and has work that the branch it started from lacks."""
        if self.source is None or not self.approved or self.landed:
            return False
        return self.final.commit != self.source.commit or self.source.carries is not None
