"""A thread-safe pool of connections to one database. Every wait has a timeout, and no message shows the password.

If a connection is lost, the operation is retried on a new one, so every operation must be idempotent.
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
"""The server ends a transaction that is idle for this long, so a frozen machine cannot keep the write lock."""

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
    """A connection could not be opened, or was lost."""


class Connection(psycopg.Connection[Any]):
    """A connection that times out if the server does not reply. TCP alone would not notice a frozen server process."""

    def wait(self, gen: Any, *arguments: Any, **named: Any) -> Any:
        return super().wait(self._with_deadline(gen), *arguments, **named)

    def _with_deadline(self, steps: Any) -> Any:
        # psycopg resumes this generator several times a second even if the socket is not ready, so the deadline is
        # seen.
        deadline, ready = time.monotonic() + ANSWER_WAIT_S, None
        while time.monotonic() < deadline:
            try:
                wanted = steps.send(ready)
            except StopIteration as end:
                return end.value
            ready = yield wanted
        self.pgconn.finish()
        raise psycopg.OperationalError(f"the server gave no answer for {ANSWER_WAIT_S:g} s")


class Database:
    """A pool that connects on first use.

    Faults with ``storage_unreachable``, ``storage_busy`` or ``storage_failed``. ``on_connect`` is called with each new
    connection before it is used, and may raise to reject it.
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
        """Call ``work`` with a connection, and return its result.

        Each statement commits on its own, unless ``work`` opens a transaction. If the connection is lost, the call is
        retried for ``wait_s`` (by default ``REACH_WAIT_S``). With ``wait_s=0`` there is no retry.
        """
        deadline = None
        while True:
            try:
                with self._borrow() as connection:
                    return work(connection)
            except _ConnectionLost as lost:
                deadline = deadline or time.monotonic() + (REACH_WAIT_S if wait_s is None else wait_s)
                if time.monotonic() >= deadline:
                    advice = "Check that the server is running and that `database_url` is correct."
                    message = f"Cannot reach {self.name}: {self._reason(lost)}. {advice}"
                    raise StorageFault("storage_unreachable", message) from None
            except (psycopg.Error, TimeoutError) as error:
                raise self._failure(error) from None
            time.sleep(_RETRY_S)

    def execute(self, statement: LiteralString, *values: object) -> Sequence[Any]:
        """Execute one statement and return its rows, if any."""

        def work(connection: Connection) -> Sequence[Any]:
            cursor = connection.execute(statement, values, binary=True)
            return cursor.fetchall() if cursor.description else ()

        return self.run(work)

    def damaged(self, reason: object) -> StorageFault:
        advice = "The database was not changed. Restore it from a backup."
        return StorageFault("log_damaged", f"The log in {self.name} is damaged: {reason}. {advice}")

    def close(self) -> None:
        """Close the idle connections. Those in use are closed when they are released."""
        self._closed = True
        self._drop_idle()

    @contextmanager
    def _borrow(self) -> Iterator[Connection]:
        if self._closed:
            raise StorageFault("storage_closed", f"Cannot use {self.name}: it has been closed. Open it again.")
        if not self._slots.acquire(timeout=LOCK_WAIT_S):
            raise TimeoutError
        try:
            connection = self._acquire()
            try:
                yield connection
            except psycopg.Error as error:
                if connection.closed:
                    # Whatever closed this connection has probably closed the idle ones too.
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
        except (psycopg.OperationalError, UnicodeError) as error:  # A malformed host name raises UnicodeError.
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
            advice = "End the transaction that holds the lock, and try again."
            return StorageFault("storage_busy", f"Cannot use {self.name}: it stayed locked for too long. {advice}")
        if isinstance(error, _CORRUPTION):
            return self.damaged(self._reason(error))
        advice = "Check that the server has free disk space and that this database user may write, and try again."
        return StorageFault("storage_failed", f"Cannot use {self.name}: {self._reason(error)}. {advice}")

    def _reason(self, error: Exception) -> str:
        # The first line never has a password. Later lines are dropped, because they hold hints or the content of rows.
        return " ".join(str(error).partition("\n")[0].split())


def _address(parameters: dict[str, Any]) -> list[str]:
    return [parameters.get(key, "") for key in ("host", "port", "dbname")]


def _parameters(url: str) -> dict[str, Any]:
    """Parse the URL into connection parameters.

    Refuses with ``invalid_config``. libpq's error is not passed on, because it quotes the text that it could not parse,
    which may be the password.
    """
    with suppress(psycopg.Error, UnicodeError):
        given = conninfo_to_dict(url)
        # With an extra or missing delimiter, part of the password is parsed as the address, which messages show.
        host, port, name = _address(given)
        misparsed = "@" in host + name or port.strip("0123456789,") or "\0" in url
        if url.startswith(("postgresql://", "postgres://")) and not misparsed:
            return {**_DEFAULTS, **given, "client_encoding": "utf8"}
    form = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
    message = f"Cannot use `database_url`: it is not of the form {form}. Percent-encode any @, / or % inside a part."
    raise Refused("invalid_config", message)
