"""What a list of tasks says about a review: its flags, or that the change is proven."""

from worksworn.domain.aggregates.task import Task
from worksworn.domain.proof.summary import is_proven
from worksworn.domain.world import World
from worksworn.projections.tasks import flags_of


def review_marks(world: World, task: Task) -> tuple[tuple[str, ...], bool]:
    """Return the code of each flag, and whether the task is proven. Only a task in review has either."""
    if task.status != "review":
        return (), False
    codes, evidence = tuple(flag.code for flag in flags_of(world, task)), task.final.evidence
    return codes, is_proven(task.final.proof) and not codes and not (evidence and evidence.failures)
