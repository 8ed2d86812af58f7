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
from worksworn.projections.search import search_terms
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
        ``search`` keeps the tasks that have all its words, in any order. A phrase in double quotes counts as one word.
        """
        filters = ("status", status), ("workspace", workspace and self._workspace_named(workspace))
        where = tuple((key, value) for key, value in filters if value)
        buckets = [OFF_BOARD if (name, status) == ("done", "archived") else name for name in COLUMNS]
        found = self._index.pages_with_all(
            search_terms(search), *(Query("task", b, max(limit, 0), max(offset, 0), True, where=where) for b in buckets)
        )
        held = self._hold_reason()
        cards = [(total, tuple(card_from(row, held) for row in rows)) for total, rows in found]
        return Board(tuple(Column(name, *page) for name, page in zip(COLUMNS, cards, strict=True)))

    def _hold_reason(self) -> str | None:
        limit = self._max_waiting_reviews()
        return hold_reason(len(self._index.rows(Query("underway"))), limit) if limit else None

    def workspaces(self) -> list[str]:
        """Return the path of each workspace that has a task, even an archived one, in sorted order."""
        return self._index.buckets("workspace")

    def _workspace_named(self, path: str | Path) -> str:
        # A task's own workspace always finds it, even if that is a folder in a repository that the task does not use.
        ((tasks, _),) = self._index.pages(Query("workspace", str(path), limit=0))
        return str(path) if tasks else self.workspace_of(path)

    def workspace_of(self, path: str | Path) -> str:
        return str(Path(expanded(path)).resolve())

    def inbox(
        self, *, task_id: str | None = None, limit: int | None = None, offset: int = 0, requests_first: bool = False
    ) -> Inbox:
        """Return the items that wait for the user, of one task or of all, oldest first.

        ``requests_first`` puts permission requests before all others: each keeps an agent waiting, and they expire.
        """
        view = "requests_first" if requests_first else "inbox"
        where = (("task_id", task_id),) if task_id else ()
        ((total, rows),) = self._index.pages(Query(view, "", limit and max(limit, 0), max(offset, 0), where=where))
        return Inbox(map(item_from, rows), total)

    def stats(self) -> Stats:
        """Return statistics over all tasks, including archived ones."""
        return summarise(self._index.rows(Query("tally")), self._now(), holds=self._hold_reason() is not None)
