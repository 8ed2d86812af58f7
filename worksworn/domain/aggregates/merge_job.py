"""The merge job aggregate: its state, its events and its status transitions."""

from typing import ClassVar, Literal

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.transitions import ANYONE, ENGINE, NEW, StatusTexts, Transition, TransitionTable
from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId, JobId, LaneId, SubtaskId, TaskId, WorktreeId

JobState = Literal["queued", "applying", "succeeded", "resolved", "conflicted", "failed", "cancelled", "abandoned"]

IN_LANE: tuple[JobState, ...] = ("queued", "applying", "conflicted")
LANDED: tuple[JobState, ...] = ("succeeded", "resolved")


@frozen
class MergeOrder:
    """A request to merge the commit ``source`` into ``branch``. With a task but no subtask, it lands that task."""

    repo: Repo
    branch: str
    source: CommitId
    message: str
    task: TaskId | None = None
    subtask: SubtaskId | None = None
    worktree: WorktreeId | None = None
    override_checks: str | None = None
    origin: str | None = None
    correlation_id: str | None = None
    squash: bool = False
    """True if the job lands as one ordinary commit instead of a merge commit."""

    @property
    def is_landing(self) -> bool:
        return self.task is not None and self.subtask is None


@frozen
class JobError:
    """The reason why a merge job failed: a stable code, and a message for the user."""

    code: str
    message: str
    files: tuple[str, ...] = ()
    """The conflicting files of a task's landing, which gets no conflict worktree."""


@frozen
class Prepared:
    """A checked merge that is about to land: the branch will move from ``old`` to a commit that contains ``new``."""

    old: CommitId
    new: CommitId


@frozen
class Conflict:
    """A merge conflict in ``files``, against the branch's commit ``tip``."""

    files: tuple[str, ...]
    tip: CommitId
    scene: WorktreeId
    """The conflict worktree, in which the conflict is fixed."""


@frozen
class MergeJob:
    """The current state of one merge job."""

    STREAM: ClassVar[str] = "job"

    id: JobId
    lane: LaneId
    order: MergeOrder
    queued_at: float
    status: JobState = "queued"
    prepared: Prepared | None = None
    commit: CommitId | None = None
    results: tuple[CheckResult, ...] = ()
    conflict: Conflict | None = None
    resolving: bool = False
    """True once a fix for its conflict has been submitted, unless that fix then fails."""
    retries: int = 0
    repairs: int = 0
    error: JobError | None = None
    repair: Evidence | None = None
    """The evidence of its last repair session."""

    @property
    def task(self) -> TaskId | None:
        return self.order.task


@frozen
class JobEvent(Event):
    """The base class of a merge job's events."""

    STREAM = MergeJob.STREAM


@frozen
class MergeQueued(JobEvent):
    """A merge job was created and queued."""

    NAME = "job.queued"
    lane: LaneId
    order: MergeOrder
    queued_at: float


@frozen
class MergeStarted(JobEvent):
    """A runner started to merge and check the job."""

    NAME = "job.started"


@frozen
class MergePrepared(JobEvent):
    """The job's merge commit was accepted, and will land unless the branch has moved in the meantime."""

    NAME = "job.prepared"
    prepared: Prepared
    results: tuple[CheckResult, ...]


@frozen
class MergeSucceeded(JobEvent):
    """The job landed on its branch as ``commit``."""

    NAME = "job.succeeded"
    commit: CommitId


@frozen
class MergeResolved(JobEvent):
    """The job landed on its branch as ``commit`` after its conflict was fixed."""

    NAME = "job.resolved"
    commit: CommitId


@frozen
class MergeConflicted(JobEvent):
    """The job had a conflict, or the fix for its conflict did not land, and it now holds its lane."""

    NAME = "job.conflicted"
    conflict: Conflict
    error: JobError | None = None
    results: tuple[CheckResult, ...] = ()


@frozen
class MergeFailed(JobEvent):
    """The job failed, because of its checks or an error."""

    NAME = "job.failed"
    error: JobError
    results: tuple[CheckResult, ...] = ()


@frozen
class MergeReturned(JobEvent):
    """The job did not land with its batch, and went back to its place in the queue."""

    NAME = "job.returned"


@frozen
class MergeRetried(JobEvent):
    """A failed or conflicted job was queued again, at the end of its lane."""

    NAME = "job.retried"
    override_checks: str | None = None


@frozen
class RepairEnded(JobEvent):
    """A repair session finished its attempt to fix the job's conflict."""

    NAME = "job.repair_ended"
    evidence: Evidence | None
    error: JobError | None = None


@frozen
class ResolutionOffered(JobEvent):
    """A fix for the job's conflict was submitted to be verified, checked and merged."""

    NAME = "job.resolution_offered"
    override_checks: str | None = None


@frozen
class MergeCancelled(JobEvent):
    """The job was cancelled while it was queued."""

    NAME = "job.cancelled"


@frozen
class MergeWithdrawn(JobEvent):
    """The job was cancelled during its merge, because its subtask no longer needed it."""

    NAME = "job.withdrawn"


@frozen
class MergeAbandoned(JobEvent):
    """A conflicted job was given up."""

    NAME = "job.abandoned"


_ACTIONS = {
    MergeCancelled: "cancel",
    ResolutionOffered: "resolve",
    MergeRetried: "retry",
    MergeAbandoned: "abandon",
}
_MERGED = "it has already been merged. Run `worksworn queue list` to see the jobs that are left."
_QUEUE_AGAIN = "To merge its work after all, retry or land its task again, or run `worksworn worktree merge WORKTREE`."
_STATUSES: StatusTexts = {
    "queued": "it is still queued. Run `worksworn queue drain` to merge it, or `worksworn queue cancel {id}`.",
    "applying": "it is being merged. Wait for the result, which `worksworn queue list` shows.",
    "succeeded": _MERGED,
    "resolved": _MERGED,
    "conflicted": (
        "it has a conflict. Fix the conflict and run `worksworn queue resolve {id}`, or give it up with"
        " `worksworn queue abandon {id}`."
    ),
    "failed": "it has failed and left the queue. Run `worksworn inbox` to see what to do next.",
    "cancelled": f"it was cancelled. {_QUEUE_AGAIN}",
    "abandoned": f"it was abandoned. {_QUEUE_AGAIN}",
}

# fmt: off
TRANSITIONS = TransitionTable(
    "job", "invalid_job_state", _ACTIONS, _STATUSES,
    Transition("J1",  MergeQueued,       (NEW,),                   "queued",     ANYONE),
    Transition("J2",  MergeStarted,      ("queued",),              "applying",   ENGINE),
    Transition("J3",  MergeCancelled,    ("queued",),              "cancelled",  ANYONE),
    Transition("J4",  MergePrepared,     ("applying",),            "applying",   ENGINE),
    Transition("J5",  MergeSucceeded,    ("applying",),            "succeeded",  ENGINE),
    Transition("J6",  MergeResolved,     ("applying",),            "resolved",   ENGINE),
    Transition("J7",  MergeConflicted,   ("applying",),            "conflicted", ENGINE),
    Transition("J8",  MergeFailed,       ("applying",),            "failed",     ENGINE),
    Transition("J9",  MergeReturned,     ("applying",),            "queued",     ENGINE),
    Transition("J10", MergeWithdrawn,    ("applying",),            "cancelled",  ENGINE),
    Transition("J11", ResolutionOffered, ("conflicted",),          "applying",   ANYONE),
    Transition("J12", MergeRetried,      ("conflicted", "failed"), "queued",     ANYONE),
    Transition("J13", MergeAbandoned,    ("conflicted",),          "abandoned",  ANYONE),
)
# fmt: on


def evolve(job: MergeJob | None, event: Event) -> MergeJob:
    if isinstance(event, MergeQueued):
        return MergeJob(JobId(event.id), event.lane, event.order, event.queued_at)
    assert job is not None
    match event:
        case MergeStarted():
            return changed(job, status="applying")
        case MergePrepared():
            return changed(job, prepared=event.prepared, results=event.results)
        case MergeSucceeded(commit=commit):
            return changed(job, status="succeeded", commit=commit, error=None)
        case MergeResolved(commit=commit):
            return changed(job, status="resolved", commit=commit, error=None)
        case MergeConflicted(conflict=conflict, error=error, results=results):
            job = changed(job, prepared=None, resolving=False)
            return changed(job, status="conflicted", conflict=conflict, error=error, results=results)
        case MergeFailed():
            return changed(job, status="failed", prepared=None, error=event.error, results=event.results)
        case MergeReturned():
            return changed(job, status="queued", prepared=None)
        case MergeRetried(override_checks=reason):
            return MergeJob(job.id, job.lane, _overridden(job.order, reason), job.queued_at, retries=job.retries + 1)
        case RepairEnded(error=error, evidence=evidence):
            return changed(job, repairs=job.repairs + 1, error=error, repair=evidence)
        case ResolutionOffered(override_checks=reason):
            return changed(job, status="applying", resolving=True, order=_overridden(job.order, reason))
        case MergeCancelled() | MergeWithdrawn():
            return changed(job, status="cancelled", prepared=None)
        case MergeAbandoned():
            return changed(job, status="abandoned")
    raise TypeError(f"{event!r} is not an event of a merge job")


def _overridden(order: MergeOrder, reason: str | None) -> MergeOrder:
    # An override applies to one attempt only, so each retry or resolution replaces the previous one.
    return changed(order, override_checks=reason)
