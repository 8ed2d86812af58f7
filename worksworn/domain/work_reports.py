"""What the holder of a claim reports. A report from a superseded attempt is refused."""

from attrs import frozen

from worksworn.domain.aggregates.merge_job import Conflict, JobError
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.aggregates.work_claim import Ending, Owner, Ticket, Work
from worksworn.domain.commands import Command
from worksworn.domain.transitions import AGENT, ENGINE
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.git_facts import DiffStat
from worksworn.domain.value_objects.ids import CommitId, JobId
from worksworn.domain.value_objects.plan import Plan
from worksworn.domain.value_objects.review_flags import Flag

CLOSING_TOOLS = ("submit_plan", "submit_evidence", "submit_triage", "report_blocker", "ask_person")
"""The tools whose call ends a session's job."""
AGENT_CRASHED = "agent_crashed"
"""The cause of a session whose adapter failed after it was started."""


@frozen
class ClaimWork(Command):
    """Answers with the attempt's number."""

    BY = ENGINE

    work: Work
    owner: Owner


@frozen
class AwaitAgent(Command):
    """Block the task of this session, which cannot start for hours because its agent is at a usage limit."""

    BY = ENGINE

    work: Work


@frozen
class Report(Command):
    BY = ENGINE

    ticket: Ticket


@frozen
class EndWork(Report):
    """The attempt is over and its processes are gone, which frees its slot.

    ``finished``: it ran; a session that handed in nothing is charged an attempt.
    ``failed``: it could not be done, and a person must look; no attempt is charged.
    ``released``, ``lost``: its owner stopped or died; the work is due again.
    ``usage_limit``, ``outage``: the agent's work waits until ``resume_at``, or backs off.
    ``refusal``: as ``finished``, but the model refused the job, and the review says so.

    Refuses with ``invalid_usage`` if a number in ``usage`` is negative or not finite.
    """

    ending: Ending = "finished"
    detail: str = ""
    usage: Usage = Usage()
    resume_at: float | None = None
    contained: bool = True
    """False if the attempt may still be writing, so that the next needs a worktree of its own."""
    strays: tuple[str, ...] = ()
    """Files that a read-only session changed."""
    cause: str = ""
    """The code of the error, if it ``failed``."""


@frozen
class ReportUsage(Report):
    """More tokens and cost of a live session, which count at once and survive a crash."""

    usage: Usage


@frozen
class WithdrawQuestions(Report):
    """The session no longer waits for any answer."""


@frozen
class RecordConfinement(Report):
    """The session runs in a sandbox."""


@frozen
class RecordFallback(Report):
    """The ``code`` worker runs as a ``full`` one."""


@frozen
class ToolCall(Report):
    BY = AGENT


@frozen
class SubmitPlan(ToolCall):
    plan: Plan


@frozen
class SubmitEvidence(ToolCall):
    evidence: Evidence


@frozen
class SubmitTriage(ToolCall):
    rework_subtask_ids: tuple[str, ...]
    note: str = ""


@frozen
class ReportBlocker(ToolCall):
    reason: str


@frozen
class AskPerson(ToolCall):
    """A blocker that no coordinator may answer."""

    reason: str


@frozen
class TakeMessages(ToolCall):
    """The worker is given the oldest ``count`` of its unread messages."""

    count: int


@frozen
class UpdateProgress(ToolCall):
    note: str


@frozen
class RequestApproval(ToolCall):
    """Answers with the approval's id."""

    request: PermissionRequest


@frozen
class ExpireApproval(Command):
    BY = ENGINE

    approval_id: str


@frozen
class RecordBase(Report):
    results: tuple[CheckResult, ...]


@frozen
class RecordTip(Report):
    commit: CommitId | None
    results: tuple[CheckResult, ...]
    flags: tuple[Flag, ...] = ()
    stat: DiffStat | None = None


@frozen
class RecordCollection(Report):
    """The commit of what a worker left. ``stat`` is absent when there is nothing to merge."""

    commit: CommitId
    stat: DiffStat | None


@frozen
class RejectCollection(Report):
    """What the worker left cannot be committed, which fails its attempt."""

    reason: str


@frozen
class Merge:
    job: JobId
    commit: CommitId
    results: tuple[CheckResult, ...] = ()


@frozen
class PrepareMerge(Report):
    """Record, before the branch moves, that these checked merges will land on ``old``."""

    old: CommitId
    merges: tuple[Merge, ...]


@frozen
class MergeFailure:
    """Why a job did not land: a ``conflict``, an ``error``, or both."""

    job: JobId
    error: JobError | None = None
    conflict: Conflict | None = None
    results: tuple[CheckResult, ...] = ()


@frozen
class FinishMerge(Report):
    """Whether the prepared merges ``landed``, as git tells. Jobs with no news wait again."""

    landed: bool
    setbacks: tuple[MergeFailure, ...] = ()


@frozen
class RecordRemoval(Report):
    rescue_ref: str | None
