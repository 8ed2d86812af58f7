"""Stores the views in one SQLite file, which is a cache of the log and may be lost at any time.

A file that is deleted, is corrupt or has another schema is replaced by an empty one. The call that detects this returns
what an empty store would. So a result is valid only if the checkpoint has not moved backwards by the time that the call
returns.
"""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from worksworn.adapters.file_lock import FileLock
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
    new_database,
)
from worksworn.projections.rows import VERSION, Query, Row, ViewUpdate
from worksworn.storage_ports import Json

T = TypeVar("T")

# Strings are stored as UTF-8 blobs, which sort in code point order and can hold NUL and lone surrogates.
_SCHEMA = """
    CREATE TABLE checkpoint (source BLOB, position INTEGER);
    INSERT INTO checkpoint VALUES (x'', 0);
    CREATE TABLE entries (view BLOB, key BLOB, stream BLOB, bucket BLOB, rank REAL, text BLOB, document BLOB);
    CREATE UNIQUE INDEX by_key ON entries (view, key);
    CREATE INDEX by_stream ON entries (stream);
    CREATE INDEX by_rank ON entries (view, bucket, rank, key);
    CREATE TABLE timeline (subject BLOB, position INTEGER, PRIMARY KEY (subject, position)) WITHOUT ROWID;
    CREATE TABLE totals (view BLOB, bucket BLOB, total INTEGER, PRIMARY KEY (view, bucket)) WITHOUT ROWID;
    CREATE TRIGGER count_in AFTER INSERT ON entries BEGIN
        INSERT INTO totals VALUES (new.view, new.bucket, 1) ON CONFLICT (view, bucket) DO UPDATE SET total = total + 1;
    END;
    CREATE TRIGGER count_out AFTER DELETE ON entries BEGIN
        UPDATE totals SET total = total - 1 WHERE view = old.view AND bucket = old.bucket;
        DELETE FROM totals WHERE view = old.view AND bucket = old.bucket AND total = 0;
    END;
"""
_SCHEMA_ID = zlib.crc32(_SCHEMA.encode()) >> 1
# With NORMAL, a power failure can lose recent commits, but the rows always stay consistent with their checkpoint.
# Without recursive triggers, INSERT OR REPLACE would not run the delete trigger, and the totals would be too high.
_SETTINGS = "PRAGMA synchronous = NORMAL; PRAGMA recursive_triggers = ON"
# Opening is retried, because the file can be deleted again right after it is created.
_OPEN_TRIES = 5
_DUMP = {
    "checkpoint": "SELECT * FROM checkpoint",
    "row": "SELECT * FROM entries ORDER BY view, key",
    "total": "SELECT * FROM totals ORDER BY view, bucket",
    "timeline": "SELECT * FROM timeline ORDER BY subject, position",
}

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

FILE_NAME = f"views-{VERSION}.sqlite"
"""Each version has its own file. Two releases that shared one would keep resetting each other's rebuild."""


class _InvalidContent(Exception):
    """The file is a valid SQLite database, but its content is not what we wrote."""


class SqliteViews:
    """Implements ``Views`` in a file in ``home``. If ``home`` is None, it uses a temporary folder until ``close``.

    Faults with ``storage_busy`` or ``storage_failed``. A corrupt file never causes a fault.
    """

    def __init__(self, home: Path | None) -> None:
        self._temporary = None
        if home is None:
            self._temporary = TemporaryDirectory(prefix="worksworn-views-")
            home = Path(self._temporary.name)
        self._file = _DisposableFile(home.absolute() / FILE_NAME)

    def checkpoint(self) -> tuple[str, int]:
        return self._run(_checkpoint, ("", 0))

    def reset(self, source: str) -> None:
        # If the file is corrupt, the first attempt deletes it, and the second runs on a new file.
        if not self._run(partial(_reset, source), False):
            self._run(partial(_reset, source), False)

    def advance(self, old: tuple[str, int], position: int, update: ViewUpdate) -> bool:
        # Encode before the transaction, to hold the write lock for as short a time as possible.
        streams = [(_blob(stream),) for stream in update.rows]
        entries = [_entry(stream, row) for stream, rows in update.rows.items() for row in rows]
        timeline = [(_blob(subject), at) for subject, at in update.timeline]

        def apply(db: sqlite3.Connection) -> bool:
            move = "UPDATE checkpoint SET position = ? WHERE source = ? AND position = ?"
            if not db.execute(move, (position, _blob(old[0]), old[1])).rowcount:
                return False
            db.executemany("DELETE FROM entries WHERE stream = ?", streams)
            db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", entries)
            db.executemany("INSERT OR IGNORE INTO timeline VALUES (?, ?)", timeline)
            return True

        return self._run(apply, False)

    def page(self, query: Query) -> tuple[int, list[Json]]:
        return self.page_with_all(query, ())

    def page_with_all(self, query: Query, terms: Sequence[str]) -> tuple[int, list[Json]]:
        terms = [term for term in (query.search, *terms) if term]
        read = partial(_filtered_page, query, terms) if terms or query.where else partial(_plain_page, query)
        return self._run(read, (0, []))

    def buckets(self, view: str) -> list[str]:
        select = "SELECT bucket FROM totals WHERE view = ? ORDER BY bucket"
        return self._run(lambda db: [_text(bucket) for (bucket,) in db.execute(select, (_blob(view),))], [])

    def keys(self, view: str, prefix: str, limit: int) -> list[str]:
        select = "SELECT key FROM entries WHERE view = ? AND key >= ? AND key < ? ORDER BY key LIMIT ?"
        # UTF-8 never contains the byte 0xff, so this bound is above every key that has the prefix.
        values = (_blob(view), _blob(prefix), _blob(prefix) + b"\xff", clamp(limit))
        return self._run(lambda db: [_text(key) for (key,) in db.execute(select, values)], [])

    def positions(self, subject: str, after: int, limit: int) -> list[int]:
        select = "SELECT position FROM timeline WHERE subject = ? AND position > ? ORDER BY position LIMIT ?"
        values = (_blob(subject), clamp(after), clamp(limit))
        return self._run(lambda db: [position for (position,) in db.execute(select, values)], [])

    def dump(self) -> Iterator[tuple[object, ...]]:
        """Yield all rows from one consistent snapshot, starting with ``("checkpoint", source, position)``."""
        with self._file.transaction() as db:
            for kind, select in _DUMP.items():
                for row in db.execute(select):
                    yield kind, *(_text(value) if isinstance(value, bytes) else value for value in row)

    def close(self) -> None:
        self._file.close()
        if self._temporary is not None:
            self._temporary.cleanup()

    def _run(self, work: Callable[[sqlite3.Connection], T], if_replaced: T) -> T:
        """Run ``work`` in a transaction, or return ``if_replaced`` if the file turns out to be corrupt or deleted."""
        with self._file.transaction() as db:
            return work(db)
        return if_replaced


class _DisposableFile:
    """A database file that is replaced when it is corrupt or missing.

    Opening, closing and replacing it happen under a lock. Otherwise a connection to the old file could modify the new
    file's WAL.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = FileLock(path.with_suffix(".lock"))
        self._connections = ConnectionPool(self._open)
        self._closed = False

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Yield a connection in a transaction. If the file is corrupt or deleted, the block ends without an error."""
        try:
            db = self._acquire()
            try:
                with db:
                    db.execute("BEGIN")
                    yield db
            except (sqlite3.Error, _InvalidContent) as error:
                self._drop(db.inode, error)
            finally:
                self._connections.release(db)
        except (sqlite3.Error, OSError, _InvalidContent) as error:
            raise failure(self._path, error) from error

    def close(self) -> None:
        self._closed = True
        with suppress(OSError), self._lock.hold(LOCK_WAIT_S):
            self._connections.close()
        self._connections.close()

    def _acquire(self) -> Connection:
        while (db := self._connections.acquire()).inode != inode(self._path):
            db.close()
        return db

    def _open(self) -> Connection:
        if self._closed:
            raise closed_fault(self._path)
        make_home(self._path.parent)
        with self._lock.hold(LOCK_WAIT_S):
            for _ in range(_OPEN_TRIES):
                found = inode(self._path)
                try:
                    return self._connect()
                except (sqlite3.Error, _InvalidContent) as error:
                    if found is not None and found == inode(self._path) and not _is_corrupt(error):
                        raise
                self._create()
            return self._connect()

    def _connect(self) -> Connection:
        db = connect(self._path, "rw")
        try:
            if db.execute("PRAGMA user_version").fetchall() != [(_SCHEMA_ID,)]:
                raise _InvalidContent("it has another schema")
            db.executescript(_SETTINGS)
        except BaseException:
            db.close()
            raise
        return db

    def _create(self) -> None:
        with new_database(self._path) as db:
            db.executescript(f"{_SCHEMA} PRAGMA user_version = {_SCHEMA_ID}")

    def _drop(self, opened: int | None, error: Exception) -> None:
        """Delete the file if it is corrupt, unless it has already been replaced. Raise any other ``error`` again."""
        if inode(self._path) == opened and not _is_corrupt(error):
            raise error
        with self._lock.hold(LOCK_WAIT_S):
            if inode(self._path) == opened:
                self._path.unlink(missing_ok=True)


def _is_corrupt(error: Exception) -> bool:
    return isinstance(error, _InvalidContent) or is_corruption(error)


def _checkpoint(db: sqlite3.Connection) -> tuple[str, int]:
    match db.execute("SELECT * FROM checkpoint").fetchall():
        case [(source, int(position))]:
            return _text(source), position
    raise _InvalidContent


def _reset(source: str, db: sqlite3.Connection) -> bool:
    for table in ("checkpoint", "totals", "entries", "timeline"):
        db.execute(f"DELETE FROM {table}")
    db.execute("INSERT INTO checkpoint VALUES (?, 0)", (_blob(source),))
    return True


def _plain_page(query: Query, db: sqlite3.Connection) -> tuple[int, list[Json]]:
    place = (_blob(query.view), _blob(query.bucket))
    total = db.execute("SELECT total FROM totals WHERE view = ? AND bucket = ?", place).fetchall()
    window = (-1 if query.limit is None else clamp(query.limit), clamp(query.offset))
    found = db.execute(f"{_select(query)} LIMIT ? OFFSET ?", place + window)
    return total[0][0] if total else 0, [_document(stored) for (stored,) in found]


def _filtered_page(query: Query, terms: Sequence[str], db: sqlite3.Connection) -> tuple[int, list[Json]]:
    # SQLite filters by substring first. Only parsing the document can distinguish a top-level field from a nested one.
    pairs = [_blob(_to_json({field: value})[1:-1]) for field, value in query.where]
    texts = [_blob(term.casefold()) for term in terms]
    select = _select(query, " AND instr(text, ?)" * len(texts) + " AND instr(document, ?)" * len(pairs))
    found = db.execute(select, (_blob(query.view), _blob(query.bucket), *texts, *pairs))
    matches = [stored for (stored,) in found if not pairs or _has_fields(_document(stored), query.where)]
    page = matches[clamp(query.offset) :][: None if query.limit is None else clamp(query.limit)]
    return len(matches), [_document(stored) for stored in page]


def _select(query: Query, conditions: str = "") -> str:
    order = "rank DESC, key DESC" if query.newest_first else "rank, key"
    return (
        f"SELECT document FROM entries INDEXED BY by_rank WHERE view = ? AND bucket = ? {conditions} ORDER BY {order}"
    )


def _has_fields(document: Json, fields: tuple[tuple[str, str], ...]) -> bool:
    return isinstance(document, dict) and all(document.get(field) == value for field, value in fields)


def _entry(stream: str, row: Row) -> tuple[object, ...]:
    place = (_blob(row.view), _blob(row.key), _blob(stream), _blob(row.bucket), row.rank)
    return *place, _blob(row.text.casefold()), _blob(_to_json(row.document))


def _document(stored: bytes) -> Json:
    try:
        return json.loads(_text(stored))
    except ValueError as error:
        raise _InvalidContent from error


def _blob(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _text(stored: Any) -> str:
    try:
        return str(stored, "utf-8", "surrogatepass")
    except (TypeError, ValueError) as error:
        raise _InvalidContent from error
