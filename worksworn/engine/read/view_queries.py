"""The queries that need only the views: the board, the inbox and the statistics."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from worksworn.domain.config import hold_reason
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.engine.paths import expanded
from worksworn.engine.read.view_index import ViewIndex
from worksworn.projections.board import COLUMNS, OFF_BOARD, Board, Column, card_from
from worksworn.projections.inbox_item import Inbox, item_from
from worksworn.projections.rows import Query
from worksworn.projections.stats import Stats, summarise


class ViewQueries:
    def __init__(
        self, index: ViewIndex, now: Callable[[], float], max_waiting_reviews: Callable[[], int | None]
    ) -> None:
        self._index = index
        self._now = now
        self._max_waiting_reviews = max_waiting_reviews

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._index.close()

    def board(
        self,
        *,
        limit: int = 50,
        offset: int = 0,
        search: str = "",
        status: TaskStatus | None = None,
        workspace: str | Path | None = None,
    ) -> Board:
        """Return a page of each of the board's columns, most recently active first.

        ``limit`` and ``offset`` apply to each column. Archived tasks are left out, unless ``status`` asks for them.
        """
        filters = ("status", status), ("workspace", workspace and self.workspace_of(workspace))
        where = tuple((key, value) for key, value in filters if value)
        buckets = [OFF_BOARD if (name, status) == ("done", "archived") else name for name in COLUMNS]
        found = self._index.pages(
            *(Query("task", b, max(limit, 0), max(offset, 0), True, search.casefold(), where) for b in buckets)
        )
        held = self._hold_reason()
        cards = [(total, tuple(card_from(row, held) for row in rows)) for total, rows in found]
        return Board(tuple(Column(name, *page) for name, page in zip(COLUMNS, cards, strict=True)))

    def _hold_reason(self) -> str | None:
        limit = self._max_waiting_reviews()
        return hold_reason(len(self._index.rows(Query("underway"))), limit) if limit else None

    def workspace_of(self, path: str | Path) -> str:
        return str(Path(expanded(path)).resolve())

    def inbox(self, *, task_id: str | None = None, limit: int | None = None, offset: int = 0) -> Inbox:
        """Return the items that wait for the user, of one task or of all."""
        where = (("task_id", task_id),) if task_id else ()
        ((total, rows),) = self._index.pages(Query("inbox", "", limit and max(limit, 0), max(offset, 0), where=where))
        return Inbox(map(item_from, rows), total)

    def stats(self) -> Stats:
        """Return statistics over all tasks, including archived ones."""
        return summarise(self._index.rows(Query("tally")), self._now())
