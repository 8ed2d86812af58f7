"""Writes rows with eventsourcing's PostgreSQL recorder, on a connection that the caller provides.

The recorder's table lock ensures that positions are in commit order. Its connection pool is never opened. Its retries
are not used, because they report a conflict if a write succeeded but the server's reply was lost.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from eventsourcing.persistence import StoredEvent
from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore
from psycopg.rows import dict_row
from psycopg.sql import SQL

from worksworn.adapters.log.codec import StoredRow
from worksworn.adapters.postgres.database import Connection


class _SingleConnectionDatastore(PostgresDatastore):
    """A datastore that always uses the given connection instead of its pool."""

    def __init__(self, connection: Connection) -> None:
        super().__init__("", "", "", "", "", schema="worksworn", originator_id_type="text")
        self._connection = connection

    @contextmanager
    def get_connection(self) -> Iterator[Any]:
        yield self._connection


class Recorder(PostgresApplicationRecorder):
    """A recorder for one connection. Creating it registers the rows' composite type with that connection."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(_SingleConnectionDatastore(connection))
        self._connection = connection
        # Do not create the library's SQL insert function, which would insert without taking the lock.
        del self.sql_create_statements[self.create_insert_function_statement_index]
        # Skip the library's first statement, which would override the connection's lock timeout.
        _, self._lock = self.lock_table_statements
        self.lock_table_statements = []

    def create(self) -> None:
        self.create_table()

    def lock(self) -> None:
        """Lock the events table against other writers until the transaction ends."""
        self._connection.execute(cast("SQL", self._lock))

    def insert(self, rows: Sequence[StoredRow]) -> Sequence[int]:
        """Insert the rows and return their positions. The caller must hold the lock."""
        events = [StoredEvent(*row) for row in rows]
        with self._connection.cursor(row_factory=dict_row) as cursor:
            self._insert_stored_events(cursor, events)
            return cast("Sequence[int]", self._fetch_ids_after_insert_events(cursor, events))

    def _notify_channel(self, curs: object) -> None:
        """Skip the NOTIFY statement, because readers poll and nothing listens for it."""
