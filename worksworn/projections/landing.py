"""What the user is told about a task's landing beforehand, and about its last update."""

from typing import Literal

from attrs import frozen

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
    - ``conflicts``: the work conflicts with the tip in ``conflicts``. ``UpdateTask`` has that repaired.
    - ``present``: the branch already has the task's change.
    - ``missing``: the repository has no such branch.
    - ``unknown``: git cannot tell, and ``detail`` says why.
    """
    tip: str | None = None
    conflicts: tuple[str, ...] = ()
    detail: str = ""


@frozen
class UpdateView:
    """The latest time that a task's target branch was merged into its work."""

    branch: str
    tip: str
    """The commit that was merged."""
    reviewed_commit: str
    """The task's commit before the update. ``diff`` with ``since_update`` shows what agents have changed since."""
    subtask_id: str
    merged: bool
    """False while the update is under way, or if it was waived."""
    conflicts: tuple[str, ...]
    """The files that conflicted."""
    summary: str | None
    """What the agent says that it changed, or None if no agent was needed."""
    earlier_verdicts: bool
    """True if the final check's verdicts were given before the update."""


def update_view(world: World, task: Task) -> UpdateView | None:
    if (update := task.update) is None or task.source is None:
        return None
    subtask = world.subtask(update.subtask)
    job = world.job(subtask.job) if subtask.job else None
    evidence = subtask.evidence or (job.repair if job else None)
    return UpdateView(
        update.branch,
        update.tip,
        update.reviewed,
        subtask.id,
        task.source.merges == update.tip,
        job.conflict.files if job and job.conflict else (),
        evidence.changes_summary if evidence else None,
        task.final.outdated,
    )
