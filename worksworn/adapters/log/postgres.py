"""The event log on PostgreSQL, which any number of machines can share. Its rows match those of the SQLite log.

A table lock serialises the writers, so a record never appears at a position below a head that a reader has already
seen. Positions can have gaps. Once a ``PostgresLog`` finds the log damaged or too new, it stops writing to it.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from psycopg.errors import UniqueViolation

from worksworn.adapters.log import codec, import_rows
from worksworn.adapters.postgres import schema
from worksworn.adapters.postgres.database import Connection, Database
from worksworn.adapters.sqlite_connections import clamp
from worksworn.domain.errors import StorageFault
from worksworn.domain.events import Record
from worksworn.ports import LogRow, Request, Snapshot

if TYPE_CHECKING:
    from worksworn.adapters.log.postgres_recorder import Recorder

# An index entry can have at most 2,704 bytes, and a request id can be longer. Longer keys are stored as hashes.
_LONGEST_KEY = 1000

_HEAD = "SELECT coalesce(max(notification_id), 0) FROM worksworn.stored_events"
_EVENTS = "SELECT notification_id, originator_version, topic, state FROM worksworn.stored_events"
_RANGE = f"{_EVENTS} WHERE notification_id > %s AND notification_id <= %s AND topic != %s ORDER BY 1 LIMIT %s"
# Adding 0 stops the planner from using the index of positions instead of the index of streams.
_STREAM = f"""{_EVENTS} WHERE originator_id = %s AND originator_version > %s AND notification_id + 0 <= %s
    AND topic != %s ORDER BY 2"""
_REQUEST = "SELECT state, notification_id FROM worksworn.stored_events WHERE originator_id = %s"
_ROWS_AT = """
    SELECT originator_id, originator_version, topic, state FROM worksworn.stored_events
    WHERE notification_id = ANY(%s::bigint[]) ORDER BY notification_id
"""
_ROWS = """
    SELECT notification_id, coalesce(whole, originator_id), originator_version, topic, state
    FROM worksworn.stored_events LEFT JOIN worksworn.long_keys ON short = originator_id
    WHERE notification_id > %s AND notification_id <= %s ORDER BY 1 LIMIT %s
"""
_CHANGED_STREAMS = """
    SELECT FROM unnest(%s::text[], %s::bigint[]) AS known (stream, version) WHERE version != (
        SELECT coalesce(max(originator_version), 0) FROM worksworn.stored_events WHERE originator_id = stream
    )
"""
_SAVE_SNAPSHOT = """
    INSERT INTO worksworn.snapshots AS old VALUES (%s, %s, %s, %s, %s) ON CONFLICT (stream) DO UPDATE
    SET shape = excluded.shape, version = excluded.version, position = excluded.position, state = excluded.state
    WHERE old.version <= excluded.version OR old.shape != excluded.shape
"""
_PROBLEMS = """
    (SELECT 'records of ' || originator_id || ' are missing' FROM worksworn.stored_events
        GROUP BY originator_id HAVING max(originator_version) != count(*) ORDER BY 1 LIMIT 100)
    UNION ALL SELECT 'the last transaction has no receipt' FROM worksworn.stored_events
        WHERE notification_id = (SELECT max(notification_id) FROM worksworn.stored_events) AND topic != %s
"""


class PostgresLog:
    """Implements ``EventLog`` and ``MovableLog`` in ``database``.

    ``expected`` is the identity that the log must have. If it is not given and the database is empty, the tables are
    created. Faults with the codes of ``Database``, or with ``log_damaged``, ``log_foreign``, ``log_too_new`` or
    ``log_missing``.
    """

    def __init__(self, database: Database, expected: str | None = None) -> None:
        self._database = database
        self._identity = expected or ""
        self._fatal_fault: StorageFault | None = None
        self._recorders: dict[Connection, Recorder] = {}
        database.on_connect = self._verify_identity
        database.run(self._verify_identity)

    @property
    def identity(self) -> str:
        return self._identity

    def head(self) -> int:
        return int(self._database.execute(_HEAD)[0][0])

    def append(self, request: Request, records: Sequence[Record], read: Mapping[str, int], seen: int) -> int | None:
        rows = [*map(codec.encode_record, records), codec.encode_receipt(request)]
        known = [_key(name) for name in read], list(read.values())
        sent: Sequence[int] = ()

        def write(connection: Connection) -> int | None:
            nonlocal sent
            recorder = self._recorder(connection)
            with suppress(UniqueViolation), connection.transaction():
                # Once we hold the lock, any earlier attempt has ended. That attempt committed if its rows exist.
                recorder.lock()
                if sent and connection.execute(_ROWS_AT, (sent,)).fetchall() == _with_short_keys(rows):
                    return sent[-1]
                if read and connection.execute(_CHANGED_STREAMS, known).rowcount:
                    return None
                sent = _insert(connection, recorder, rows)
                return sent[-1]
            return None

        try:
            return self._database.run(write)
        except StorageFault as fault:
            if not sent:
                raise
            advice = f"Request {request.id!r} may have been stored. It is safe to send it again with the same id."
            raise StorageFault(fault.code, f"{fault.message} {advice}") from None

    def request(self, id: str) -> tuple[Request, int] | None:
        found = self._database.execute(_REQUEST, _short_key(codec.receipt_key(id)))
        try:
            return (codec.decode_receipt(id, found[0][0]), found[0][1]) if found else None
        except codec.Unreadable as error:
            raise self._fault(error) from error

    def records(self, after: int, upto: int, limit: int) -> Sequence[Record]:
        return self._decode(self._database.execute(_RANGE, clamp(after), clamp(upto), codec.RECEIPT, clamp(limit)))

    def stream(self, name: str, after_version: int, upto: int) -> Sequence[Record]:
        after = clamp(after_version)
        records = self._decode(self._database.execute(_STREAM, _key(name), after, clamp(upto), codec.RECEIPT))
        if records and records[-1].version != after + len(records):
            raise self._fault(codec.Unreadable(f"a record of {name!r} is missing"))
        return records

    def rows(self, after: int, upto: int, limit: int) -> Sequence[tuple[int, LogRow]]:
        found = self._database.execute(_ROWS, clamp(after), clamp(upto), clamp(limit))
        return [(row[0], row[1:]) for row in found]

    def restore(self, rows: Iterable[LogRow]) -> bool:
        def write(connection: Connection) -> bool:
            recorder = self._recorder(connection)
            with suppress(UniqueViolation), connection.transaction():
                # The rows may arrive through a slow pipe, and holding the lock on an empty log delays no work.
                connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                recorder.lock()
                if connection.execute(_HEAD).fetchall() != [(0,)]:
                    return False
                for batch in import_rows.batches(rows):
                    _insert(connection, recorder, batch)
                if connection.execute(_PROBLEMS, (codec.RECEIPT,)).rowcount:
                    raise import_rows.out_of_sequence()
                return True
            raise import_rows.out_of_sequence()

        # Do not retry, because the rows can be iterated only once.
        return self._database.run(write, wait_s=0)

    def snapshot(self, stream: str) -> Snapshot | None:
        query = "SELECT shape, state, version, position FROM worksworn.snapshots WHERE stream = %s"
        for shape, stored, version, position in self._database.execute(query, _key(stream)):
            if (state := codec.decode_state(stream, shape, stored)) is not None:
                return Snapshot(state, version, position)
        return None

    def save_snapshot(self, stream: str, snapshot: Snapshot) -> None:
        shape, state = codec.shape_of(type(snapshot.state)), codec.encode_state(snapshot.state)
        row = (_key(stream), shape, snapshot.version, snapshot.position, state)
        # A snapshot is only an optimisation, so a failure is neither retried nor reported.
        with suppress(StorageFault):
            self._require_writable()
            self._database.run(lambda connection: connection.execute(_SAVE_SNAPSHOT, row), wait_s=0)

    def problems(self) -> Sequence[str]:
        found = self._database.execute(_PROBLEMS, codec.RECEIPT)
        return [self._fault(codec.Unreadable(problem)).message for (problem,) in found]

    def close(self) -> None:
        self._database.close()

    def _verify_identity(self, connection: Connection) -> None:
        """Check that a new connection leads to the same log, or create the log on first use.

        After a reconnection the server may be a different one, or a newer release may have upgraded the log.
        """
        found = schema.identify(self._database, connection)
        if not self._identity:
            self._identity = found or schema.create(self._database, connection, _new_recorder(connection).create)
        elif found != self._identity:
            holds = "another log" if found else "no log"
            advice = "Restore the database, or correct `database_url`."
            raise StorageFault("log_missing", f"The database {self._database.name} now holds {holds}. {advice}")

    def _recorder(self, connection: Connection) -> "Recorder":
        self._require_writable()
        if (recorder := self._recorders.get(connection)) is None:
            recorder = _new_recorder(connection)
            live = {other: its for other, its in self._recorders.items() if not other.closed}
            self._recorders = live | {connection: recorder}
        return recorder

    def _require_writable(self) -> None:
        if self._fatal_fault is not None:
            raise StorageFault(self._fatal_fault.code, self._fatal_fault.message)

    def _decode(self, rows: Sequence[Any]) -> list[Record]:
        try:
            return [codec.decode_record(*row) for row in rows]
        except codec.Unreadable as error:
            raise self._fault(error) from error

    def _fault(self, error: codec.Unreadable) -> StorageFault:
        """Return the fault for an unreadable row, and refuse all further writes."""
        too_new = isinstance(error, codec.TooNew)
        self._fatal_fault = schema.too_new(self._database, error) if too_new else self._database.damaged(error)
        return self._fatal_fault


def _new_recorder(connection: Connection) -> "Recorder":
    # Import lazily: eventsourcing is slow to import, and a process that only reads does not need it.
    from eventsourcing.utils import TopicError

    try:
        from worksworn.adapters.log.postgres_recorder import Recorder
    except TopicError as error:
        message = f"Cannot write the log: eventsourcing rejects the variable TZINFO_TOPIC ({error}). Unset it."
        raise StorageFault("storage_failed", message) from error
    return Recorder(connection)


def _insert(connection: Connection, recorder: "Recorder", rows: Sequence[codec.StoredRow]) -> Sequence[int]:
    for key in {row[0] for row in rows if len(row[0]) > _LONGEST_KEY}:
        connection.execute(
            "INSERT INTO worksworn.long_keys VALUES (%s, %s) ON CONFLICT DO NOTHING", (_short_key(key), key)
        )
    return recorder.insert(_with_short_keys(rows))


def _with_short_keys(rows: Sequence[codec.StoredRow]) -> list[codec.StoredRow]:
    return [(_short_key(key), version, topic, state) for key, version, topic, state in rows]


def _key(stream: str) -> str:
    return _short_key(codec.stream_key(stream))


def _short_key(key: str) -> str:
    # A hash cannot collide with a real key, because `stream_key` never produces a backslash followed by "#" at the
    # start.
    return key if len(key) <= _LONGEST_KEY else f"\\#{sha256(key.encode()).hexdigest()}"
