"""Chooses the approved tasks to compare with their branches, and skips those whose branches have not moved."""

from threading import Lock

from attrs import frozen

from worksworn.domain.aggregates.task import Task
from worksworn.domain.rules.task_arrival import follows_git
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.landed_work import landing_branches
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.write.arrivals import Arrivals
from worksworn.engine.write.ledger import Ledger
from worksworn.projections.rows import Query

MOST_UNLANDED = 100
"""How many of the newest tasks that have not landed are watched."""
MOST_FINISHED = 20
"""How many of the most recently finished tasks are watched, in case their landing is reset away."""


@frozen
class _Seen:
    """What an answer depended on."""

    repo: Repo
    approved: CommitId | None
    landed: CommitId | None
    landing: str | None
    tips: tuple[CommitId | None, ...]


class BranchWatch:
    def __init__(self, deps: Dependencies, ledger: Ledger, index: ViewIndex) -> None:
        self._deps = deps
        self._ledger = ledger
        self._index = index
        self._seen: dict[str, _Seen] = {}
        self._lock = Lock()

    def look(self, task_id: str | None) -> None:
        """Record what git shows of this task, or of all that are watched."""
        with self._lock:
            arrivals = Arrivals(self._deps, self._ledger.now, self._ledger.send)
            watched = [task_id] if task_id else self._watched()
            for each in watched:
                now = self._state(arrivals, each)
                # The parents of a task that is in review decide how it would land.
                if now is None and task_id:
                    arrivals.notice(each)
                elif now and now != self._seen.get(each) and arrivals.notice(each):
                    self._seen[each] = now
            if task_id is None:
                self._seen = {each: self._seen[each] for each in watched if each in self._seen}

    def _watched(self) -> list[str]:
        (_, unlanded), (_, finished) = self._index.pages(
            Query("inbox", "", MOST_UNLANDED, newest_first=True, where=(("kind", "unlanded"),)),
            Query("task", "done", MOST_FINISHED, newest_first=True),
        )
        return list(dict.fromkeys([*(row["task_id"] for row in unlanded), *(row["id"] for row in finished)]))

    def _state(self, arrivals: Arrivals, task_id: str) -> _Seen | None:
        world = self._ledger.now()
        task = world.find(Task, task_id)
        if not (task and task.source and follows_git(world, task) and self._deps.topology.is_primary(task.source.repo)):
            return None
        tips = arrivals.last_tips(task.source.repo, landing_branches(world, task))
        return _Seen(task.source.repo, task.final.commit, task.landed, task.landing, tips)
