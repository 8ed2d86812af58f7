"""Creates our tables in one transaction, and validates an existing database without modifying it."""

import os
from collections.abc import Callable

from worksworn.adapters.postgres.database import Connection, Database
from worksworn.domain.errors import StorageFault

FORMAT = 1

_CREATE_LOCK_ID = int.from_bytes(b"wswn")
_TABLES = """
    CREATE TABLE worksworn.meta (format integer NOT NULL, identity text NOT NULL);
    CREATE TABLE worksworn.long_keys (short text PRIMARY KEY, whole text NOT NULL);
    CREATE TABLE worksworn.snapshots (
        stream text PRIMARY KEY, shape text, version bigint, position bigint, state bytea
    );
    CREATE TABLE worksworn.leases (key text PRIMARY KEY, until float8 NOT NULL, renewed timestamptz NOT NULL);
    CREATE TABLE worksworn.transcripts (session text PRIMARY KEY, size bigint NOT NULL);
    CREATE TABLE worksworn.transcript_parts (
        session text, upto bigint, token uuid UNIQUE, content bytea NOT NULL, PRIMARY KEY (session, upto)
    );
    CREATE TABLE worksworn.artifacts (
        session text, path_digest bytea, digest bytea NOT NULL, content bytea NOT NULL,
        PRIMARY KEY (session, path_digest)
    );
"""
# Skip other schemas and the tables of extensions. Hosted servers include those even in an unused database.
_EXISTING_TABLES = """
    SELECT nspname || '.' || relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND nspname IN ('worksworn', 'public') AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e'
    ) ORDER BY 1
"""


def identify(database: Database, connection: Connection) -> str | None:
    """Return the log's identity, or None if the database is empty.

    Faults with ``log_foreign``, ``log_too_new`` or ``log_damaged``.
    """
    tables = [name for (name,) in connection.execute(_EXISTING_TABLES)]
    if not tables:
        return None
    if "worksworn.meta" in tables:
        match connection.execute("SELECT to_jsonb(meta) FROM worksworn.meta").fetchall():
            case [({"format": int(format)},)] if format > FORMAT:
                raise too_new(database, f"its format is {format}, and this release reads {FORMAT}")
            case [({"format": format, "identity": str(identity)},)] if format == FORMAT:
                return identity
    if "worksworn.stored_events" in tables:
        raise database.damaged("the row with its identity is missing")
    message = f"Cannot use {database.name}: it has the table {tables[0]} but no worksworn log."
    raise StorageFault("log_foreign", f"{message} It was not changed. Give worksworn a database of its own.")


def create(database: Database, connection: Connection, create_events: Callable[[], None]) -> str:
    """Create the tables, unless another process has just done so, and return the log's identity."""
    with connection.transaction():
        # Take a lock, because even `IF NOT EXISTS` can fail when two processes run it concurrently.
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_CREATE_LOCK_ID,))
        if identity := identify(database, connection):
            return identity
        identity = os.urandom(16).hex()
        # `CREATE SCHEMA IF NOT EXISTS` would need the CREATE privilege even if an administrator has created the schema.
        if not connection.execute("SELECT FROM pg_namespace WHERE nspname = 'worksworn'").rowcount:
            connection.execute("CREATE SCHEMA worksworn")
        connection.execute(_TABLES)
        create_events()
        connection.execute("INSERT INTO worksworn.meta VALUES (%s, %s)", (FORMAT, identity))
    return identity


def too_new(database: Database, reason: object) -> StorageFault:
    return StorageFault(
        "log_too_new", f"The log in {database.name} was written by a newer release: {reason}. Upgrade worksworn."
    )
