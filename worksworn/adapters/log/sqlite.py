"""The event log in one SQLite file, which any number of threads and processes can share.

Each transaction ends with the receipt of its request, so the last row is always a receipt. Once a ``SqliteLog`` finds
the file damaged or too new, it stops writing to it.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from worksworn.adapters.file_lock import FileLock
from worksworn.adapters.log import codec, sqlite_file
from worksworn.adapters.sqlite_connections import (
    LOCK_WAIT_S,
    Connection,
    ConnectionPool,
    clamp,
    closed_fault,
    connect,
    failure,
    inode,
    is_corruption,
    make_home,
)
from worksworn.domain.errors import StorageFault
from worksworn.domain.events import Record
from worksworn.storage_ports import LogRow, Request, Snapshot

if TYPE_CHECKING:
    from worksworn.adapters.log.sqlite_recorder import CheckingRecorder

SNAPSHOT_WAIT_S = 0.05

_ERRORS = (sqlite3.Error, OSError, codec.Unreadable)
_EVENTS = f"SELECT rowid, originator_version, topic, state FROM stored_events WHERE topic IS NOT '{codec.RECEIPT}'"
_RANGE = f"{_EVENTS} AND rowid > ? AND rowid <= ? ORDER BY rowid LIMIT ?"
# The unary plus stops the planner from scanning by rowid instead of using the index of streams.
_STREAM = f"{_EVENTS} AND originator_id = ? AND originator_version > ? AND +rowid <= ? ORDER BY originator_version"
_ROWS = """
    SELECT rowid, originator_id, originator_version, topic, state FROM stored_events
    WHERE rowid > ? AND rowid <= ? ORDER BY rowid LIMIT ?
"""
_SAVE_SNAPSHOT = """
    INSERT INTO snapshots VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (stream)
    DO UPDATE SET shape = ?2, version = ?3, position = ?4, state = ?5 WHERE version <= ?3 OR shape != ?2
"""
_PROBLEMS = (
    "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'",
    "SELECT 'rows are missing: ' || (max(rowid) - count(*)) FROM stored_events HAVING max(rowid) != count(*)",
    f"""SELECT 'the last transaction has no receipt' FROM stored_events
        WHERE rowid = (SELECT max(rowid) FROM stored_events) AND topic IS NOT '{codec.RECEIPT}'""",
)


class SqliteLog:
    """Implements ``EventLog`` and ``MovableLog`` in ``home/log.sqlite``.

    The file is created if it is missing, unless a leftover WAL or a dangling symlink shows that a log existed. Faults
    with ``log_damaged``, ``log_foreign``, ``log_too_new``, ``log_missing``, ``storage_busy`` or ``storage_failed``.
    """

    def __init__(self, home: Path) -> None:
        self._path = home.absolute() / "log.sqlite"
        # Writers wait on this lock, because SQLite's own retries back off to 100 ms and busy writers would starve.
        self._write_lock = FileLock(self._path.with_suffix(".lock"))
        self._readers = ConnectionPool(self._connect_to_read)
        self._snapshots = ConnectionPool(self._connect_for_snapshots)
        self._recorder: CheckingRecorder | None = None
        self._appending = Lock()  # Lets `close` wait for our own append without waiting for other processes.
        self._fatal_fault: StorageFault | None = None
        self._closed = False
        try:
            self._identity = self._open(home)
        except _ERRORS as error:
            raise self._fault(error) from error

    @property
    def identity(self) -> str:
        return self._identity

    def head(self) -> int:
        return self._select("SELECT max(rowid) FROM stored_events")[0][0] or 0

    def append(self, request: Request, records: Sequence[Record], read: Mapping[str, int], seen: int) -> int | None:
        rows = [*map(codec.encode_record, records), codec.encode_receipt(request)]
        try:
            recorder = self._recorder or sqlite_file.open_recorder(self._path)
            with self._write_lock.hold(LOCK_WAIT_S), self._appending:
                self._require_writable()
                self._recorder = self._recorder or recorder
                return self._recorder.append(rows, read, seen)
        except _ERRORS as error:
            raise self._fault(error) from error

    def request(self, id: str) -> tuple[Request, int] | None:
        found = self._select("SELECT state, rowid FROM stored_events WHERE originator_id = ?", codec.receipt_key(id))
        try:
            return (codec.decode_receipt(id, found[0][0]), found[0][1]) if found else None
        except codec.Unreadable as error:
            raise self._fault(error) from error

    def records(self, after: int, upto: int, limit: int) -> Sequence[Record]:
        return self._decode(self._select(_RANGE, clamp(after), clamp(upto), clamp(limit)))

    def stream(self, name: str, after_version: int, upto: int) -> Sequence[Record]:
        after = clamp(after_version)
        records = self._decode(self._select(_STREAM, codec.stream_key(name), after, clamp(upto)))
        if records and records[-1].version != after + len(records):
            raise self._fault(codec.Unreadable(f"a record of {name!r} is missing"))
        return records

    def rows(self, after: int, upto: int, limit: int) -> Sequence[tuple[int, LogRow]]:
        return [(row[0], row[1:]) for row in self._select(_ROWS, clamp(after), clamp(upto), clamp(limit))]

    def restore(self, rows: Iterable[LogRow]) -> bool:
        try:
            recorder = self._recorder or sqlite_file.open_recorder(self._path)
            with self._write_lock.hold(LOCK_WAIT_S), self._appending:
                self._require_writable()
                self._recorder = self._recorder or recorder
                if empty := self.head() == 0:
                    self._recorder.restore(rows)
                return empty
        except _ERRORS as error:
            raise self._fault(error) from error

    def snapshot(self, stream: str) -> Snapshot | None:
        query = "SELECT shape, state, version, position FROM snapshots WHERE stream = ?"
        for shape, stored, version, position in self._select(query, codec.stream_key(stream)):
            if (state := codec.decode_state(stream, shape, stored)) is not None:
                return Snapshot(state, version, position)
        return None

    def save_snapshot(self, stream: str, snapshot: Snapshot) -> None:
        shape, state = codec.shape_of(type(snapshot.state)), codec.encode_state(snapshot.state)
        row = (codec.stream_key(stream), shape, snapshot.version, snapshot.position, state)
        # A snapshot is only an optimisation, so wait briefly for the lock and ignore any failure.
        with suppress(StorageFault, *_ERRORS), self._write_lock.hold(SNAPSHOT_WAIT_S):
            self._require_writable()
            connection = self._snapshots.acquire()
            try:
                connection.execute(_SAVE_SNAPSHOT, row)
            finally:
                self._snapshots.release(connection)

    def problems(self) -> Sequence[str]:
        try:
            found = [problem for query in _PROBLEMS for (problem,) in self._select(query)]
        except StorageFault as fault:
            if fault.code != "log_damaged":
                raise
            return [fault.message]
        return [self._fault(codec.Unreadable(problem)).message for problem in found]

    def close(self) -> None:
        self._closed = True
        # The last connection to close checkpoints the WAL into the file, unless it is read-only. So close the readers
        # first for a healthy log, and last for a damaged one, which must not be modified.
        if self._fatal_fault is None:
            self._readers.close()
        with self._appending:
            if self._recorder is not None:
                self._recorder.close()
        self._snapshots.close()
        self._readers.close()

    def _open(self, home: Path) -> str:
        if not self._path.exists():
            make_home(home)
            with self._write_lock.hold(LOCK_WAIT_S):
                sqlite_file.create(self._path)
        self._inode = inode(self._path)
        connection = self._readers.acquire()
        try:
            identity = sqlite_file.identify(self._path, connection)
        except BaseException:
            connection.close()
            raise
        self._readers.release(connection)
        return identity

    def _connect_to_read(self) -> Connection:
        self._require_open()
        return sqlite_file.connect_to_read(self._path)

    def _connect_for_snapshots(self) -> Connection:
        connection = connect(self._path, "rw")
        # In WAL mode, NORMAL can lose the latest snapshots in a power failure, but cannot corrupt the file.
        connection.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA busy_timeout = {SNAPSHOT_WAIT_S * 1000:.0f}")
        return connection

    def _require_open(self) -> None:
        if self._closed:
            raise closed_fault(self._path)
        # SQLite would keep writing to a deleted file and report the commits as durable.
        if inode(self._path) != self._inode:
            raise sqlite_file.missing(self._path)

    def _require_writable(self) -> None:
        self._require_open()
        if self._fatal_fault is not None:
            raise StorageFault(self._fatal_fault.code, self._fatal_fault.message)

    def _select(self, query: str, *parameters: object) -> list[Any]:
        try:
            connection = self._readers.acquire()
            try:
                return connection.execute(query, parameters).fetchall()
            finally:
                self._readers.release(connection)
        except _ERRORS as error:
            raise self._fault(error) from error

    def _decode(self, rows: list[Any]) -> list[Record]:
        try:
            return [codec.decode_record(*row) for row in rows]
        except codec.Unreadable as error:
            raise self._fault(error) from error

    def _fault(self, error: Exception) -> StorageFault:
        """Return the fault for an error. If the log is damaged or too new, also refuse all further writes."""
        if isinstance(error, codec.TooNew):
            self._fatal_fault = sqlite_file.too_new(self._path, error)
        elif isinstance(error, codec.Unreadable) or is_corruption(error):
            self._fatal_fault = sqlite_file.damaged(self._path, error)
        else:
            return failure(self._path, error)
        return self._fatal_fault
