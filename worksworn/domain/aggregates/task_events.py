"""A task's events."""

from attrs import frozen

from worksworn.domain.aggregates.task import AllowedCommand, Block, Options, Rejection, Task, Update
from worksworn.domain.events import Event
from worksworn.domain.value_objects.adoption import Adoption
from worksworn.domain.value_objects.budget import Budget, Usage
from worksworn.domain.value_objects.checks import Check, CheckResult, LandingStyle
from worksworn.domain.value_objects.contract import Contract, TaskStatus
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Base, DiffStat
from worksworn.domain.value_objects.ids import CommitId, JobId, SessionId, SubtaskId, TaskId
from worksworn.domain.value_objects.proof import ItemTests, Proof


@frozen
class TaskEvent(Event):
    """The base class of a task's events."""

    STREAM = Task.STREAM


@frozen
class TaskCreated(TaskEvent):
    """A task was created as a draft."""

    NAME = "task.created"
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


@frozen
class ContractUpdated(TaskEvent):
    """The task's title, description or contract was changed."""

    NAME = "task.contract_updated"
    title: str
    description: str
    contract: Contract
    own_items: tuple[str, ...] | None = None
    """The ids of the items that the user wrote. If it is None, they follow from the contract's origin."""


@frozen
class BaseMoved(TaskEvent):
    """The task was given a new base commit or repository configuration, which must be checked again."""

    NAME = "task.base_moved"
    base: Base


@frozen
class WorkspaceMoved(TaskEvent):
    """The folder of the task's repository was renamed or moved. It is still the same repository."""

    NAME = "task.workspace_moved"
    workspace: str


@frozen
class ChecksChanged(TaskEvent):
    """The checks that were given with the task were replaced."""

    NAME = "task.checks_changed"
    checks: tuple[Check, ...]


@frozen
class ConfirmationAsked(TaskEvent):
    """The task started to wait for the user to confirm its pins or its repository's commands."""

    NAME = "task.confirmation_asked"


@frozen
class PermissionConfirmed(TaskEvent):
    """The user confirmed the task's pins and its repository's commands."""

    NAME = "task.confirmed"


@frozen
class ConfirmationDropped(TaskEvent):
    """The task stopped waiting for confirmation, because a change left nothing to confirm."""

    NAME = "task.confirmation_dropped"


@frozen
class DecompositionStarted(TaskEvent):
    """Planning of the task started."""

    NAME = "task.decomposition_started"


@frozen
class PlanMissed(TaskEvent):
    """A planner session ended without submitting a plan."""

    NAME = "task.plan_missed"
    reason: str


@frozen
class PlanSet(TaskEvent):
    """The task's ordered list of subtasks was set or changed."""

    NAME = "task.plan_set"
    subtasks: tuple[SubtaskId, ...]
    issued: int
    """How many subtask ids the task has issued so far."""
    solo: bool = False
    """True if the task is its own single subtask."""


@frozen
class TaskReady(TaskEvent):
    """Planning finished, and the task became ready to start."""

    NAME = "task.ready"


@frozen
class PlanClosed(TaskEvent):
    """The task's open plan was closed, so no more subtasks can be added."""

    NAME = "task.plan_closed"


@frozen
class TaskStarted(TaskEvent):
    """Work on the task's subtasks started."""

    NAME = "task.started"


@frozen
class BaseChecked(TaskEvent):
    """The checks ran on the task's base commit."""

    NAME = "task.base_checked"
    results: tuple[CheckResult, ...]
    sound: bool
    """True if every check passed or is a goal."""


@frozen
class GoalsSet(TaskEvent):
    """The task's goals changed: the checks that fail on its base and that it must fix."""

    NAME = "task.goals_set"
    goals: tuple[str, ...]


@frozen
class TipChecked(TaskEvent):
    """The checks ran on the task's finished work."""

    NAME = "task.checked"
    commit: CommitId | None
    results: tuple[CheckResult, ...]
    flags: tuple[Flag, ...]
    stat: DiffStat | None


@frozen
class ProofMeasured(TaskEvent):
    """The engine measured the tests of the task's finished work. The proof names the commit that it is about."""

    NAME = "task.proof_measured"
    proof: Proof


@frozen
class TaskEvidenceSubmitted(TaskEvent):
    """The final-check session submitted its verdicts on the task's acceptance items."""

    NAME = "task.evidence_submitted"
    session: SessionId
    evidence: Evidence
    on_original_wording: bool = False
    """False in older logs, where the final check was given the planner's wording of the user's items."""
    items: tuple[ItemTests, ...] = ()
    """What the engine confirmed about the tests that the verdicts name."""


@frozen
class TaskEvidenceMissed(TaskEvent):
    """A final-check session ended without submitting evidence."""

    NAME = "task.evidence_missed"
    reason: str


@frozen
class VerdictsDiscarded(TaskEvent):
    """The verdicts that an update had kept were discarded, because the user has given a new instruction since."""

    NAME = "task.verdicts_discarded"


@frozen
class ReviewReached(TaskEvent):
    """The task became ready for the user's review."""

    NAME = "task.review_reached"
    commit: CommitId | None


@frozen
class RecheckStarted(TaskEvent):
    """The user asked for the checks and the final check to run again."""

    NAME = "task.recheck_started"


@frozen
class EditsAdopted(TaskEvent):
    """The user's own edits became a part of the task's work, which withdrew any approval."""

    NAME = "task.edits_adopted"
    adoption: Adoption


@frozen
class EditsPickedUp(TaskEvent):
    """The user had committed on the task's branch, and the task went on from those commits."""

    NAME = "task.edits_picked_up"
    adoption: Adoption


@frozen
class WorkersTold(TaskEvent):
    """The user gave an instruction to all of the task's workers."""

    NAME = "task.told"
    message: Feedback


@frozen
class CommandAllowed(TaskEvent):
    """The user allowed a command for the rest of the task."""

    NAME = "task.command_allowed"
    allowed: AllowedCommand


@frozen
class UpdateStarted(TaskEvent):
    """The user asked for the target branch to be merged into the task's work, which withdrew any approval."""

    NAME = "task.update_started"
    update: Update


@frozen
class TargetMerged(TaskEvent):
    """An update merged ``tip`` into the task's work, which is now compared with it and lands on ``branch``."""

    NAME = "task.target_merged"
    branch: str
    tip: CommitId


@frozen
class TaskApproved(TaskEvent):
    """The user approved the task at ``commit``."""

    NAME = "task.approved"
    commit: CommitId | None
    approved_at: float


@frozen
class TaskRejected(TaskEvent):
    """The user rejected the task, which started its next round."""

    NAME = "task.rejected"
    rejection: Rejection


@frozen
class RejectionHeld(TaskEvent):
    """The user rejected the task at its round limit, so the rejection waits until the limit is raised."""

    NAME = "task.rejection_held"
    rejection: Rejection


@frozen
class TriageOpened(TaskEvent):
    """Work was sent back without naming subtasks, so a triage session will pick those to redo."""

    NAME = "task.triage_opened"
    rejection: Rejection


@frozen
class ReworkOrdered(TaskEvent):
    """Subtasks were chosen to be redone, which discarded the final check and ended any triage."""

    NAME = "task.rework_ordered"
    subtasks: tuple[SubtaskId, ...]
    automatic: bool
    """True if failing checks caused the rework, and false if the user did."""


@frozen
class TaskBlocked(TaskEvent):
    """The task was blocked, so no new work starts for it."""

    NAME = "task.blocked"
    block: Block


@frozen
class TaskResumed(TaskEvent):
    """The task's block was lifted, and the task went back to ``status``."""

    NAME = "task.resumed"
    status: TaskStatus
    note: str = ""
    note_number: int = 0


@frozen
class LimitsChanged(TaskEvent):
    """The user changed the task's budget or round limit."""

    NAME = "task.limits_changed"
    budget: Budget
    max_rounds: int | None


@frozen
class SessionCounted(TaskEvent):
    """A session of the task started, and counts as live."""

    NAME = "task.session_counted"
    session: SessionId


@frozen
class UsageCharged(TaskEvent):
    """A session of the task ended, and its usage was added to what the task has spent."""

    NAME = "task.usage_charged"
    session: SessionId
    usage: Usage


@frozen
class LandingQueued(TaskEvent):
    """A merge job was queued to land the task's approved commit."""

    NAME = "task.landing_queued"
    job: JobId
    style: LandingStyle | None = None
    """The style that the user named, if any."""
    message: str | None = None
    """The commit message that the user gave, if any."""


@frozen
class TaskLanded(TaskEvent):
    """The task's approved work reached ``branch`` as ``commit``. Older events do not name the branch."""

    NAME = "task.landed"
    commit: CommitId
    branch: str | None = None
    since: CommitId | None = None
    """If the work arrived without a merge job, perhaps in several commits: the commit before the first of them."""
    carrier: TaskId | None = None
    """The follow-up as a part of which it landed, if any."""
    on_host: bool = False
    """True if a pull request was merged, so that ``branch`` is the code host's."""


@frozen
class LandingUndone(TaskEvent):
    """The branch that the task had landed on lost the task's work, so the task can land again."""

    NAME = "task.landing_undone"


@frozen
class RepositoryChanged(TaskEvent):
    """A session, setup or check of the task changed the user's git settings, hooks or refs."""

    NAME = "task.repository_changed"
    details: tuple[str, ...]


@frozen
class TaskCancelled(TaskEvent):
    """The user cancelled the task."""

    NAME = "task.cancelled"


@frozen
class TaskArchived(TaskEvent):
    """The user archived the task, which took it off the board."""

    NAME = "task.archived"
    undone: bool = False
    """True if the task had landed, but the branch had since lost its work."""
