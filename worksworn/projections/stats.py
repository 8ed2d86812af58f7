"""Statistics over all tasks, including archived ones."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from attrs import astuple, frozen

from worksworn.domain.value_objects.budget import Usage
from worksworn.projections.rows import Row

if TYPE_CHECKING:
    from worksworn.domain.aggregates.task import Task

DAY_S = 86_400


@frozen
class Stats:
    """Statistics over all tasks, including archived ones. A rate or mean is None if it has no tasks to count."""

    done: int
    """The number of approved tasks."""
    done_7_days: int
    done_30_days: int
    in_progress: int
    """The number of tasks that are being planned or worked on."""
    first_pass_rate: float | None
    """The fraction of approved tasks that were approved in their first round."""
    mean_rounds: float | None
    """The mean number of rounds of an approved task."""
    unedited_plan_rate: float | None
    """The fraction of started plans that the user did not edit."""
    ever_rejected: int
    """The number of tasks that were rejected at least once."""
    usage: Usage


def tally_row(task: "Task") -> Row:
    started = task.subtasks and not task.solo and task.status != "ready"
    document = {
        "approved_at": task.approved_at,
        "active": task.status in ("decomposing", "in-progress"),
        "round": task.round,
        "unedited": not task.plan_edited if started else None,
        "rejected": task.ever_rejected,
        "usage": list(astuple(task.spent)),
    }
    return Row("tally", task.id, document)


def summarise(tallies: Sequence[Mapping[str, Any]], now: float) -> Stats:
    done = [tally for tally in tallies if tally["approved_at"] is not None]
    return Stats(
        done=len(done),
        done_7_days=sum(now - tally["approved_at"] <= 7 * DAY_S for tally in done),
        done_30_days=sum(now - tally["approved_at"] <= 30 * DAY_S for tally in done),
        in_progress=sum(tally["active"] for tally in tallies),
        first_pass_rate=_mean(tally["round"] == 1 for tally in done),
        mean_rounds=_mean(tally["round"] for tally in done),
        unedited_plan_rate=_mean(tally["unedited"] for tally in tallies if tally["unedited"] is not None),
        ever_rejected=sum(tally["rejected"] for tally in tallies),
        usage=sum((Usage(*tally["usage"]) for tally in tallies), Usage()),
    )


def _mean(values: Iterable[float]) -> float | None:
    found = list(values)
    return sum(found) / len(found) if found else None
