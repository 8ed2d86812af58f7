"""An in-memory view store."""

import json
from collections.abc import Iterator, Sequence
from operator import attrgetter
from threading import Lock

from worksworn.ports import Json
from worksworn.projections.rows import Query, Row, ViewUpdate

_order = attrgetter("rank", "key")


class MemoryViews:
    """A fake ``Views`` port. ``page`` returns the stored documents, not copies, so do not modify them."""

    def __init__(self) -> None:
        self._lock = Lock()
        self.reset("")

    def checkpoint(self) -> tuple[str, int]:
        with self._lock:
            return self._checkpoint

    def reset(self, source: str) -> None:
        with self._lock:
            self._checkpoint = source, 0
            self._views: dict[str, dict[str, tuple[str, Row]]] = {}
            self._streams: dict[str, tuple[Row, ...]] = {}
            self._timelines: dict[str, set[int]] = {}

    def advance(self, old: tuple[str, int], position: int, update: ViewUpdate) -> bool:
        with self._lock:
            if self._checkpoint != old:
                return False
            for stream in update.rows:
                self._drop(stream)
            for stream, rows in update.rows.items():
                self._streams[stream] = tuple(rows)
                for row in rows:
                    self._views.setdefault(row.view, {})[row.key] = stream, row
            for subject, at in update.timeline:
                self._timelines.setdefault(subject, set()).add(at)
            self._checkpoint = old[0], position
            return True

    def _drop(self, stream: str) -> None:
        for row in self._streams.pop(stream, ()):
            view = self._views[row.view]
            # Another stream may have overwritten this key.
            if row.key in view and view[row.key][0] == stream:
                del view[row.key]

    def page(self, query: Query) -> tuple[int, list[Json]]:
        return self.page_with_all(query, ())

    def page_with_all(self, query: Query, terms: Sequence[str]) -> tuple[int, list[Json]]:
        with self._lock:
            rows = [row for _, row in self._views.get(query.view, {}).values() if row.bucket == query.bucket]
        if query.search or query.where or terms:
            rows = [row for row in rows if _matches(row, query, terms)]
        rows.sort(key=_order, reverse=query.newest_first)
        page = rows[max(query.offset, 0) :][: None if query.limit is None else max(query.limit, 0)]
        return len(rows), [row.document for row in page]

    def buckets(self, view: str) -> list[str]:
        with self._lock:
            return sorted({row.bucket for _, row in self._views.get(view, {}).values()})

    def keys(self, view: str, prefix: str, limit: int) -> list[str]:
        with self._lock:
            return sorted(key for key in self._views.get(view, ()) if key.startswith(prefix))[: max(limit, 0)]

    def positions(self, subject: str, after: int, limit: int) -> list[int]:
        with self._lock:
            return sorted(at for at in self._timelines.get(subject, ()) if at > after)[: max(limit, 0)]

    def dump(self) -> Iterator[tuple[object, ...]]:
        with self._lock:
            checkpoint = self._checkpoint
            rows = [entry for _, view in sorted(self._views.items()) for _, entry in sorted(view.items())]
            timeline = sorted((subject, at) for subject, positions in self._timelines.items() for at in positions)
        yield "checkpoint", *checkpoint
        for stream, row in rows:
            yield "row", row.view, row.key, stream, row.bucket, row.rank, row.text, json.dumps(row.document)
        for entry in timeline:
            yield "timeline", *entry

    def close(self) -> None:
        """Do nothing, so that the content stays usable."""


def _matches(row: Row, query: Query, terms: Sequence[str]) -> bool:
    return all(term.casefold() in row.text.casefold() for term in (query.search, *terms)) and all(
        isinstance(row.document, dict) and row.document.get(field) == value for field, value in query.where
    )
