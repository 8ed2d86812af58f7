"""Writes a transaction with eventsourcing's SQLite recorder, unless a stream that the command read has changed.

The library checks only the versions of the streams that are written. That allows write skew, in which two commands each
invalidate what the other read. No ``Application`` is used, so the library reads no settings from the environment.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import cast

from eventsourcing.persistence import IntegrityError, PersistenceError, StoredEvent
from eventsourcing.sqlite import (
    SQLiteApplicationRecorder,
    SQLiteConnection,
    SQLiteCursor,
    SQLiteDatastore,
    SQLiteTransaction,
)

from worksworn.adapters.log.codec import StoredRow, stream_key
from worksworn.adapters.log.import_rows import batches, out_of_sequence
from worksworn.adapters.sqlite_connections import connect

_VERSION_AT = """
    SELECT originator_version FROM stored_events WHERE originator_id = ? AND +rowid <= ?
    ORDER BY originator_version DESC LIMIT 1
"""
_VERSION_GAPS = "SELECT 1 FROM stored_events GROUP BY originator_id HAVING max(originator_version) != count(*) LIMIT 1"


class _VersionConflict(Exception):
    """A stream that the command read has changed. Raising this rolls back the transaction."""


class CheckingRecorder(SQLiteApplicationRecorder):
    """A recorder with a single connection, for use by one thread at a time.

    The library's pool is not used, because it caches only one statement, creates a missing file, and leaves durability
    to SQLite's compile-time default.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(SQLiteDatastore(str(path), originator_id_type="text"))
        self._path = path
        self._connection: SQLiteConnection | None = None

    def append(self, rows: Sequence[StoredRow], read: Mapping[str, int], seen: int) -> int | None:
        """Insert the rows and return the last position, or None on a conflict. Raises ``sqlite3.Error``."""
        try:
            with self._transaction() as cursor:
                # Insert before checking, because the insert takes the lock that keeps the versions from changing.
                positions = cast("Sequence[int]", self._insert_events(cursor, [StoredEvent(*row) for row in rows]))
                head = positions[0] - 1
                if head != seen and any(_version(cursor, name, head) != known for name, known in read.items()):
                    raise _VersionConflict
        except (_VersionConflict, IntegrityError):
            return None
        except PersistenceError as error:
            raise cast("sqlite3.Error", error.__cause__ or sqlite3.Error(error)) from None
        return positions[-1]

    def restore(self, rows: Iterable[StoredRow]) -> None:
        """Insert imported rows into an empty log. The caller must hold the write lock. Raises ``sqlite3.Error``."""
        try:
            with self._transaction() as cursor:
                for batch in batches(rows):
                    self._insert_events(cursor, [StoredEvent(*row) for row in batch])
                cursor.execute(_VERSION_GAPS)
                if cursor.fetchall():
                    raise out_of_sequence()
        except IntegrityError:
            raise out_of_sequence() from None
        except PersistenceError as error:
            raise cast("sqlite3.Error", error.__cause__ or sqlite3.Error(error)) from None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _transaction(self) -> SQLiteTransaction:
        if self._connection is None:
            connection = connect(self._path, "rw")
            connection.execute("PRAGMA synchronous = FULL")
            self._connection = SQLiteConnection(connection, max_age=None)
        return SQLiteTransaction(self._connection, commit=True)


def _version(cursor: SQLiteCursor, stream: str, position: int) -> int:
    """Return the version that the stream had at ``position``, or 0 if it had no records."""
    cursor.execute(_VERSION_AT, (stream_key(stream), position))
    found = cursor.fetchall()
    return found[0][0] if found else 0
