"""The log's file comes into being whole or not at all, and one that is not ours to use is only ever read."""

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
    # Imported late: eventsourcing is slow to import, and a process that only reads does not need it.
    from eventsourcing.utils import TopicError

    try:
        from worksworn.adapters.log.sqlite_recorder import CheckingRecorder
    except TopicError as error:
        # The one variable that the library reads on import. Any value that it can resolve means nothing to us.
        message = f"cannot write {path}: eventsourcing rejects the variable TZINFO_TOPIC ({error}); unset it"
        raise StorageFault("storage_failed", message) from error
    return CheckingRecorder(path)


def create(path: Path) -> None:
    """Make the log if there is none. The caller holds the writers' lock."""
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
    """Such a connection cannot change the file, not even by folding the WAL into it when it closes."""
    # SQLite takes a file this short for a new database, and would delete the WAL beside it.
    if path.stat().st_size < 512:
        raise damaged(path, "it is empty or cut short")
    return connect(path, "ro")


def identify(path: Path, connection: sqlite3.Connection) -> str:
    """The log's identity, if this release may use it. The cost does not grow with the log."""
    if connection.execute("PRAGMA application_id").fetchall() != [(_APPLICATION_ID,)]:
        advice = "move it away, or choose another home"
        raise StorageFault("log_foreign", f"{path} is not a worksworn log, and was left as it is; {advice}")
    match connection.execute("SELECT format FROM meta").fetchall():
        case [(int(format),)] if format > FORMAT:
            raise too_new(path, f"its format is {format}, and this release reads {FORMAT}")
    ((needed,),) = connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    if needed > sum(part.stat().st_size for part in (path, _wal(path)) if part.exists()):
        raise damaged(path, "it is cut short")
    match connection.execute("SELECT identity FROM meta WHERE format = ?", (FORMAT,)).fetchall():
        case [(str(identity),)]:
            return identity
    raise damaged(path, "it has lost its identity")


def damaged(path: Path, reason: object) -> StorageFault:
    advice = f"restore it from a backup, or move {path.name}* away to start with no history"
    return StorageFault("log_damaged", f"{path} is damaged, and was left as it is: {reason}; {advice}")


def too_new(path: Path, reason: object) -> StorageFault:
    return StorageFault("log_too_new", f"{path} was written by a newer release: {reason}; upgrade worksworn")


def missing(path: Path) -> StorageFault:
    advice = f"put it back and start again, or move {path.name}* away to start with no history"
    return StorageFault("log_missing", f"{path} has been moved, replaced or deleted; {advice}")


def _wal(path: Path) -> Path:
    # SQLite keeps it beside the target of a symlink.
    return Path(f"{path.resolve()}-wal")
