"""Creates the log's SQLite file atomically, and validates an existing file without modifying it."""

import os
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

from worksworn.adapters.sqlite_connections import Connection, connect, new_database
from worksworn.domain.errors import StorageFault

if TYPE_CHECKING:
    from worksworn.adapters.log.sqlite_recorder import CheckingRecorder

FORMAT = 1

_APPLICATION_ID = int.from_bytes(b"wswn")
_TABLES = (
    "CREATE TABLE meta (format INTEGER NOT NULL, identity TEXT NOT NULL)",
    "CREATE TABLE snapshots (stream TEXT PRIMARY KEY, shape TEXT, version INTEGER, position INTEGER, state BLOB)",
)


def open_recorder(path: Path) -> "CheckingRecorder":
    # Import lazily: eventsourcing is slow to import, and a process that only reads does not need it.
    from eventsourcing.utils import TopicError

    try:
        from worksworn.adapters.log.sqlite_recorder import CheckingRecorder
    except TopicError as error:
        # This is the only variable that the library reads on import. A valid value has no effect on worksworn.
        message = f"Cannot write {path}: eventsourcing rejects the variable TZINFO_TOPIC ({error}). Unset it."
        raise StorageFault("storage_failed", message) from error
    return CheckingRecorder(path)


def create(path: Path) -> None:
    """Create the log if it does not exist. The caller must hold the write lock."""
    if path.exists():
        return
    if path.is_symlink() or _wal(path).exists():
        raise missing(path)
    with new_database(path) as connection:
        for statement in (*open_recorder(path).create_table_statements, *_TABLES):
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute("INSERT INTO meta VALUES (?, ?)", (FORMAT, os.urandom(16).hex()))


def connect_to_read(path: Path) -> Connection:
    """Open a read-only connection, which never modifies the file, not even with a checkpoint when it closes."""
    # SQLite would treat a file this short as a new database, and delete the WAL beside it.
    if path.stat().st_size < 512:
        raise damaged(path, "it is empty or truncated")
    return connect(path, "ro")


def identify(path: Path, connection: sqlite3.Connection) -> str:
    """Validate the file in constant time, and return the log's identity.

    Faults with ``log_foreign``, ``log_too_new`` or ``log_damaged``.
    """
    if connection.execute("PRAGMA application_id").fetchall() != [(_APPLICATION_ID,)]:
        advice = "The file was not changed. Move it away, or choose another home."
        raise StorageFault("log_foreign", f"Cannot use {path}: it is not a worksworn log. {advice}")
    match connection.execute("SELECT format FROM meta").fetchall():
        case [(int(format),)] if format > FORMAT:
            raise too_new(path, f"its format is {format}, and this release reads {FORMAT}")
    ((needed,),) = connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    if needed > sum(part.stat().st_size for part in (path, _wal(path)) if part.exists()):
        raise damaged(path, "it is truncated")
    match connection.execute("SELECT identity FROM meta WHERE format = ?", (FORMAT,)).fetchall():
        case [(str(identity),)]:
            return identity
    raise damaged(path, "the row with its identity is missing")


def damaged(path: Path, reason: object) -> StorageFault:
    advice = f"Restore it from a backup, or move {path.name}* away to start with no history."
    return StorageFault("log_damaged", f"The log {path} is damaged: {reason}. The file was not changed. {advice}")


def too_new(path: Path, reason: object) -> StorageFault:
    return StorageFault("log_too_new", f"The log {path} was written by a newer release: {reason}. Upgrade worksworn.")


def missing(path: Path) -> StorageFault:
    advice = f"Put it back and restart, or move {path.name}* away to start with no history."
    return StorageFault("log_missing", f"The log {path} has been moved, replaced or deleted. {advice}")


def _wal(path: Path) -> Path:
    # If the log is a symlink, SQLite keeps the WAL beside its target.
    return Path(f"{path.resolve()}-wal")
