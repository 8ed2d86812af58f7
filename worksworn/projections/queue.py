"""The views of merge jobs and worktrees."""

from collections.abc import Mapping

from attrs import field, frozen

from worksworn.domain.aggregates.merge_job import JobError, JobState, MergeJob
from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import Work
from worksworn.domain.aggregates.worktree import Worktree, WorktreeState
from worksworn.domain.events import Record
from worksworn.domain.fingerprints import job_fingerprint
from worksworn.domain.rules.merge_lanes import replacement
from worksworn.domain.value_objects.checks import LandingStyle
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.world import World
from worksworn.projections.rows import Row
from worksworn.projections.tasks import CheckView, check_views


@frozen
class JobView:
    """A merge job."""

    job_id: str
    state: JobState
    repo: str
    integration_branch: str
    """The branch that the job merges into."""
    source_commit: str
    """The commit to merge."""
    integrated_commit: str | None
    """The commit that landed on the branch, or None if the job has not landed."""
    worktree_id: str | None
    task_id: str | None
    subtask_id: str | None
    title: str
    """The first line of the merge message."""
    conflict_files: tuple[str, ...]
    integration_worktree: str | None
    """The folder of the conflict worktree, whose files have the conflict markers."""
    queued_ahead: int
    """How many jobs are ahead of this one in its lane."""
    error: JobError | None
    checks: tuple[CheckView, ...]
    override_checks: str | None
    """The user's reason for merging even if checks fail, if one was given."""
    origin: str | None
    correlation_id: str | None
    queued_at: float
    style: LandingStyle = "merge"
    """Whether the job lands as a merge commit, or squashed into an ordinary one."""
    added_nothing: bool = False
    """True if the job ended without a commit of its own, because the branch already had its work."""
    fingerprint: str = ""
    """A digest of its state and its latest try. A command can name it as ``seen``."""
    replaced_by: str | None = None
    """For a failed job: the later job of the same worktree, subtask or landing. This one can then not be retried."""
    awaits_repair: bool = False
    """True if the job has a conflict that an agent is repairing, or will repair."""
    repair_session_id: str | None = None
    """The session that is working in the conflict worktree now."""
    set_aside: tuple[str, ...] = ()
    """The folders of the conflict worktrees that a retry left behind, with any resolution that was made there."""


@frozen
class Holder:
    """The job that holds a lane, because it is being merged or has a conflict."""

    repo: str
    integration_branch: str
    job_id: str
    state: JobState


@frozen
class Queue:
    """The merge queue."""

    jobs: tuple[JobView, ...]
    """The most recent finished jobs, oldest first, followed by each lane's waiting jobs in order."""
    holders: tuple[Holder, ...]


@frozen
class QueuePage:
    """One page of the merge queue."""

    total: int
    """The number of jobs on all pages."""
    waiting: int
    """How many of those jobs are still in a lane."""
    jobs: tuple[JobView, ...]
    """The waiting jobs come first, in each lane's order. The finished jobs follow, the last to end first."""
    holders: tuple[Holder, ...]
    ended_at: Mapping[str, float] = field(factory=dict)
    """When each finished job on this page ended, by its id."""


@frozen
class WorktreeView:
    """A worktree: a manual one, a subtask's, or a conflict worktree."""

    id: str
    name: str
    state: WorktreeState
    path: str
    repo: str
    repo_reachable: bool
    """False if the worktree's repository can no longer be found."""
    branch: str | None
    """The worktree's own branch. A conflict worktree has none."""
    base_commit: str | None
    integration_branch: str
    """The branch that the worktree's work is merged into."""
    task_id: str | None
    job_id: str | None
    """The worktree's latest merge job."""
    note: str
    origin: str | None
    correlation_id: str | None
    removed: bool
    rescue_ref: str | None
    """The git ref under which unmerged work was saved when the worktree was removed."""
    error: str | None
    """Why the last attempt to remove the worktree failed."""
    created_at: float
    start_warnings: tuple[Flag, ...] = ()
    """What the worktree lacks, such as a file that was not copied. Only the result of creating it has these."""
    saved_in: tuple[str, ...] = ()
    """The folders and git refs that hold what no commit of the worktree has, such as ignored files."""


def job_view(world: World, job: MergeJob, conflict_path: str | None) -> JobView:
    order, waiting = job.order, world.get(Lane, job.lane).jobs
    subtask = world.subtask(order.subtask) if order.subtask and job.status == "conflicted" else None
    awaits_repair, repair = bool(subtask and subtask.status == "review"), world.claim(Work("repair", job.id))
    return JobView(
        job_id=job.id,
        state=job.status,
        repo=order.repo.path,
        integration_branch=order.branch,
        source_commit=order.source,
        integrated_commit=job.commit,
        worktree_id=order.worktree,
        task_id=order.task,
        subtask_id=order.subtask,
        title=order.message.partition("\n")[0],
        conflict_files=job.conflict.files if job.conflict else job.error.files if job.error else (),
        integration_worktree=conflict_path,
        queued_ahead=waiting.index(job.id) if job.id in waiting else 0,
        error=job.error,
        checks=check_views(job.results),
        override_checks=order.override_checks,
        origin=order.origin,
        correlation_id=order.correlation_id,
        queued_at=job.queued_at,
        style="squash" if order.squash else "merge",
        added_nothing=job.prepared is not None and job.commit == job.prepared.old,
        replaced_by=replacement(world, job) if job.status == "failed" else None,
        awaits_repair=awaits_repair,
        repair_session_id=repair.ticket.id if awaits_repair and repair.owner else None,
        fingerprint=job_fingerprint(job),
    )


def worktree_view(worktree: Worktree, path: str, repo_reachable: bool) -> WorktreeView:
    spec = worktree.spec
    return WorktreeView(
        id=worktree.id,
        name=spec.name,
        state=worktree.status,
        path=path,
        repo=spec.repo.path,
        repo_reachable=repo_reachable,
        branch=spec.branch,
        base_commit=spec.base,
        integration_branch=spec.integration_branch,
        task_id=spec.task,
        job_id=worktree.job,
        note=spec.note,
        origin=spec.origin,
        correlation_id=spec.correlation_id,
        removed=worktree.removed,
        rescue_ref=worktree.rescue_ref,
        error=worktree.error,
        created_at=worktree.created_at,
        saved_in=tuple(dict.fromkeys(item.saved for item in worktree.left_out)),
    )


def lane_rows(lane: Lane) -> list[Row]:
    return [Row("lane", lane.id, {"id": lane.id, "repo": lane.repo.id, "branch": lane.branch})] if lane.jobs else []


def job_row(job: MergeJob, last: Record, waits: bool) -> Row:
    """``last`` is the job's latest record. Its position orders the jobs of one batch, which end at the same time."""
    document = {"id": job.id, "repo": job.order.repo.id, "branch": job.order.branch, "at": last.at}
    return Row("job", job.id, document, "waiting" if waits else "ended", last.position)


def landing_rows(job: MergeJob) -> list[Row]:
    """Return the row that leads from a landed commit to its task. A landing that had nothing to add made no commit."""
    made = job.order.is_landing and job.commit and job.prepared and job.commit != job.prepared.old
    return [Row("landing", f"{job.commit} {job.task}", None)] if made else []


def arrival_rows(world: World, task: Task) -> list[Row]:
    """Return the row that leads to a task from the commit in which someone else put its work on the branch."""
    key = f"{task.landed} {task.id}"
    by_job = task.landing and any(row.key == key for row in landing_rows(world.job(task.landing)))
    return [Row("arrival", key, None)] if task.landed and not (by_job or task.carrier) else []


def worktree_row(worktree: Worktree) -> Row:
    document = {"id": worktree.id, "repo": worktree.spec.repo.id, "conflict_of": worktree.spec.scene_of or ""}
    return Row("worktree", worktree.id, document, "removed" if worktree.removed else "kept", worktree.created_at)
