"""The worktree aggregate. A worktree is recorded before its folder is created, and the record outlives the folder."""

from typing import ClassVar, Literal

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId, JobId, SubtaskId, TaskId, WorktreeId
from worksworn.domain.value_objects.left_out import LeftOut

WorktreeState = Literal["active", "merging", "merged", "conflicted", "abandoned", "vanished"]


@frozen
class WorktreeSpec:
    """How a worktree is created.

    A conflict worktree has no ``branch``. A subtask's worktree has no ``base``, because it starts from the tip of the
    integration branch.
    """

    repo: Repo
    name: str
    branch: str | None
    integration_branch: str
    base: CommitId | None = None
    task: TaskId | None = None
    subtask: SubtaskId | None = None
    scene_of: JobId | None = None
    """For a conflict worktree: the job that has the conflict."""
    note: str = ""
    origin: str | None = None
    correlation_id: str | None = None
    base_branch: str | None = None
    """The branch that ``base`` was the tip of, if any."""

    @property
    def by_hand(self) -> bool:
        """Whether this is a manual worktree, which belongs to neither a task nor a conflict."""
        return self.task is None and self.scene_of is None


@frozen
class Worktree:
    """The current state of one worktree."""

    STREAM: ClassVar[str] = "worktree"

    id: WorktreeId
    spec: WorktreeSpec
    created_at: float
    status: WorktreeState = "active"
    job: JobId | None = None
    retired: bool = False
    """True while the worktree is waiting to be removed."""
    keep_branch: bool = False
    removed: bool = False
    rescue_ref: str | None = None
    error: str | None = None
    merged_by: JobId | None = None
    """For a manual worktree: the latest of its jobs that landed."""
    left_out: tuple[LeftOut, ...] = ()
    """What was made in the worktree and is in no commit of its task."""
    hook_skipped: str = ""
    """Why the pre-commit hook has not judged the work that was last handed in. It is empty if it has, or is absent."""
    removals: int = 0
    """How many times it has been removed. A subtask's worktree can be made again for its next round."""

    @property
    def task(self) -> TaskId | None:
        return self.spec.task

    @property
    def usable(self) -> bool:
        return not (self.retired or self.removed)


@frozen
class WorktreeEvent(Event):
    """The base class of a worktree's events."""

    STREAM = Worktree.STREAM


@frozen
class WorktreeOrdered(WorktreeEvent):
    """A worktree was recorded, before its folder is created."""

    NAME = "worktree.ordered"
    spec: WorktreeSpec
    created_at: float


@frozen
class WorktreeMarked(WorktreeEvent):
    """The worktree's status changed."""

    NAME = "worktree.marked"
    status: WorktreeState
    job: JobId | None = None


@frozen
class WorktreeRetired(WorktreeEvent):
    """The worktree was scheduled for removal."""

    NAME = "worktree.retired"
    keep_branch: bool = False


@frozen
class WorktreeRemoved(WorktreeEvent):
    """The worktree was removed, and any unmerged work was saved under ``rescue_ref``."""

    NAME = "worktree.removed"
    rescue_ref: str | None


@frozen
class WorktreeReopened(WorktreeEvent):
    """The removed worktree is to be made again, so that its worker's next round has the same folder."""

    NAME = "worktree.reopened"


@frozen
class WorktreeKept(WorktreeEvent):
    """The worktree could not be removed safely, so it stays until the user cleans it up."""

    NAME = "worktree.kept"
    reason: str


@frozen
class FilesLeftOut(WorktreeEvent):
    """These things were made in the worktree and saved, but are not committed. This replaces any earlier list."""

    NAME = "worktree.files_left_out"
    items: tuple[LeftOut, ...]


@frozen
class HookSkipChanged(WorktreeEvent):
    """The pre-commit hook did not judge the worktree's work. With no ``reason``, it now has."""

    NAME = "worktree.hook_skip_changed"
    reason: str


def evolve(worktree: Worktree | None, event: Event) -> Worktree:
    if isinstance(event, WorktreeOrdered):
        status: WorktreeState = "conflicted" if event.spec.scene_of else "active"
        return Worktree(WorktreeId(event.id), event.spec, event.created_at, status, event.spec.scene_of)
    assert worktree is not None
    match event:
        case WorktreeMarked(status="merged") if worktree.spec.by_hand:
            return changed(worktree, status="merged", merged_by=worktree.job)
        case WorktreeMarked():
            return changed(worktree, status=event.status, job=event.job or worktree.job)
        case WorktreeRetired(keep_branch=keep_branch):
            return changed(worktree, retired=True, keep_branch=keep_branch, error=None)
        case WorktreeRemoved(rescue_ref=rescue_ref):
            status = "merged" if worktree.status == "merged" else "abandoned"
            worktree = changed(worktree, removed=True, removals=worktree.removals + 1)
            return changed(worktree, status=status, retired=False, rescue_ref=rescue_ref)
        case WorktreeReopened():
            return Worktree(worktree.id, worktree.spec, worktree.created_at, removals=worktree.removals)
        case WorktreeKept(reason=reason):
            return changed(worktree, retired=False, error=reason)
        case FilesLeftOut(items=items):
            return changed(worktree, left_out=items)
        case HookSkipChanged(reason=reason):
            return changed(worktree, hook_skipped=reason)
    raise TypeError(f"{event!r} is not an event of a worktree")
