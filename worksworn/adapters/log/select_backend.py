"""Opens a home's log on SQLite or on PostgreSQL.

Switching between the two by accident is a fault, because all of the home's history would seem to be lost.
"""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from worksworn.adapters.log.sqlite import SqliteLog
from worksworn.adapters.private_files import as_storage_fault, atomic_write
from worksworn.adapters.sqlite_connections import make_home
from worksworn.domain.errors import Fault, StorageFault

if TYPE_CHECKING:
    from worksworn.adapters.log.postgres import PostgresLog
    from worksworn.adapters.postgres import Database

IDENTITY_FILE = "log.postgres"
"""The file in the home that holds the identity of the PostgreSQL log that the home uses."""


def database_at(url: str) -> "Database":
    """Return a ``Database`` for the URL, without connecting. Faults with ``postgres_unavailable`` without psycopg."""
    try:
        from worksworn.adapters.postgres import Database
    except ImportError as error:
        message = (
            "Cannot use `database_url`: psycopg is not installed. "
            "Run `pip install 'worksworn[postgres]'` in worksworn's environment."
        )
        raise Fault("postgres_unavailable", message) from error
    return Database(url)


def local_log(home: Path) -> SqliteLog:
    """Open the home's SQLite log. Faults with ``log_elsewhere`` if the home uses PostgreSQL."""
    require_no_shared_log(home)
    return SqliteLog(home)


def shared_log(home: Path, database: "Database") -> "PostgresLog":
    """Open the PostgreSQL log, and record its identity in the home on first use.

    Faults with ``log_elsewhere`` if the home has events in SQLite, or with ``log_missing`` if the database does not
    hold the recorded log.
    """
    from worksworn.adapters.log.postgres import PostgresLog

    require_no_local_events(home)
    expected = marked_identity(home)
    try:
        log = PostgresLog(database, expected)
    except StorageFault as fault:
        if fault.code != "log_missing":
            raise
        raise StorageFault(
            fault.code, f"{fault.message} To use this database as it is, delete {home / IDENTITY_FILE}."
        ) from None
    if not expected:
        with as_storage_fault(f"write {home / IDENTITY_FILE}"):
            make_home(home)
            with atomic_write(home / IDENTITY_FILE) as file:
                file.write(f"{log.identity}\n".encode())
    return log


def marked_identity(home: Path) -> str | None:
    """Return the identity of the PostgreSQL log that the home uses, or None if it uses none."""
    try:
        return (home / IDENTITY_FILE).read_text("ascii", "replace").strip()
    except OSError:
        return None


def require_no_shared_log(home: Path) -> None:
    if marked_identity(home):
        advice = (
            "Set `database_url` again. To move the log to SQLite, run `worksworn export` with it set, then unset it,"
            f" delete {home / IDENTITY_FILE} and run `worksworn import`."
        )
        raise StorageFault("log_elsewhere", f"Cannot open the log of {home}: it is on PostgreSQL. {advice}")


def require_no_local_events(home: Path) -> None:
    path = home / "log.sqlite"
    if path.exists():
        with closing(SqliteLog(home)) as log:
            if not log.head():
                return
        raise StorageFault(
            "log_elsewhere",
            f"Cannot use `database_url`: it would hide the events in {path}. To move them to PostgreSQL, run"
            f" `worksworn export` without it, move {path.name}* away, set it again and run `worksworn import`.",
        )
