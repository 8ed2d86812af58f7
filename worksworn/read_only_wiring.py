"""Opens a home's log and views without loading the rest of the engine, so that ``worksworn board`` starts quickly."""

import time
from contextlib import ExitStack
from pathlib import Path

from worksworn.adapters.log import select_backend
from worksworn.adapters.sqlite_views import SqliteViews
from worksworn.config import Config
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.read.view_queries import ViewQueries

__all__ = ["ViewQueries", "open_reader"]


def open_reader(home: Path, config: Config) -> ViewQueries:
    home = home.resolve()
    with ExitStack() as undo:
        database = None if config.database_url is None else select_backend.database_at(config.database_url)
        if database:
            undo.callback(database.close)
        log = select_backend.shared_log(home, database) if database else select_backend.local_log(home)
        undo.pop_all()
    return ViewQueries(ViewIndex(log, SqliteViews(home)), time.time, config.max_waiting_reviews)
