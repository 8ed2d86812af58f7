"""Shared code for the SQLite stores in the home: creating private databases, pooling connections and reporting errors.

Never open a database file except through SQLite. Closing any descriptor of the file releases all of the process's POSIX
locks on it.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from worksworn.adapters.private_files import sync_to_disk
from worksworn.domain.errors import StorageFault

LOCK_WAIT_S = 30.0
IDLE_CONNECTIONS = 8

_LARGEST_INTEGER = 2**63 - 1
# Our SQL is constant and valid, so the generic SQLITE_ERROR means that a table or a column is missing.
_CORRUPTION = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}


def make_home(home: Path) -> None:
    """Create the home with mode 0700.

    An existing folder that is not empty keeps its mode, as it may have other uses.
    """
    home.mkdir(0o700, parents=True, exist_ok=True)
    if not any(home.iterdir()):
        home.chmod(home.stat().st_mode & 0o700)


@contextmanager
def new_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection to a new private database, which then replaces ``path`` atomically and durably.

    The caller must hold a lock that excludes other callers. SQLite gives the WAL and its index the database's mode.
    """
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    with closing(connect(draft, "rw")) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        yield connection
        connection.execute("PRAGMA journal_mode = WAL")
    sync_to_disk(draft)
    for suffix in ("", "-wal", "-shm", "-journal"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    draft.rename(path)
    sync_to_disk(path.parent)


def inode(path: Path) -> int | None:
    """Return the file's inode number, or None if it is missing. This reveals that an open file has been replaced."""
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None


class Connection(sqlite3.Connection):
    """A connection that remembers the inode of the file that it opened."""

    inode: int | None


def connect(path: Path, mode: str) -> Connection:
    """Open an existing database in the mode ``ro`` or ``rw``. The caller must begin transactions explicitly."""
    uri, opened = f"{path.as_uri()}?mode={mode}", inode(path)
    connection = sqlite3.connect(
        uri, uri=True, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False, factory=Connection
    )
    connection.inode = opened
    # On macOS, a plain fsync does not flush the drive's cache. Set this on every connection, since any may checkpoint.
    connection.execute("PRAGMA fullfsync = ON")
    return connection


def clamp(number: int) -> int:
    """Clamp a position or count to the non-negative 64-bit range. SQLite would treat a negative limit as no limit."""
    return max(0, min(number, _LARGEST_INTEGER))


def is_corruption(error: BaseException) -> bool:
    """Return whether the error was caused by the file's content, and not by the disk, a permission or a lock."""
    return _primary_code(error) in _CORRUPTION


def failure(path: Path, error: BaseException) -> StorageFault:
    """Return a ``storage_busy`` fault for a lock timeout, and a ``storage_failed`` fault for any other error."""
    if isinstance(error, TimeoutError) or _primary_code(error) == sqlite3.SQLITE_BUSY:
        advice = "Resume or end the process that holds the lock, and try again."
        return StorageFault("storage_busy", f"Cannot use {path}: it stayed locked for {LOCK_WAIT_S:g} s. {advice}")

    advice = "Check that the disk has free space and that you can write to the folder and its files, and try again."
    return StorageFault("storage_failed", f"Cannot use {path}: {error}. {advice}")


def _primary_code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


class ConnectionPool:
    """A pool that opens a new connection whenever none is idle, so that no thread waits for another."""

    def __init__(self, create: Callable[[], Connection]) -> None:
        self._create = create
        self._idle: list[Connection] = []
        self._closed = False

    def acquire(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self._create()

    def release(self, connection: Connection) -> None:
        if len(self._idle) >= IDLE_CONNECTIONS:
            connection.close()
            return
        self._idle.append(connection)
        if self._closed:
            self.close()

    def close(self) -> None:
        """Close the idle connections. Those in use are closed when they are released."""
        self._closed = True
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return
            connection.close()


def closed_fault(path: Path) -> StorageFault:
    return StorageFault("storage_closed", f"Cannot use {path}: it has been closed. Open it again.")
