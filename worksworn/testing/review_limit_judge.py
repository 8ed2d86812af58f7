"""Judges ``max_waiting_reviews``. That is no invariant of the log, which records neither the limit nor all tasks."""

from collections.abc import Iterator, Sequence

from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.task_events import SessionCounted
from worksworn.domain.aggregates.work_claim import Work
from worksworn.domain.due_work import task_of
from worksworn.domain.world import World
from worksworn.invariants import AppliedCommand


class ReviewLimitJudge:
    """Counts the tasks in ``tasks`` itself, without the views, the slots or the rules' own definitions."""

    def __init__(self, limit: int | None, tasks: Sequence[str]) -> None:
        self.limit = limit
        self.unseen: set[str] = set()
        """Tasks that came back, for example by a retry, between a runner's look at the views and its claim."""
        self._tasks = tasks

    def no_task_starts_past_the_limit(self, applied: AppliedCommand) -> Iterator[str]:
        """An invariant: a new task starts only while fewer tasks than the limit are under way."""
        for event, _ in applied.on(SessionCounted) if self.limit else ():
            world = applied.moments[0].world
            others = self.underway(world) - self.unseen
            if _is_new(world, world.task(event.id)) and self.limit and len(others) >= self.limit:
                yield f"task {event.id} started past the limit of {self.limit}, beside {', '.join(sorted(others))}"

    def holds(self, world: World, work: Work) -> bool:
        """Return whether the limit is a reason for the work not to start."""
        if not (self.limit and work.is_session and (task := task_of(world, work))):
            return False
        return _is_new(world, world.task(task)) and len(self.underway(world)) >= self.limit

    def underway(self, world: World) -> set[str]:
        return {id for id in self._tasks if (task := world.find(Task, id)) and _is_underway(world, task)}


def _is_new(world: World, task: Task) -> bool:
    has_begun = task.live or any(subtask.sessions for subtask in world.subtasks(task))
    return not has_begun and task.options.coordinator is None


def _is_underway(world: World, task: Task) -> bool:
    match task.block.code if task.block else task.status:
        case "review" | "round_limit":
            return True
        case "decomposing" | "in-progress" | "usage_limit":
            waits_for_user = task.converses or (task.unconfirmed and not task.live)
            return not (waits_for_user or _is_new(world, task))
    return False
