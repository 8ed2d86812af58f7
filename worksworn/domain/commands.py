"""The commands that users and hosts send. The engine fills in each field marked ``OBSERVED``."""

from collections.abc import Mapping
from typing import Any, ClassVar

from attrs import field, frozen

from worksworn.domain.aggregates.templates import Template
from worksworn.domain.aggregates.work_claim import Role
from worksworn.domain.config import AgentChoice
from worksworn.domain.events import ActorKind
from worksworn.domain.transitions import AGENT, ANYONE, ENGINE, HUMAN
from worksworn.domain.value_objects.adoption import Adoption
from worksworn.domain.value_objects.budget import Budget
from worksworn.domain.value_objects.checks import Check, LandingStyle, Recipe
from worksworn.domain.value_objects.contract import ApprovalPolicy, Capability, Criterion, Permission
from worksworn.domain.value_objects.delegation import Delegation, Instructions
from worksworn.domain.value_objects.git_facts import Base, Repo
from worksworn.domain.value_objects.ids import OUR_BRANCHES, BranchPrefix, CommitId
from worksworn.domain.value_objects.issue import ImportedIssue
from worksworn.domain.value_objects.plan import Step

OBSERVED: dict[Any, Any] = {"observed": True}


@frozen
class Command:
    """The base class of all commands.

    Sending a command returns an id: that of the object that it names, unless the command documents another. Any command
    can be refused with ``forbidden`` if the actor may not send it, or with a code such as ``task_not_found`` if it
    names an unknown id.
    """

    BY: ClassVar[tuple[ActorKind, ...]] = HUMAN
    """The kinds of actor that may send the command. The first is the default when no actor is given."""


@frozen(kw_only=True)
class CreateTask(Command):
    """Create a task, and return its id.

    The workspace, permission, approval policy, agent and model are the task's pins. A pin that is left out is copied
    from the first parent. Without a parent, the defaults are the current folder, ``workspace-write``, and the
    configured approval policy, agent and model.

    Refused with ``invalid_task`` or ``invalid_plan`` for invalid input, and with ``parent_not_done`` if a parent has
    not been approved. With ``issue``, it is also refused with ``invalid_issue``, ``no_remote`` or ``unknown_host``, and
    faults if the code host does not give the issue.
    """

    BY = HUMAN + ENGINE

    title: str = field(default="", kw_only=False)
    """A one-line summary of the work. It is required, unless ``issue`` is given."""
    description: str | None = None
    """What to do. Defaults to the title."""
    objective: str | None = None
    """What the task is for. Defaults to the title."""
    acceptance: tuple[str, ...] = ()
    """The statements that must be true of the finished work. If there are none, the planner drafts them."""
    checks: tuple[str | Check, ...] = ()
    """Shell commands that must pass, in addition to the checks in the repository's ``worksworn.toml``."""
    workspace: str | None = None
    """The folder to work in. With git, the task has the whole repository, and agents are told of this folder."""
    folder: str | None = None
    """The part of the workspace that the task is about. ``checks`` run there, instead of at the top of the repository.

    A relative path starts at ``workspace`` or, if it exists only there, at the top. A follow-up that names neither this
    nor a workspace has its first parent's.
    """
    git: bool = True
    """If false, agents work directly in the workspace, with no worktrees and no merges."""
    base_ref: str | None = None
    """The branch, tag or commit to start from, instead of the one that is checked out."""
    agent: str | None = None
    model: str | None = None
    permission: Permission | None = None
    approval_policy: ApprovalPolicy | None = None
    """How an agent's permission requests are answered: ``deny``, ``ask`` the user, or ``allow``."""
    confirm: bool = False
    """If true, the user confirms the pins and the repository's commands now, as with ``ConfirmPermission``."""
    capability: Capability | None = None
    """The kind of work, which adds matching advice to the planner's prompt."""
    parents: tuple[str, ...] = ()
    """The ids of up to 10 approved tasks that this task follows up."""
    subtasks: tuple[Step, ...] = ()
    """A ready-made plan. If it is given, no planner runs."""
    open_plan: bool = False
    """If true, subtasks can be added while the task runs, until ``ClosePlan`` is sent."""
    planner: bool = True
    """If false, no planner runs. Without ``subtasks`` or an open plan, the task becomes its own single subtask."""
    final_check: bool = True
    """If false, no agent judges the finished work before review. The checks still run."""
    triage: bool = True
    """If false, a rejection that names no subtasks redoes all of them, instead of letting an agent choose."""
    auto_decompose: bool | None = None
    """Whether planning starts without ``StartDecompose``. None uses the configured value."""
    auto_start: bool | None = None
    """Whether the work starts without ``StartImplementation``. None uses the configured value."""
    max_sessions: int | None = None
    """The most sessions that this task may run at the same time. Without git, the default is 1."""
    max_rounds: int | None = None
    """The round limit, from 1 to 99. A rejection in that round blocks the task. None means no limit."""
    budget: Budget = Budget()
    origin: str | None = None
    """Free text that records where the task came from."""
    correlation_id: str | None = None
    """The caller's own id for the task. It is stored and shown, and never interpreted."""
    issue: str | None = None
    """The issue to make the task from: its address, ``OWNER/NAME#12``, ``#12`` or ``12``.

    Its title is the default title. Its text and comments follow ``description``, and its open checklist items follow
    ``acceptance``. If the issue has an open task, that task's id is returned, with ``existed`` in the ``Receipt``.
    """
    imported: ImportedIssue | None = field(default=None, metadata=OBSERVED)
    """What the task takes from ``issue``. The engine fills this in."""
    base: Base = field(default=Base(), metadata=OBSERVED)
    """The starting commit and the repository configuration. The engine fills this in."""
    branch_prefix: BranchPrefix = field(default=OUR_BRANCHES, metadata=OBSERVED)
    """What the names of the task's branches start with. The engine fills this in."""


@frozen(kw_only=True)
class OpenConversation(CreateTask):
    """Create a task with an open plan in which a coordinator may delegate, and return its id."""

    BY = ENGINE

    coordinator: str
    """The actor id of the only agent that may delegate in this task."""
    open_plan: bool = True
    planner: bool = False
    final_check: bool = False
    auto_decompose: bool | None = True
    auto_start: bool | None = True


@frozen
class TaskCommand(Command):
    """The base class of commands that act on one task."""

    task_id: str


@frozen
class TaskDecision(TaskCommand):
    """The base class of commands that a user sends after reading a task."""

    seen: str | None = field(default=None, kw_only=True)
    """The task's ``fingerprint`` when the user read it. If that has changed, the refusal is ``stale_decision``."""


@frozen
class SubtaskDecision(Command):
    """The base class of commands that a user sends after reading a subtask."""

    subtask_id: str
    seen: str | None = field(default=None, kw_only=True)
    """The subtask's ``fingerprint`` when the user read it. If that has changed, the refusal is ``stale_decision``."""


@frozen(kw_only=True)
class UpdateContract(TaskDecision):
    """Change a task's contract. Fields that are None keep their values.

    A contract can change before the task starts, and while it is blocked by anything but its round limit. A running
    task can change only its agent and model, and only while that agent is unavailable. A changed pin may need to be
    confirmed again.

    Refused with ``invalid_task`` for invalid input, and with ``illegal_move`` if the contract cannot change now.
    """

    title: str | None = None
    """A description, an objective or an acceptance item that is only a copy of the old title changes with it."""
    description: str | None = None
    objective: str | None = None
    """An empty string makes the title the objective again."""
    acceptance: tuple[Criterion, ...] | None = None
    """Replaces all acceptance items. One that is repeated, in either wording, keeps both wordings and its author."""
    checks: tuple[str | Check, ...] | None = None
    """Replaces the checks that were given with the task. Refused once a worker has started."""
    workspace: str | None = None
    """Moves the task to another folder. Refused once a worker has started.

    If this is the new path of the task's own repository, the task follows it, whatever its status.
    """
    folder: str | None = None
    """Sets the task's folder, as in ``CreateTask``. An empty string removes it. Refused once a worker has started."""
    agent: str | None = None
    """An empty string removes the task's own choice of agent."""
    model: str | None = None
    """An empty string removes the task's own choice of model."""
    permission: Permission | None = None
    approval_policy: ApprovalPolicy | None = None
    base: Base | None = field(default=None, metadata=OBSERVED)
    """The new workspace's starting commit and repository configuration. The engine fills this in."""
    follows: bool = field(default=False, metadata=OBSERVED)
    """Whether ``workspace`` is where the task's own repository is now. The engine fills this in."""


@frozen
class FollowRepository(TaskCommand):
    """Record that the folder of a task's repository was renamed or moved."""

    BY = ENGINE

    workspace: str


@frozen
class RecordArrival(TaskCommand):
    """Record that ``branch`` has had the change of a task's ``approved`` commit since ``commit``."""

    BY = ENGINE

    approved: CommitId
    branch: str
    commit: CommitId
    since: CommitId | None = None
    """The commit before the first one that has a part of the change, if that is known."""
    replaces: CommitId | None = None
    """The commit that the task had landed as, if the branch was rewritten and has kept the change."""


@frozen
class RecordLostLanding(TaskCommand):
    """Record that the branch no longer has ``commit``, as which a task landed, or any of the task's change."""

    BY = ENGINE

    commit: CommitId


@frozen
class StepEdit:
    """Changes to one subtask, for ``EditSubtasks``. Fields that are None keep their values."""

    subtask_id: str
    title: str | None = None
    detail: str | None = None
    acceptance: tuple[Criterion, ...] | None = None
    deps: tuple[str, ...] | None = None
    """The titles of the subtasks that it depends on, as they are after the whole edit."""


@frozen(kw_only=True)
class EditSubtasks(TaskDecision):
    """Edit the plan of a task that is ready to start, or add subtasks to an open plan.

    Refused with ``invalid_plan`` if the result is not a valid plan, with ``subtask_not_found`` if a subtask is not part
    of the task, and with ``illegal_move`` if the plan cannot change now.
    """

    add: tuple[Step, ...] = ()
    change: tuple[StepEdit, ...] = ()
    remove: tuple[str, ...] = ()
    """The ids of the subtasks to remove."""


@frozen
class ClosePlan(TaskDecision):
    """Close an open plan, so that the task can reach review. Refused with ``illegal_move`` if it has finished."""

    BY = HUMAN + ENGINE


@frozen
class Delegate(TaskCommand):
    """Add a subtask to a coordinator's conversation, and return the subtask's id.

    If an undelivered subtask has the same key, its id is returned and nothing changes. Refused with
    ``invalid_delegation``, ``conversation_full`` or ``conversation_closed``.
    """

    BY = AGENT

    delegation: Delegation
    brief: Instructions
    """The coordinator's instructions for the worker."""
    acceptance: tuple[str, ...]


@frozen
class MessageWorker(Command):
    """Send a coordinator's message to a delegated worker, and resume the worker if it has stopped.

    Refused with ``needs_user`` if only the user can answer the worker's block, and with ``worker_finished``,
    ``conversation_closed`` or ``invalid_arguments``.
    """

    BY = AGENT

    subtask_id: str
    text: str


@frozen
class InterruptWorker(Command):
    """Stop a delegated worker and block its subtask. Its work is kept.

    Refused with ``worker_finished`` or ``conversation_closed``.
    """

    BY = AGENT

    subtask_id: str


@frozen
class StartDecompose(TaskDecision):
    """Start planning a draft task. Refused with ``empty_description``, or ``illegal_move`` if it is not a draft."""


@frozen
class ConfirmPermission(TaskCommand):
    """Confirm a task's pins, and its repository's commands and agent settings.

    Refused with ``illegal_move`` if the task has finished.
    """

    question_id: str | None = None
    """The id of the question that the user read.

    If it is outdated, the command is refused with ``stale_confirmation``.
    """


@frozen
class StartImplementation(TaskDecision):
    """Start the work on a planned task. Refused with ``unconfirmed``, or ``illegal_move`` if it is not ready."""


@frozen
class ApproveTask(TaskDecision):
    """Accept a task that is in review, or blocked at its round limit. Otherwise refused with ``illegal_move``."""

    commit: str | None = None
    """The commit that the user reviewed, or a prefix of at least 7 characters.

    If another commit is under review, the command is refused with ``stale_approval``.
    """


@frozen
class RejectTask(TaskDecision):
    """Send a task that is in review back for another round, with a comment for the workers.

    Refused with ``invalid_comment``, ``subtask_not_found``, ``triage_open`` or ``illegal_move``.
    """

    comment: str
    subtask_ids: tuple[str, ...] = ()
    """The subtasks to redo. If there are none, triage picks them. Named subtasks can also be rejected before review."""


@frozen
class TellWorkers(TaskCommand):
    """Give an instruction to a task's workers. They keep their files, and no attempt is charged.

    A running worker gets the message with its next call of a worksworn tool, or when its turn ends. Later sessions and
    the final check get it in their briefs. If it goes to one worker that has stopped to ask, that worker continues.
    Refused with ``invalid_comment``, ``subtask_not_found``, ``worker_finished`` or ``illegal_move``.
    """

    text: str
    subtask_ids: tuple[str, ...] = ()
    """The subtasks whose workers get the message. If there are none, it is for the whole task."""
    interrupt: bool = False
    """Whether to stop the running workers now, and start them again with the message."""


@frozen
class AdoptEdits(TaskDecision):
    """Take the user's own edits into a task, check them, and return the task to review without a worker.

    The edits are those in the task's try checkout, committed or not, and the commits on its branch. The task must be in
    review, at its round limit, or approved and not landed (``illegal_move``). An approval is withdrawn, and a rejection
    that the round limit holds is dropped. Also refused with ``nothing_to_adopt``, ``edits_conflict``, ``no_git``,
    ``stale_adoption`` if the work changes meanwhile, and ``task_busy`` while its landing is queued.
    """

    adoption: Adoption | None = field(default=None, kw_only=True, metadata=OBSERVED)
    """The edits, or None if there are none. The engine fills this in."""


@frozen
class RecordEdits(TaskCommand):
    """Record that commits were added to the branch from which a task is about to go on."""

    BY = ENGINE

    adoption: Adoption
    by_user: bool = True
    """False if an agent could have made them. They are then recorded only so that they never count as new again."""


@frozen
class GenerateTaskEvidence(TaskDecision):
    """Discard the results of a task's checks and final check, and run both again.

    Refused with ``illegal_move`` if the task is not in review.
    """


@frozen(kw_only=True)
class LandTask(TaskDecision):
    """Queue a task's approved commit for merging, and return the merge job's id.

    Sending it again returns the same job, unless that job ended without landing, or landed on another branch. Refused
    with ``illegal_move`` if the task is not done, ``nothing_to_land`` if it ran without git, and ``no_target_branch``
    if there is no branch to merge into.
    """

    into: str | None = None
    """The branch to merge into. Defaults to the branch that the task started from."""
    override_checks: str | None = None
    """A reason to merge even if checks fail. The reason is recorded."""
    style: LandingStyle | None = None
    """``merge`` or ``squash``. Defaults to the one last named for this task, or else ``landing`` in worksworn.toml."""
    message: str | None = None
    """The commit message. Defaults to the one last given for this task, or else an agent's, or else the title."""
    undone: bool = field(default=False, metadata=OBSERVED)
    """True if the task landed before and the branch has since lost or reverted that merge. The engine fills this in."""
    configured: LandingStyle | None = field(default=None, metadata=OBSERVED)
    """The style in the worksworn.toml of the branch's tip. The engine fills this in."""


@frozen(kw_only=True)
class UpdateTask(TaskDecision):
    """Merge the target branch into a task's work, have any conflict repaired, and return the task to review.

    The task must be in review, approved and not landed, or blocked in an update (``illegal_move``). An approval is
    withdrawn. If the work already has its target's tip, nothing changes, unless it is blocked or its landing has
    failed. Also refused with ``no_git``, ``no_target_branch``, ``nothing_to_land`` if the task changed nothing or the
    branch already has its change, ``task_busy`` while its landing is queued, and ``target_not_pulled`` if the work has
    commits of the code host's branch that the user's lacks.
    """

    into: str | None = None
    """The branch to bring in, and to land on afterwards. Defaults to that of its last landing, or else its target."""
    tip: CommitId | None = field(default=None, metadata=OBSERVED)
    """The branch's tip. The engine fills this in."""
    stand_in: CommitId | None = field(default=None, metadata=OBSERVED)
    """A commit with the tip's files to merge instead, if the branch was rewritten. The engine fills this in."""
    base: CommitId | None = field(default=None, metadata=OBSERVED)
    """The commit that the reviewed change starts from. The engine fills this in."""
    is_current: bool = field(default=False, metadata=OBSERVED)
    """True if the work already has the tip. The engine fills this in."""


@frozen(kw_only=True)
class RetryBlocked(TaskDecision):
    """Unblock a task and its blocked subtasks, and end any wait for their agents' providers.

    Refused with ``illegal_move`` if nothing is blocked or waiting, and with ``round_limit`` or ``budget_spent`` if the
    limit that blocks the task is still too low. Invalid input is refused with ``invalid_comment``, ``invalid_limit``,
    ``check_not_found`` or ``subtask_not_found``.
    """

    note: str = ""
    """An instruction for the retried subtasks or, if no subtask is blocked, for every later session."""
    subtask_ids: tuple[str, ...] = ()
    """Retry only these subtasks, and leave the others blocked. With exactly one, ``seen`` is that subtask's."""
    max_rounds: int | None = None
    """A new round limit."""
    budget: Budget = Budget()
    """New budget limits. Limits that are None keep their values."""
    goals: tuple[str, ...] = ()
    """The names of checks that fail on the base commit and that this task is meant to fix."""
    base: Base | None = field(default=None, metadata=OBSERVED)
    """The base as it is now, if the old one failed its checks. The engine fills this in."""


@frozen
class RaiseMaxRounds(TaskDecision):
    """Set a task's round limit, and resume the task if the old limit blocked it.

    Refused with ``invalid_limit``, or ``illegal_move`` if the task has finished.
    """

    max_rounds: int


@frozen
class RaiseBudget(TaskDecision):
    """Set the given limits of a task's budget, and resume the task if the old budget blocked it.

    Refused with ``invalid_limit``, or ``illegal_move`` if the task has finished.
    """

    budget: Budget


@frozen
class CancelTask(TaskCommand):
    """Cancel a task permanently: stop its sessions and end its merge jobs. Its work is kept.

    Refused with ``illegal_move`` if the task has already finished.
    """


@frozen
class ArchiveTask(TaskDecision):
    """Take a done or cancelled task off the board permanently, and remove its worktrees.

    Refused with ``illegal_move`` if the task has not finished, and with ``task_busy`` while one of its sessions or
    merge jobs is still running.
    """

    undone: bool = field(default=False, kw_only=True, metadata=OBSERVED)
    """True if the task has landed, and the branch has since lost its work. The engine fills this in."""


@frozen
class ApproveSubtask(SubtaskDecision):
    """Accept one subtask that is in review. Refused with ``illegal_move``, or ``not_delivered`` before its merge."""


@frozen
class RejectSubtask(SubtaskDecision):
    """Send one subtask back with a comment. This is ``RejectTask`` for that subtask, and has the same refusals."""

    comment: str


@frozen
class WaiveSubtask(SubtaskDecision):
    """Continue without a blocked subtask. Its unmerged work is left out, and saved under a rescue ref.

    Refused with ``illegal_move`` if the subtask is not blocked, ``job_prepared`` if its work is about to be merged, and
    ``invalid_comment`` if the reason is empty or too long.
    """

    reason: str


@frozen
class DecideApproval(Command):
    """Allow or deny an agent's permission request.

    Refused with ``approval_settled`` if the request has been answered or has expired, and with ``invalid_arguments`` if
    ``for_task`` is set for a denial, or for a request that is not for a command.
    """

    approval_id: str
    """The id of the permission request."""
    allow: bool
    for_task: bool = False
    """Whether to allow the same command, in the same folder, for the rest of the task."""


@frozen(kw_only=True)
class ChangeSettings(Command):
    """Replace the stored session cap, and the stored agent and model of each role.

    A value that is None or left out falls back to the configuration. Refused with ``invalid_settings``.
    """

    max_sessions: int | None = None
    roles: Mapping[Role, AgentChoice] = field(factory=dict)


@frozen
class ChangeTemplates(Command):
    """Replace all task templates, or restore the built-in ones with None. Refused with ``invalid_templates``."""

    templates: tuple[Template, ...] | None


@frozen
class JobCommand(Command):
    """The base class of commands that act on one merge job.

    Without ``seen``, these commands are idempotent: repeating one succeeds and changes nothing. Only the user may send
    one for a job that belongs to a task.
    """

    BY = ANYONE

    job_id: str
    seen: str | None = field(default=None, kw_only=True)
    """The job's ``fingerprint`` when the user read it. If that has changed, the refusal is ``stale_decision``."""


@frozen
class CancelJob(JobCommand):
    """Remove a queued merge job from its lane. Refused with ``invalid_job_state`` if it is not queued."""


@frozen
class RetryJob(JobCommand):
    """Queue a failed or conflicted merge job again, at the end of its lane.

    Refused with ``invalid_job_state`` in any other state, or if newer work has replaced the job.
    """

    override_checks: str | None = None
    """A reason to merge even if checks fail. Only the user may give one."""


@frozen
class ResolveJob(JobCommand):
    """Verify, check and merge a conflict that has been fixed in its conflict worktree.

    Refused with ``invalid_job_state`` if the job has no conflict.
    """

    override_checks: str | None = None
    """A reason to merge even if checks fail. Only the user may give one."""


@frozen
class AbandonJob(JobCommand):
    """Give up a conflicted merge job, and free its lane. Refused with ``invalid_job_state`` in any other state."""


@frozen
class ConfirmCommands(Command):
    """Allow the commands in a repository's ``worksworn.toml`` to run, for work that has no task."""

    repo: Repo
    recipe: Recipe


@frozen
class OrderWorktree(Command):
    """Record a manual worktree before its folder is created, and return its id.

    Refused with ``invalid_task_slug``, ``branch_exists`` or ``max_worktrees_reached``.
    """

    BY = ANYONE

    repo: Repo
    name: str
    integration_branch: str
    base: CommitId
    note: str = ""
    origin: str | None = None
    correlation_id: str | None = None
    branch_prefix: BranchPrefix = OUR_BRANCHES
    base_branch: str | None = None
    """The branch that ``base`` was the tip of, if any."""


@frozen
class QueueWorktree(Command):
    """Queue a commit of a manual worktree for merging, and return the merge job's id.

    Refused with ``invalid_worktree_state``, ``active_job_exists`` or ``invalid_comment``.
    """

    BY = ANYONE

    worktree_id: str
    commit: CommitId
    into: str | None = None
    message: str | None = None
    override_checks: str | None = None


@frozen
class RetireWorktree(Command):
    """Schedule a worktree for removal.

    Refused with ``cleanup_protected`` if it is in use, or if it has unmerged work and ``force`` and ``acknowledge`` are
    not both set.
    """

    BY = ANYONE

    worktree_id: str
    unmerged: str | None
    """A description of the work that its target branch does not have, or None if there is no such work."""
    force: bool = False
    acknowledge: bool = False
    keep_branch: bool = False


@frozen
class MarkVanished(Command):
    """Record that a worktree's folder no longer exists."""

    BY = ENGINE

    worktree_id: str
