"""The MergeJob aggregate: its state, its events, and the table of its moves."""

from typing import ClassVar, Literal

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.transitions import ANYONE, ENGINE, NEW, Transition, TransitionTable
from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId, JobId, LaneId, SubtaskId, TaskId, WorktreeId

JobState = Literal["queued", "applying", "succeeded", "resolved", "conflicted", "failed", "cancelled", "abandoned"]

IN_LANE: tuple[JobState, ...] = ("queued", "applying", "conflicted")
LANDED: tuple[JobState, ...] = ("succeeded", "resolved")


@frozen
class MergeOrder:
    """What to merge where. With a task and no subtask, it lands that task."""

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

    @property
    def is_landing(self) -> bool:
        return self.task is not None and self.subtask is None


@frozen
class JobError:
    code: str
    message: str
    files: tuple[str, ...] = ()
    """The files that conflict, for a landing, which gets no worktree to mend them in."""


@frozen
class Prepared:
    """A checked merge that is about to land: the branch moves from ``old`` to contain ``new``."""

    old: CommitId
    new: CommitId


@frozen
class Conflict:
    files: tuple[str, ...]
    tip: CommitId
    scene: WorktreeId


@frozen
class MergeJob:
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
    retries: int = 0
    repairs: int = 0
    error: JobError | None = None

    @property
    def task(self) -> TaskId | None:
        return self.order.task


@frozen
class JobEvent(Event):
    STREAM = MergeJob.STREAM


@frozen
class MergeQueued(JobEvent):
    NAME = "job.queued"
    lane: LaneId
    order: MergeOrder
    queued_at: float


@frozen
class MergeStarted(JobEvent):
    NAME = "job.started"


@frozen
class MergePrepared(JobEvent):
    """The point of no return: from here the job lands, unless the branch has moved away."""

    NAME = "job.prepared"
    prepared: Prepared
    results: tuple[CheckResult, ...]


@frozen
class MergeSucceeded(JobEvent):
    NAME = "job.succeeded"
    commit: CommitId


@frozen
class MergeResolved(JobEvent):
    NAME = "job.resolved"
    commit: CommitId


@frozen
class MergeConflicted(JobEvent):
    NAME = "job.conflicted"
    conflict: Conflict
    error: JobError | None = None
    results: tuple[CheckResult, ...] = ()


@frozen
class MergeFailed(JobEvent):
    NAME = "job.failed"
    error: JobError
    results: tuple[CheckResult, ...] = ()


@frozen
class MergeReturned(JobEvent):
    """Back to waiting, in the place that it had."""

    NAME = "job.returned"


@frozen
class MergeRetried(JobEvent):
    NAME = "job.retried"
    override_checks: str | None = None


@frozen
class RepairEnded(JobEvent):
    NAME = "job.repair_ended"
    evidence: Evidence | None
    error: JobError | None = None


@frozen
class ResolutionOffered(JobEvent):
    NAME = "job.resolution_offered"
    override_checks: str | None = None


@frozen
class MergeCancelled(JobEvent):
    NAME = "job.cancelled"


@frozen
class MergeWithdrawn(JobEvent):
    """Its subtask moved on while it was being applied."""

    NAME = "job.withdrawn"


@frozen
class MergeAbandoned(JobEvent):
    NAME = "job.abandoned"


# fmt: off
TRANSITIONS = TransitionTable(
    "job", "invalid_job_state",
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
        case RepairEnded(error=error):
            return changed(job, repairs=job.repairs + 1, error=error)
        case ResolutionOffered(override_checks=reason):
            return changed(job, status="applying", resolving=True, order=_overridden(job.order, reason))
        case MergeCancelled() | MergeWithdrawn():
            return changed(job, status="cancelled", prepared=None)
        case MergeAbandoned():
            return changed(job, status="abandoned")
    raise TypeError(f"{event!r} is not an event of a merge job")


def _overridden(order: MergeOrder, reason: str | None) -> MergeOrder:
    # A person's override is for the try that they gave it with, not for whatever comes after.
    return changed(order, override_checks=reason)
