"""What the user is told about a task's landing beforehand, and about its last update."""

from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.task import Task
from worksworn.domain.commit_message import CommitMessage
from worksworn.domain.value_objects.checks import LandingStyle
from worksworn.domain.world import World

Mergeability = Literal["current", "merges", "conflicts", "present", "missing", "unknown"]


@frozen
class LandingPreview:
    """How a task would land now. Unlike a task's view, this depends on the repository as it is at this moment."""

    branch: str | None
    """The branch to land on, or None if the task did not start from one."""
    style: LandingStyle
    message: CommitMessage
    state: Mergeability
    """How the work stands with the branch's tip.

    - ``current``: the work contains the tip.
    - ``merges``: the branch has moved, and the work still merges without a conflict.
    - ``conflicts``: the work conflicts with the tip in ``conflicts``. ``UpdateTask`` has that repaired. If the
      work includes a commit that the branch has dropped, those are that commit's files, and ``detail`` says so.
    - ``present``: the branch already has the task's change.
    - ``missing``: the repository has no such branch. If it was renamed, ``detail`` says to what.
    - ``unknown``: git cannot tell, and ``detail`` says why.
    """
    tip: str | None = None
    conflicts: tuple[str, ...] = ()
    detail: str = ""
    parents: tuple[str, ...] = ()
    """The ids of the tasks whose work the branch lacks, and would get as a part of this one's, nearest first."""


@frozen
class UpdateView:
    """The latest time that a task's target branch was merged into its work.

    It includes the conflicts and repairs of any earlier updates that the user has not approved.
    """

    branch: str
    tip: str
    """The branch's commit that was merged."""
    reviewed_commit: str
    """The task's commit before the update. ``diff`` with ``since_update`` shows what agents have changed since."""
    subtask_id: str
    merged: bool
    """False while the update is under way, or if it was waived."""
    conflicts: tuple[str, ...]
    """The files that conflicted."""
    summary: str | None
    """What the agents say that they changed, or None if no agent's work was merged."""
    earlier_verdicts: bool
    """True if the final check's verdicts were given before the update, on another commit."""


def update_view(world: World, task: Task) -> UpdateView | None:
    if (update := task.update) is None or task.source is None:
        return None
    subtask, jobs = world.subtask(update.subtask), [world.job(job) for job in update.jobs]
    return UpdateView(
        update.branch,
        update.tip,
        update.reviewed.commit,
        subtask.id,
        subtask.delivery is not None and task.source.merges == subtask.assignment.merges,
        tuple(dict.fromkeys(path for job in jobs for path in _conflicts(job))),
        "\n\n".join(dict.fromkeys(summary for job in jobs for summary in _summaries(world, job))) or None,
        task.final.judged not in (None, task.final.commit),
    )


def _conflicts(job: MergeJob) -> tuple[str, ...]:
    return job.conflict.files if job.conflict else job.error.files if job.error else ()


def _summaries(world: World, job: MergeJob) -> Iterator[str]:
    """Yield what the agents of this job's update say of the work that was merged."""
    assert job.order.subtask is not None
    subtask = world.subtask(job.order.subtask)
    for evidence in job.repair if job.commit else None, subtask.evidence if subtask.delivery == "merged" else None:
        if evidence and not evidence.failures:
            yield evidence.changes_summary
