"""Writes rows through eventsourcing's recorder, on a connection that the caller lends.

Its table lock makes the order of positions the order of commits. Its pool is left shut, and its own retries are not
used, because they report a write whose answer was lost as a conflict.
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
    def __init__(self, connection: Connection) -> None:
        super().__init__("", "", "", "", "", schema="worksworn", originator_id_type="text")
        self._connection = connection

    @contextmanager
    def get_connection(self) -> Iterator[Any]:
        yield self._connection


class Recorder(PostgresApplicationRecorder):
    """For one connection, which learns the type of the rows when this is made."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(_SingleConnectionDatastore(connection))
        self._connection = connection
        # This function would insert without the lock.
        del self.sql_create_statements[self.create_insert_function_statement_index]
        # The first statement would replace the connection's bound on the wait.
        _, self._lock = self.lock_table_statements
        self.lock_table_statements = []

    def create(self) -> None:
        self.create_table()

    def lock(self) -> None:
        """Until the transaction ends, others can only read."""
        self._connection.execute(cast("SQL", self._lock))

    def insert(self, rows: Sequence[StoredRow]) -> Sequence[int]:
        """Their positions. The caller holds the lock."""
        events = [StoredEvent(*row) for row in rows]
        with self._connection.cursor(row_factory=dict_row) as cursor:
            self._insert_stored_events(cursor, events)
            return cast("Sequence[int]", self._fetch_ids_after_insert_events(cursor, events))

    def _notify_channel(self, curs: object) -> None:
        """Followers poll, so nobody listens."""
