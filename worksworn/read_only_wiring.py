"""Opens a home's log and views without loading the rest of the engine, so that ``worksworn board`` starts quickly."""

import time
from contextlib import ExitStack
from pathlib import Path

from worksworn.adapters.log import select_backend
from worksworn.adapters.sqlite_views import SqliteViews
from worksworn.config import Config
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.read.view_queries import ViewQueries
from worksworn.projections.candidate import Candidate
from worksworn.projections.rows import Query

__all__ = ["Reader", "ViewQueries", "has_log", "open_reader"]


class Reader(ViewQueries):
    """The views of a home, and what they hold for the repository that a folder is in."""

    def __init__(self, index: ViewIndex, home: Path, config: Config) -> None:
        super().__init__(index, time.time, lambda: config.max_waiting_reviews)
        self._home = home
        self._config = config

    def candidates(self, folder: Path, command: str = "") -> list[Candidate]:
        """Return the tasks of the folder's repository and their parts, newest first: all, or those a command fits."""
        # Imported late: `board` and `inbox` need nothing of git.
        from worksworn.adapters.git.whereabouts import repository_ids

        ids = repository_ids(self._home, self._config, folder.resolve())
        pages = self._index.pages(*(Query("candidate", id, newest_first=True, search=command) for id in ids))
        return [Candidate(**row) for _, rows in pages for row in rows if not command or command in row["fits"]]


def has_log(home: Path, config: Config) -> bool:
    """Return whether the home is in use. Opening one that is not would create it."""
    return bool(config.database_url or (home / "log.sqlite").exists() or select_backend.marked_identity(home))


def open_reader(home: Path, config: Config) -> Reader:
    home = home.resolve()
    with ExitStack() as undo:
        database = None if config.database_url is None else select_backend.database_at(config.database_url)
        if database:
            undo.callback(database.close)
        log = select_backend.shared_log(home, database) if database else select_backend.local_log(home)
        undo.pop_all()
    return Reader(ViewIndex(log, SqliteViews(home)), home, config)
