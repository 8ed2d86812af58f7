"""Brings the views up to date with the log before each query, so that a writer reads its own writes."""

import sys
from collections.abc import Callable, Sequence
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

from attrs import evolve

from worksworn.domain.errors import Refused
from worksworn.projections.rows import VERSION, Query
from worksworn.storage_ports import EventLog, IndexedViews, Json, Views

if TYPE_CHECKING:
    from worksworn.engine.write.state_cache import StateCache

T = TypeVar("T")
Page = tuple[int, list[Json]]

_WHERE_TO_LOOK = {
    "task": ("task", "Run `worksworn board` to see the tasks."),
    "subtask": ("subtask", "Run `worksworn show TASK` to see a task's subtasks."),
    "session": ("session", "Run `worksworn log TASK` to see a task's sessions."),
    "approval": ("permission request", "Run `worksworn inbox` to see the open requests."),
    "job": ("merge job", "Run `worksworn queue list` to see the jobs."),
    "worktree": ("worktree", "Use its id or its path, which `worksworn worktree list` shows."),
}


class ViewIndex:
    def __init__(self, log: EventLog, views: Views, cache: "StateCache | None" = None) -> None:
        self._log = log
        self._states = cache
        self._views = views
        self._source = f"{log.identity}/{VERSION}"
        self._lock = Lock()

    def catch_up(self) -> int:
        """Apply new events to the views, and return the position that they have reached."""
        with self._lock:
            while True:
                # Read the checkpoint first. Then one that is past the head can only mean that the log was replaced.
                checkpoint = source, position = self._views.checkpoint()
                head = self._log.head()
                if source != self._source or position > head:
                    self._views.reset(self._source)
                elif position == head or self._advance(checkpoint, head):
                    return head

    def _advance(self, checkpoint: tuple[str, int], head: int) -> bool:
        # Imported late: a reader that finds the views up to date needs nothing of the domain.
        from worksworn.engine.write.state_cache import PAGE, StateAt, StateCache
        from worksworn.projections.projector import update_for

        self._states = self._states or StateCache(self._log)
        self._states.now()
        records = self._log.records(checkpoint[1], head, PAGE)
        reached = records[-1].position if len(records) == PAGE else head
        changes = update_for(StateAt(self._states, head), records)
        return self._views.advance(checkpoint, reached, changes) and reached == head

    def close(self) -> None:
        self._views.close()
        self._log.close()

    def rebuild(self) -> int:
        self._views.reset(self._source)
        return self.catch_up()

    def pages(self, *queries: Query) -> list[Page]:
        return self._current(lambda: [self._views.page(query) for query in queries])

    def pages_with_all(self, terms: Sequence[str], *queries: Query) -> list[Page]:
        """Return a page for each query, of the rows whose text has all the terms. Each document needs an ``id``."""
        return self._current(lambda: [self._page_with_all(query, terms) for query in queries])

    def _page_with_all(self, query: Query, terms: Sequence[str]) -> Page:
        if len(terms) < 2:
            return self._views.page(evolve(query, search="".join(terms)))
        if isinstance(self._views, IndexedViews):
            return self._views.page_with_all(query, terms)
        first, *others = (self._views.page(evolve(query, search=term, limit=None, offset=0))[1] for term in terms)
        shared = set.intersection(*({row["id"] for row in rows} for rows in others))
        found = [row for row in first if row["id"] in shared]
        return len(found), found[query.offset :][: query.limit]

    def buckets(self, view: str) -> list[str]:
        """Return the buckets of a view whose keys have the form ``ID BUCKET``, in sorted order."""
        if isinstance(views := self._views, IndexedViews):
            return self._current(lambda: views.buckets(view))
        keys = self._current(lambda: self._views.keys(view, "", sys.maxsize))
        return sorted({key.partition(" ")[2] for key in keys})

    def rows(self, query: Query) -> list[Json]:
        return self.pages(query)[0][1]

    def positions(self, subject: str, after: int, limit: int) -> list[int]:
        return self._current(lambda: self._views.positions(subject, after, limit))

    def _current(self, read: Callable[[], T]) -> T:
        while True:
            reached = self.catch_up()
            found = read()
            if self._still_at(reached):
                return found

    def _still_at(self, reached: int) -> bool:
        """Return False if the views were reset during a query, whose result may then be incomplete."""
        source, position = self._views.checkpoint()
        return source == self._source and position >= reached

    def keys(self, view: str, prefix: str, limit: int) -> list[str]:
        self.catch_up()
        return self._views.keys(view, prefix, limit)

    def complete(self, kind: str, prefix: str) -> str:
        """Return the one id of this kind that starts with ``prefix``."""
        if self._states and self._states.now().read(f"{kind}/{prefix}"):
            return prefix
        found = self.keys(kind, prefix, 6) if prefix else []
        noun, advice = _WHERE_TO_LOOK.get(kind, (kind, ""))
        if not found:
            others = (name for other, (name, _) in _WHERE_TO_LOOK.items() if self._views.keys(other, prefix, 1))
            mistaken = f" That is the id of a {other}." if prefix and (other := next(others, None)) else ""
            raise Refused(f"{kind}_not_found", f"There is no {noun} {prefix!r}.{mistaken} {advice}".rstrip())
        if len(found) > 1:
            raise Refused(
                "ambiguous_id", f"{prefix!r} matches more than one {noun}: {', '.join(found[:5])}. Type more of the id."
            )
        return found[0]
