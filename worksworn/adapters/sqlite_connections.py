"""What the stores in the home share: private files, a lock between processes, and connections for any thread.

Never open a database file except through SQLite: closing any descriptor of it drops all of the process's locks on it.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from worksworn.adapters.transcripts_and_artifacts import sync_to_disk
from worksworn.domain.errors import StorageFault

LOCK_WAIT_S = 30.0
IDLE_CONNECTIONS = 8

_LARGEST_INTEGER = 2**63 - 1
# Our statements are fixed, so a plain error means that a table or a column is gone.
_CORRUPTION = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}


def make_home(home: Path) -> None:
    """A folder that already holds something may not be ours alone, so it keeps its mode."""
    home.mkdir(0o700, parents=True, exist_ok=True)
    if not any(home.iterdir()):
        home.chmod(home.stat().st_mode & 0o700)


@contextmanager
def new_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Fill a private database, which then takes the place of ``path`` whole and durably. One caller at a time.

    SQLite gives the WAL and its index the same mode.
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
    """Tells whether a file that we hold open is still the one at its path."""
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None


class Connection(sqlite3.Connection):
    inode: int | None


def connect(path: Path, mode: str) -> Connection:
    """Open an existing database as ``ro`` or ``rw``. Transactions are explicit."""
    uri, opened = f"{path.as_uri()}?mode={mode}", inode(path)
    connection = sqlite3.connect(
        uri, uri=True, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False, factory=Connection
    )
    connection.inode = opened
    # On macOS a plain sync stops at the drive's cache. Every connection needs this, since any may run a checkpoint.
    connection.execute("PRAGMA fullfsync = ON")
    return connection


def clamp(number: int) -> int:
    """A position or a count that SQLite can bind. It would take a negative limit for no limit."""
    return max(0, min(number, _LARGEST_INTEGER))


def is_corruption(error: BaseException) -> bool:
    """Whether the file's content is at fault, as opposed to the disk, a permission or a lock."""
    return _primary_code(error) in _CORRUPTION


def failure(path: Path, error: BaseException) -> StorageFault:
    if isinstance(error, TimeoutError) or _primary_code(error) == sqlite3.SQLITE_BUSY:
        advice = "resume or end the process that holds it, and try again"
        return StorageFault("storage_busy", f"{path} stayed locked for {LOCK_WAIT_S:g} s; {advice}")
    advice = "check that the disk has room and that the folder and its files are yours to write, and try again"
    return StorageFault("storage_failed", f"cannot use {path}: {error}; {advice}")


def _primary_code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


class ConnectionPool:
    """Lends each caller a connection of its own, so that no thread waits for another's."""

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
        """Connections that are lent out are closed as they come back."""
        self._closed = True
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return
            connection.close()


def closed_fault(path: Path) -> StorageFault:
    return StorageFault("storage_closed", f"{path} was used after it was closed; open it again")
