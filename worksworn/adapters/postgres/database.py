"""Connections to one database, for any thread. Every wait is bounded, and no message shows the password.

Work whose connection is lost starts again on a new one, so it must be safe to repeat.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import BoundedSemaphore
from typing import Any, LiteralString, TypeVar

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from worksworn.domain.errors import Refused, StorageFault

T = TypeVar("T")

CONNECTIONS = 4
REACH_WAIT_S = 3.0
LOCK_WAIT_S = 30.0
ANSWER_WAIT_S = 60.0
FROZEN_WRITER_S = 5.0
"""The server ends a transaction that stays silent for this long, so a frozen worker cannot keep the write lock."""

_RETRY_S = 0.1
_DEFAULTS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "application_name": "worksworn"}
_SETTINGS = """
    SELECT set_config('lock_timeout', %s, false), set_config('idle_in_transaction_session_timeout', %s, false),
        set_config('default_transaction_isolation', 'read committed', false),
        set_config('extra_float_digits', '3', false),
        set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)
"""
_BUSY = (errors.LockNotAvailable, errors.DeadlockDetected, errors.QueryCanceled, TimeoutError)
_CORRUPTION = (errors.UndefinedTable, errors.UndefinedColumn, errors.DataCorrupted, errors.IndexCorrupted)


class _ConnectionLost(Exception):
    """There is no connection, or there is none any more."""


class Connection(psycopg.Connection[Any]):
    """Gives up on a server that is frozen, whose machine would keep the socket alive for ever."""

    def wait(self, gen: Any, *arguments: Any, **named: Any) -> Any:
        return super().wait(self._with_deadline(gen), *arguments, **named)

    def _with_deadline(self, steps: Any) -> Any:
        # psycopg resumes its generators several times a second, also when the socket is not ready.
        deadline, ready = time.monotonic() + ANSWER_WAIT_S, None
        while time.monotonic() < deadline:
            try:
                wanted = steps.send(ready)
            except StopIteration as end:
                return end.value
            ready = yield wanted
        self.pgconn.finish()
        raise psycopg.OperationalError(f"it gave no answer for {ANSWER_WAIT_S:g} s")


class Database:
    """Connects when first used. Faults with ``storage_unreachable``, ``storage_busy`` or ``storage_failed``.

    ``on_connect`` sees each new connection before any work does, and may raise.
    """

    def __init__(self, url: str) -> None:
        self._parameters = _parameters(url)
        host, port, name = _address(self._parameters)
        self.name = f"postgresql://{host}{port and ':'}{port}/{name}"
        self.on_connect: Callable[[Connection], object] = lambda _: None
        self._idle: list[Connection] = []
        self._slots = BoundedSemaphore(CONNECTIONS)
        self._closed = False

    def run(self, work: Callable[[Connection], T], *, wait_s: float | None = None) -> T:
        """Each statement commits by itself, unless ``work`` opens a transaction. With no wait, it is tried once."""
        deadline = None
        while True:
            try:
                with self._borrow() as connection:
                    return work(connection)
            except _ConnectionLost as lost:
                deadline = deadline or time.monotonic() + (REACH_WAIT_S if wait_s is None else wait_s)
                if time.monotonic() >= deadline:
                    advice = "check that the server runs and that `database_url` is right"
                    message = f"cannot reach {self.name}: {self._reason(lost)}; {advice}"
                    raise StorageFault("storage_unreachable", message) from None
            except (psycopg.Error, TimeoutError) as error:
                raise self._failure(error) from None
            time.sleep(_RETRY_S)

    def execute(self, statement: LiteralString, *values: object) -> Sequence[Any]:
        """The rows that one statement gives, if any."""

        def work(connection: Connection) -> Sequence[Any]:
            cursor = connection.execute(statement, values, binary=True)
            return cursor.fetchall() if cursor.description else ()

        return self.run(work)

    def damaged(self, reason: object) -> StorageFault:
        advice = "restore it from a backup"
        return StorageFault("log_damaged", f"{self.name} is damaged, and was left as it is: {reason}; {advice}")

    def close(self) -> None:
        """Connections that are lent out are closed as they come back."""
        self._closed = True
        self._drop_idle()

    @contextmanager
    def _borrow(self) -> Iterator[Connection]:
        if self._closed:
            raise StorageFault("storage_closed", f"{self.name} was used after it was closed; open it again")
        if not self._slots.acquire(timeout=LOCK_WAIT_S):
            raise TimeoutError
        try:
            connection = self._acquire()
            try:
                yield connection
            except psycopg.Error as error:
                if connection.closed:
                    # What ended this one has most likely ended the others.
                    self._drop_idle()
                    raise _ConnectionLost(error) from None
                raise
            finally:
                self._release(connection)
        finally:
            self._slots.release()

    def _acquire(self) -> Connection:
        with suppress(IndexError):
            return self._idle.pop()
        try:
            connection = Connection.connect(autocommit=True, **self._parameters)
        except (psycopg.OperationalError, UnicodeError) as error:  # the latter for a malformed host name
            raise _ConnectionLost(error) from None
        try:
            connection.execute(_SETTINGS, (f"{LOCK_WAIT_S}s", f"{FROZEN_WRITER_S}s"))
            self.on_connect(connection)
        except BaseException as error:
            lost = connection.closed and isinstance(error, psycopg.Error)
            connection.close()
            raise (_ConnectionLost(error) if lost else error) from None
        return connection

    def _release(self, connection: Connection) -> None:
        if connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()
        if self._closed:
            self._drop_idle()

    def _drop_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _failure(self, error: Exception) -> StorageFault:
        if isinstance(error, _BUSY):
            advice = "end the transaction that holds it, and try again"
            return StorageFault("storage_busy", f"{self.name} stayed locked for too long; {advice}")
        if isinstance(error, _CORRUPTION):
            return self.damaged(self._reason(error))
        advice = "check that the server has room and that this user may write there, and try again"
        return StorageFault("storage_failed", f"cannot use {self.name}: {self._reason(error)}; {advice}")

    def _reason(self, error: Exception) -> str:
        # libpq names hosts, users and databases, never a password. Further lines are hints or rows' contents.
        return " ".join(str(error).partition("\n")[0].split())


def _address(parameters: dict[str, Any]) -> list[str]:
    return [parameters.get(key, "") for key in ("host", "port", "dbname")]


def _parameters(url: str) -> dict[str, Any]:
    """libpq's own complaints quote the text that it could not parse, so they are not passed on."""
    with suppress(psycopg.Error, UnicodeError):
        given = conninfo_to_dict(url)
        # A stray or missing mark makes part of the password pass for the place, which messages show.
        host, port, name = _address(given)
        misparsed = "@" in host + name or port.strip("0123456789,") or "\0" in url
        if url.startswith(("postgresql://", "postgres://")) and not misparsed:
            return {**_DEFAULTS, **given, "client_encoding": "utf8"}
    form = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
    raise Refused("invalid_config", f"`database_url` is not of the form {form}; percent-encode any @, / or % in a part")
