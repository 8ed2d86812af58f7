"""What people and hosts ask for. A field marked ``observed`` is filled in by the engine, from git."""

from collections.abc import Mapping
from typing import Any, ClassVar

from attrs import field, frozen

from worksworn.domain.aggregates.templates import Template
from worksworn.domain.aggregates.work_claim import Role
from worksworn.domain.config import AgentChoice
from worksworn.domain.events import ActorKind
from worksworn.domain.transitions import AGENT, ANYONE, ENGINE, HUMAN
from worksworn.domain.value_objects.budget import Budget
from worksworn.domain.value_objects.checks import Check, Recipe
from worksworn.domain.value_objects.contract import ApprovalPolicy, Capability, Criterion, Permission
from worksworn.domain.value_objects.delegation import Delegation, Instructions
from worksworn.domain.value_objects.git_facts import Base, Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.plan import Step

OBSERVED: dict[Any, Any] = {"observed": True}


@frozen
class Command:
    """``BY`` lists who may send it; the first is assumed when no actor is given."""

    BY: ClassVar[tuple[ActorKind, ...]] = HUMAN


@frozen(kw_only=True)
class CreateTask(Command):
    """Answers with the task's id.

    ``description`` and ``objective`` default to the title. Pins left out come from the first
    parent, else: the current folder, ``workspace-write`` and the configured approval policy.
    ``confirm`` gives a person's confirmation with the task. ``subtasks`` is a ready plan.
    """

    BY = HUMAN + ENGINE

    title: str = field(kw_only=False)
    description: str | None = None
    objective: str | None = None
    acceptance: tuple[str, ...] = ()
    checks: tuple[str | Check, ...] = ()
    workspace: str | None = None
    git: bool = True
    base_ref: str | None = None
    agent: str | None = None
    model: str | None = None
    permission: Permission | None = None
    approval_policy: ApprovalPolicy | None = None
    confirm: bool = False
    capability: Capability | None = None
    parents: tuple[str, ...] = ()
    subtasks: tuple[Step, ...] = ()
    open_plan: bool = False
    planner: bool = True
    final_check: bool = True
    triage: bool = True
    auto_decompose: bool | None = None
    auto_start: bool | None = None
    max_sessions: int | None = None
    max_rounds: int | None = None
    budget: Budget = Budget()
    origin: str | None = None
    correlation_id: str | None = None
    base: Base = field(default=Base(), metadata=OBSERVED)


@frozen(kw_only=True)
class OpenConversation(CreateTask):
    """A task with an open plan, in which the agent ``coordinator`` may delegate."""

    BY = ENGINE

    coordinator: str
    open_plan: bool = True
    planner: bool = False
    final_check: bool = False
    auto_decompose: bool | None = True
    auto_start: bool | None = True


@frozen
class TaskCommand(Command):
    task_id: str


@frozen(kw_only=True)
class UpdateContract(TaskCommand):
    """Change what is given. ``acceptance`` and ``checks`` replace their lists; a changed pin is confirmed anew.

    An empty ``model`` leaves the choice to the agent again.
    """

    title: str | None = None
    description: str | None = None
    objective: str | None = None
    acceptance: tuple[Criterion, ...] | None = None
    checks: tuple[str | Check, ...] | None = None
    workspace: str | None = None
    agent: str | None = None
    model: str | None = None
    permission: Permission | None = None
    approval_policy: ApprovalPolicy | None = None
    base: Base | None = field(default=None, metadata=OBSERVED)


@frozen
class StepEdit:
    """Changes to one subtask. ``deps`` are titles, as they are after the whole edit."""

    subtask_id: str
    title: str | None = None
    detail: str | None = None
    acceptance: tuple[Criterion, ...] | None = None
    deps: tuple[str, ...] | None = None


@frozen(kw_only=True)
class EditSubtasks(TaskCommand):
    """Edit a ready plan, or add to an open one. The result must be a valid plan."""

    add: tuple[Step, ...] = ()
    change: tuple[StepEdit, ...] = ()
    remove: tuple[str, ...] = ()


@frozen
class ClosePlan(TaskCommand):
    """No more subtasks will come, so the task can go on to review."""

    BY = HUMAN + ENGINE


@frozen
class Delegate(TaskCommand):
    """Answers with the subtask's id: a new one, or the undelivered one that has this key."""

    BY = AGENT

    delegation: Delegation
    brief: Instructions
    acceptance: tuple[str, ...]


@frozen
class MessageWorker(Command):
    BY = AGENT

    subtask_id: str
    text: str


@frozen
class InterruptWorker(Command):
    BY = AGENT

    subtask_id: str


@frozen
class StartDecompose(TaskCommand):
    """Have a draft planned."""


@frozen
class ConfirmPermission(TaskCommand):
    """Confirm the pins and the repository's commands. ``question_id`` says which question was read."""

    question_id: str | None = None


@frozen
class StartImplementation(TaskCommand):
    """Start a ready task. Refuses with ``unconfirmed``."""


@frozen
class ApproveTask(TaskCommand):
    """Refuses with ``stale_approval`` if ``commit`` is given and is not the one under review."""

    commit: str | None = None


@frozen
class RejectTask(TaskCommand):
    """Send work back with a comment. With no ``subtask_ids``, triage picks what to redo."""

    comment: str
    subtask_ids: tuple[str, ...] = ()


@frozen
class GenerateTaskEvidence(TaskCommand):
    """Run the final check again, which voids its evidence."""


@frozen(kw_only=True)
class LandTask(TaskCommand):
    """Queue the approved commit for the branch that the task started from. Answers with the job's id."""

    into: str | None = None
    override_checks: str | None = None
    undone: bool = field(default=False, metadata=OBSERVED)
    """It landed before, and the branch no longer has that merge."""


@frozen(kw_only=True)
class RetryBlocked(TaskCommand):
    """Answer whatever blocks the task or its subtasks, and go on. ``subtask_ids`` leaves the others blocked."""

    note: str = ""
    subtask_ids: tuple[str, ...] = ()
    max_rounds: int | None = None
    budget: Budget = Budget()
    goals: tuple[str, ...] = ()
    base: Base | None = field(default=None, metadata=OBSERVED)


@frozen
class RaiseMaxRounds(TaskCommand):
    max_rounds: int


@frozen
class RaiseBudget(TaskCommand):
    budget: Budget


@frozen
class CancelTask(TaskCommand):
    """Stop its sessions and end its unlanded jobs. Its work is kept."""


@frozen
class ArchiveTask(TaskCommand):
    """Take a finished task off the board for good."""


@frozen
class ApproveSubtask(Command):
    subtask_id: str


@frozen
class RejectSubtask(Command):
    subtask_id: str
    comment: str


@frozen
class WaiveSubtask(Command):
    """Go on without a blocked subtask. Its work is left out, under a rescue ref."""

    subtask_id: str
    reason: str


@frozen
class DecideApproval(Command):
    approval_id: str
    allow: bool


@frozen(kw_only=True)
class ChangeSettings(Command):
    """Replace the stored settings. What is None or left out falls back to the configuration."""

    max_sessions: int | None = None
    roles: Mapping[Role, AgentChoice] = field(factory=dict)


@frozen
class ChangeTemplates(Command):
    """Replace the templates. None brings back the built-in ones."""

    templates: tuple[Template, ...] | None


@frozen
class JobCommand(Command):
    """Repeating one is a success that changes nothing. A task's jobs answer only to a person."""

    BY = ANYONE

    job_id: str


@frozen
class CancelJob(JobCommand):
    """Take a queued job out of its lane."""


@frozen
class RetryJob(JobCommand):
    """Queue a failed or conflicted job again, at the tail."""

    override_checks: str | None = None


@frozen
class ResolveJob(JobCommand):
    """The conflict is mended in its worktree: verify it, check it and land it."""

    override_checks: str | None = None


@frozen
class AbandonJob(JobCommand):
    """Give up a conflicted job, and free its lane."""


@frozen
class ConfirmCommands(Command):
    """Let the commands of this ``worksworn.toml`` run for work that has no task."""

    repo: Repo
    recipe: Recipe


@frozen
class OrderWorktree(Command):
    """Record a hand-made worktree, ahead of its folder. Answers with its id."""

    BY = ANYONE

    repo: Repo
    name: str
    integration_branch: str
    base: CommitId
    note: str = ""
    origin: str | None = None
    correlation_id: str | None = None


@frozen
class QueueWorktree(Command):
    """Queue a commit of a hand-made worktree. Answers with the job's id."""

    BY = ANYONE

    worktree_id: str
    commit: CommitId
    into: str | None = None
    message: str | None = None
    override_checks: str | None = None


@frozen
class RetireWorktree(Command):
    """Have a worktree removed. ``unmerged`` describes any work in it that its target lacks."""

    BY = ANYONE

    worktree_id: str
    unmerged: str | None
    force: bool = False
    acknowledge: bool = False
    keep_branch: bool = False


@frozen
class MarkVanished(Command):
    BY = ENGINE

    worktree_id: str
