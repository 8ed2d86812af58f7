"""The views of due work and of claimed work, which let a runner find both without reading every task."""

from collections.abc import Iterable, Iterator

from worksworn.domain.aggregates.work_claim import Claim, Work
from worksworn.domain.value_objects.ids import TaskId
from worksworn.domain.world import World
from worksworn.projections.rows import Row

SESSIONS, CHORES = "sessions", "chores"


def due_rows(world: World, wanted: Iterable[Work], tasks: Iterable[TaskId | None], since: float) -> Iterator[Row]:
    """Yield a row for each unclaimed work item.

    Repairs rank first, then the work of the oldest task. Each row's search text has its task ids, so that a search for
    a task finds all the work that it waits for.
    """
    text = " ".join(dict.fromkeys(task for task in tasks if task))
    for index, work in enumerate(wanted):
        if world.claim(work).owner is None:
            # The fraction keeps a task's subtasks in the order of its plan.
            rank = 0 if work.kind == "repair" else since + index / 1e6
            yield Row("due", work.key, _document(work), SESSIONS if work.is_session else CHORES, rank, text)


def held_rows(claim: Claim) -> list[Row]:
    return [Row("held", claim.work.key, _document(claim.work))] if claim.owner else []


def _document(work: Work) -> dict[str, str]:
    return {"kind": work.kind, "subject": work.subject}
