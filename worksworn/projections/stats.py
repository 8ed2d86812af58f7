"""Statistics over all tasks, including archived ones."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from attrs import astuple, frozen

from worksworn.domain.value_objects.budget import Usage
from worksworn.projections.rows import Row

if TYPE_CHECKING:
    from worksworn.domain.aggregates.task import Task
    from worksworn.domain.world import World

DAY_S = 86_400


@frozen
class Stats:
    """Statistics over all tasks, including archived ones. A rate or mean is None if it has no tasks to count."""

    done: int
    """The number of approved tasks."""
    done_7_days: int
    done_30_days: int
    in_progress: int
    """The number of tasks that are being planned or worked on. Blocked and held tasks are not."""
    first_pass_rate: float | None
    """The fraction of approved tasks that were approved in their first round."""
    mean_rounds: float | None
    """The mean number of rounds of an approved task."""
    unedited_plan_rate: float | None
    """The fraction of started plans that the user did not edit. A task without a planner is left out, and so is
    one that was cancelled before any worker began."""
    ever_rejected: int
    """The number of tasks that were rejected at least once."""
    usage: Usage
    """What the sessions that have ended used."""
    held: int = 0
    """The number of tasks that ``max_waiting_reviews`` keeps from starting."""


def tally_row(world: "World", task: "Task", *, awaits_first_session: bool) -> Row:
    document = {
        "approved_at": task.approved_at,
        "active": task.status in ("decomposing", "in-progress"),
        "awaits_first_session": awaits_first_session,
        "round": task.round,
        "unedited": not task.plan_edited if _has_started_plan(world, task) else None,
        "rejected": task.ever_rejected,
        "usage": list(astuple(task.spent)),
    }
    return Row("tally", task.id, document)


def _has_started_plan(world: "World", task: "Task") -> bool:
    if task.solo or not task.planned or not (task.options.planner or task.options.coordinator):
        return False
    status = task.block.resume if task.block else task.status
    has_started = task.approved or status in ("in-progress", "review")
    return has_started or any(subtask.sessions for subtask in world.subtasks(task))


def summarise(tallies: Sequence[Mapping[str, Any]], now: float, *, holds: bool) -> Stats:
    """Return the statistics. ``holds`` is whether ``max_waiting_reviews`` keeps new tasks from starting now."""
    active = [tally for tally in tallies if tally["active"]]
    held = sum(tally["awaits_first_session"] for tally in active) if holds else 0
    done = [tally for tally in tallies if tally["approved_at"] is not None]
    return Stats(
        done=len(done),
        done_7_days=sum(now - tally["approved_at"] <= 7 * DAY_S for tally in done),
        done_30_days=sum(now - tally["approved_at"] <= 30 * DAY_S for tally in done),
        in_progress=len(active) - held,
        first_pass_rate=_mean(tally["round"] == 1 for tally in done),
        mean_rounds=_mean(tally["round"] for tally in done),
        unedited_plan_rate=_mean(tally["unedited"] for tally in tallies if tally["unedited"] is not None),
        ever_rejected=sum(tally["rejected"] for tally in tallies),
        usage=sum((Usage(*tally["usage"]) for tally in tallies), Usage()),
        held=held,
    )


def _mean(values: Iterable[float]) -> float | None:
    found = list(values)
    return sum(found) / len(found) if found else None
