"""A home never changes its log unnoticed, since that would look as if all its history were gone."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from worksworn.adapters.log.sqlite import SqliteLog
from worksworn.adapters.sqlite_connections import make_home
from worksworn.adapters.transcripts_and_artifacts import replacing, storing
from worksworn.domain.errors import Fault, StorageFault

if TYPE_CHECKING:
    from worksworn.adapters.log.postgres import PostgresLog
    from worksworn.adapters.postgres import Database

IDENTITY_FILE = "log.postgres"
"""Holds the identity of the log on PostgreSQL that this home uses."""


def database_at(url: str) -> "Database":
    try:
        from worksworn.adapters.postgres import Database
    except ImportError as error:
        advice = "install it with `pip install 'worksworn[postgres]'`"
        raise Fault("postgres_unavailable", f"`database_url` needs psycopg; {advice}") from error
    return Database(url)


def local_log(home: Path) -> SqliteLog:
    require_no_shared_log(home)
    return SqliteLog(home)


def shared_log(home: Path, database: "Database") -> "PostgresLog":
    from worksworn.adapters.log.postgres import PostgresLog

    require_no_local_events(home)
    expected = marked_identity(home)
    try:
        log = PostgresLog(database, expected)
    except StorageFault as fault:
        if fault.code != "log_missing":
            raise
        raise StorageFault(
            fault.code, f"{fault.message}, or delete {home / IDENTITY_FILE} to use it as it is"
        ) from None
    if not expected:
        with storing(f"write {home / IDENTITY_FILE}"):
            make_home(home)
            with replacing(home / IDENTITY_FILE) as file:
                file.write(f"{log.identity}\n".encode())
    return log


def marked_identity(home: Path) -> str | None:
    try:
        return (home / IDENTITY_FILE).read_text("ascii", "replace").strip()
    except OSError:
        return None


def require_no_shared_log(home: Path) -> None:
    if marked_identity(home):
        advice = (
            f"set `database_url` again, or `worksworn export` with it set, delete {home / IDENTITY_FILE} and `import`"
        )
        raise StorageFault("log_elsewhere", f"the log of {home} is on PostgreSQL; {advice}")


def require_no_local_events(home: Path) -> None:
    path = home / "log.sqlite"
    if path.exists():
        with closing(SqliteLog(home)) as log:
            if not log.head():
                return
        advice = f"without it, run `worksworn export`; then move {path.name}* away, set it, and `worksworn import`"
        raise StorageFault("log_elsewhere", f"{path} holds events, which `database_url` would hide; {advice}")
