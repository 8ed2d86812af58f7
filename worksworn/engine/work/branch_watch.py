"""Chooses the approved tasks to compare with their branches, and skips those whose branches have not moved."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from threading import Lock

from attrs import frozen

from worksworn.domain.errors import WorkswornError
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.landed_work import landing_branches, new_name
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.write import arrivals
from worksworn.engine.write.ledger import Ledger
from worksworn.projections.rows import Query

MOST_UNLANDED = 100
"""How many of the newest tasks that have not landed are watched."""
MOST_FINISHED = 20
"""How many of the most recently finished tasks are watched, in case their landing is reset away."""
MOST_REMEMBERED = 5000
"""For how many tasks the last answer is kept."""


@frozen
class _Seen:
    """What an answer depended on."""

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
        self._new_names: dict[tuple[Repo, str], str | None] = {}
        self._lock = Lock()

    def look(
        self, task_id: str | None, timeout_s: float | None = None, *, stop: Callable[[], bool] = lambda: False
    ) -> None:
        """Record what git shows of this task, or of all that are watched. A later call does what this one leaves."""
        deadline = self._deps.clock.now() + (math.inf if timeout_s is None else timeout_s)
        if not self._lock.acquire(timeout=-1 if timeout_s is None else max(timeout_s, 0)):
            return
        try:
            if len(self._seen) > MOST_REMEMBERED:
                self._seen.clear()
            for each, state in self._states([task_id] if task_id else self._watched()):
                if state != self._seen.get(each):
                    arrivals.notice(self._deps, self._ledger.now(), self._ledger.send, each)
                    # If git failed, as by a timeout, asking again about the same commits would only fail again.
                    self._seen[each] = state
                    if stop() or self._deps.clock.now() >= deadline:
                        return
        finally:
            self._lock.release()

    def _watched(self) -> list[str]:
        (_, unlanded), (_, finished) = self._index.pages(
            Query("unlanded", "", MOST_UNLANDED, newest_first=True),
            Query("task", "done", MOST_FINISHED, newest_first=True),
        )
        return [*unlanded, *(row["id"] for row in finished)]

    def _states(self, watched: list[str]) -> Iterator[tuple[str, _Seen]]:
        world, tip = self._ledger.now(), cache(self._tip)
        for task in (task for task_id in watched for task in arrivals.to_compare(self._deps, world, task_id)):
            assert task.source is not None
            tips = tuple(tip(task.source.repo, branch) for branch in landing_branches(world, task))
            yield task.id, _Seen(task.final.commit, task.landed, task.landing, tips)

    def _tip(self, repo: Repo, branch: str) -> CommitId | None:
        """Return the tip of the branch under its present name, or None if it is gone or cannot be read."""
        with suppress(WorkswornError):
            if found := self._deps.repositories.tip(repo, branch):
                self._new_names.pop((repo, branch), None)
                return found
            # Finding the new name means reading every reflog, so do it once.
            if (repo, branch) not in self._new_names:
                self._new_names[repo, branch] = new_name(self._deps, repo, branch)
            if new := self._new_names[repo, branch]:
                return self._deps.repositories.tip(repo, new)
        return None
