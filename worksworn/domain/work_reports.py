"""The commands with which runners, hosts and agents claim work items and report on them.

A report from an attempt that no longer holds its claim is refused with ``stale_attempt``.
"""

from attrs import field, frozen

from worksworn.domain.aggregates.merge_job import Conflict, JobError
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.aggregates.work_claim import Ending, Owner, Ticket, Work
from worksworn.domain.commands import OBSERVED, Command
from worksworn.domain.transitions import AGENT, ENGINE
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Change, DiffStat
from worksworn.domain.value_objects.ids import CommitId, JobId, SessionId, TaskId
from worksworn.domain.value_objects.left_out import LeftOut
from worksworn.domain.value_objects.plan import Plan
from worksworn.domain.value_objects.proof import CitedTest, Proof

CLOSING_TOOLS = ("submit_plan", "submit_evidence", "submit_triage", "report_blocker", "ask_person")
"""The tools with which a session submits its result. A session may call only one of them."""
AGENT_CRASHED = "agent_crashed"
"""The ``cause`` of a failed session whose adapter crashed after the session had started."""
DISK_FULL = "disk_full"
"""The ``cause`` of an attempt that is ``released`` because a disk was full. The work is due again after a wait."""
MACHINE_SLEPT = "machine_slept"
"""The ``cause`` of a session that is ``released`` because it ended without a result soon after a sleep."""


@frozen
class ClaimWork(Command):
    """Claim a due work item, and return the attempt's number.

    Refused with ``already_claimed``, ``not_due``, ``backing_off`` or ``worktree_busy``. A session can also be refused
    with ``no_slot``, ``task_cap``, ``budget_spent``, ``usage_limit`` or ``review_limit``.
    """

    BY = ENGINE

    work: Work
    owner: Owner
    underway: tuple[TaskId, ...] = field(default=(), metadata=OBSERVED)
    """The tasks that count towards ``max_waiting_reviews``, if that is set. The engine fills this in."""


@frozen
class AwaitAgent(Command):
    """Block the task of a session that cannot start for hours, because its agent is at a usage limit."""

    BY = ENGINE

    work: Work


@frozen
class Report(Command):
    """The base class of reports on a claimed work item."""

    BY = ENGINE

    ticket: Ticket
    """The attempt that reports. If it no longer holds the claim, the report is refused with ``stale_attempt``."""


@frozen
class EndWork(Report):
    """Report that an attempt is over and its processes have exited. This releases its claim and its session slot.

    ``ending`` is one of:

    - ``finished``: the work ran. A session that submitted no result counts as a failed attempt.
    - ``failed``: the work could not be done, and needs the user. It does not count as a failed attempt.
    - ``released``, ``lost``: the owner stopped or died. The work is due again.
    - ``usage_limit``, ``outage``: the agent's sessions wait until ``resume_at``, or else back off.
    - ``refusal``: like ``finished``, but the model refused the job, which is flagged at review.

    Refused with ``invalid_usage`` if a number in ``usage`` is negative or not finite.
    """

    ending: Ending = "finished"
    detail: str = ""
    usage: Usage = Usage()
    resume_at: float | None = None
    """The Unix time at which the provider's usage limit resets, if it is known."""
    contained: bool = True
    """False if the attempt's processes may still be writing. The next attempt then gets a new worktree."""
    strays: tuple[str, ...] = ()
    """The files that a read-only session changed unexpectedly."""
    cause: str = ""
    """The error's code, if the ending is ``failed``. It is ``disk_full`` if that ``released`` the work."""


@frozen
class ReportUsage(Report):
    """Add tokens and cost to a live session, so that they count against the budget now and survive a crash.

    Refused with ``invalid_usage`` if a number is negative or not finite.
    """

    usage: Usage


@frozen
class RecordPause(Report):
    """Report that a session's runner was asleep or stopped, or that its clock was changed.

    The time is not charged, and the session's pending permission requests are extended by it. Refused with
    ``invalid_usage`` if the number is not finite.
    """

    paused_s: float
    """How far the clock moved. It is negative if the clock was set back."""


@frozen
class WithdrawQuestions(Report):
    """Expire a session's pending permission requests, because the agent has stopped waiting for the answers."""


@frozen
class RecordConfinement(Report):
    """Record that a session runs in a sandbox."""


@frozen
class RecordContext(Report):
    """Record the id under which the agent's program keeps a session's context, so that a later session can resume.

    Refused with ``invalid_arguments`` if the id is empty or too long, and with ``invalid_usage``.
    """

    context: str
    resumed: SessionId | None = None
    """The earlier session whose context it continues, if any."""
    told: tuple[str, ...] = ()
    """A digest of each part of a prompt that the context is known to hold."""
    cost: float = 0.0
    """The program's running total of the context's cost."""


@frozen
class RecordRepositoryChanges(Report):
    """Record that an attempt's session, setup or check changed the user's git settings, hooks or refs."""

    details: tuple[str, ...]


@frozen
class RecordFallback(Report):
    """Record that a ``code`` worker runs as a ``full`` worker, because no sandbox is available."""


@frozen
class ToolCall(Report):
    """The base class of an agent's tool calls. A call that does not fit the session's role is ``forbidden``."""

    BY = AGENT


@frozen
class SubmitPlan(ToolCall):
    """Submit a planner's plan. Refused with ``invalid_plan``, or ``session_closed`` after an earlier result."""

    plan: Plan


@frozen
class SubmitEvidence(ToolCall):
    """Submit the evidence of a worker, a repair or a final check.

    Refused with ``invalid_evidence``, with ``unread_message`` if a message for the worker is waiting, and with
    ``session_closed`` after an earlier result.
    """

    evidence: Evidence
    cited: tuple[CitedTest, ...] = field(default=(), metadata=OBSERVED)


@frozen
class SubmitTriage(ToolCall):
    """Submit the subtasks that triage chose to redo, or none to redo all of them.

    Refused with ``invalid_triage``, or ``session_closed`` after an earlier result.
    """

    rework_subtask_ids: tuple[str, ...]
    note: str = ""
    """A note for the workers of those subtasks."""


@frozen
class ReportBlocker(ToolCall):
    """Report that a worker or a repair cannot continue without help, which blocks its subtask.

    Refused with ``invalid_arguments``, or ``session_closed`` after an earlier result.
    """

    reason: str


@frozen
class AskPerson(ToolCall):
    """Block a subtask with a question that only the user may answer. A coordinator may answer a ``ReportBlocker``."""

    reason: str


@frozen
class TakeMessages(ToolCall):
    """Mark a worker's oldest ``count`` unread messages as read."""

    count: int


@frozen
class UpdateProgress(ToolCall):
    """Set a session's progress note. Refused with ``invalid_arguments`` if it is empty or over 500 characters."""

    note: str


@frozen
class RequestApproval(ToolCall):
    """Ask for permission to make one call, and return the permission request's id.

    Refused with ``invalid_arguments`` if the call is too long to show in full, and with ``session_closed``.
    """

    request: PermissionRequest


@frozen
class ExpireApproval(Command):
    """Expire a permission request whose time is up, stop its session, and block its subtask or task."""

    BY = ENGINE

    approval_id: str


@frozen
class RecordBase(Report):
    """Report the results of the checks on a task's base commit."""

    results: tuple[CheckResult, ...]


@frozen
class RecordTip(Report):
    """Report the results of the checks on a task's finished work, the tip of its integration branch."""

    commit: CommitId | None
    results: tuple[CheckResult, ...]
    flags: tuple[Flag, ...] = ()
    stat: DiffStat | None = None
    proof: Proof | None = None
    cited: tuple[CitedTest, ...] = ()
    """What was found for each test that a worker's evidence names."""


@frozen
class RecordCollection(Report):
    """Report the commit that was made of a worker's files. ``stat`` is None if there is nothing to merge."""

    commit: CommitId
    stat: DiffStat | None
    left_out: tuple[LeftOut, ...] = ()
    changes: tuple[Change, ...] = ()
    """The commit's changes, which may deliver what was left out earlier."""
    hook_skipped: str = ""
    """Why the repository's pre-commit hook did not judge the work, if it has one that did not."""


@frozen
class RejectCollection(Report):
    """Report that a worker's files cannot be committed, which fails its attempt."""

    reason: str
    by_hook: bool = False
    """True if the pre-commit hook refused them, which the worker is told as it would be of a failed check."""


@frozen
class Merge:
    """A job's merge commit, and the results of the checks on it."""

    job: JobId
    commit: CommitId
    results: tuple[CheckResult, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    """What the commit lacks of the files in the job's conflict worktree."""
    hook_skipped: str = ""
    """Why the repository's pre-commit hook did not judge the repair of its conflict, if it has one that did not."""


@frozen
class PrepareMerge(Report):
    """Record, before the branch moves, that these checked merges are about to land on the commit ``old``."""

    old: CommitId
    merges: tuple[Merge, ...]


@frozen
class MergeFailure:
    """The reason why a job did not land: a ``conflict``, an ``error``, or both."""

    job: JobId
    error: JobError | None = None
    conflict: Conflict | None = None
    results: tuple[CheckResult, ...] = ()


@frozen
class FinishMerge(Report):
    """Report the outcome of a batch of merges. A job that neither landed nor failed is queued again."""

    landed: bool
    """Whether git shows that the prepared merges are on the branch."""
    setbacks: tuple[MergeFailure, ...] = ()
    """The merge failures in the batch."""


@frozen
class RecordRemoval(Report):
    """Report that a worktree was removed, with the rescue ref under which any unmerged work was saved."""

    rescue_ref: str | None
    left_out: tuple[LeftOut, ...] = ()
