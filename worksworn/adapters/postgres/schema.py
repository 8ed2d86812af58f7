"""Our tables come into being all at once or not at all, and a database that is not ours to use is only ever read."""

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
# Hosted servers come with schemas and extensions of their own, which are no sign of another application.
_EXISTING_TABLES = """
    SELECT nspname || '.' || relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND nspname IN ('worksworn', 'public') AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e'
    ) ORDER BY 1
"""


def identify(database: Database, connection: Connection) -> str | None:
    """The log's identity, if this release may use it, or None if the database is empty."""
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
        raise database.damaged("it has lost its identity")
    message = f"{database.name} holds {tables[0]} and no worksworn log, and was left as it is"
    raise StorageFault("log_foreign", f"{message}; give worksworn a database of its own")


def create(database: Database, connection: Connection, create_events: Callable[[], None]) -> str:
    """The identity of the log that this or another process has made."""
    with connection.transaction():
        # Even `IF NOT EXISTS` fails when two processes run it at once.
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_CREATE_LOCK_ID,))
        if identity := identify(database, connection):
            return identity
        identity = os.urandom(16).hex()
        # Asked first, because `IF NOT EXISTS` needs the right to create one, also where a schema was made for us.
        if not connection.execute("SELECT FROM pg_namespace WHERE nspname = 'worksworn'").rowcount:
            connection.execute("CREATE SCHEMA worksworn")
        connection.execute(_TABLES)
        create_events()
        connection.execute("INSERT INTO worksworn.meta VALUES (%s, %s)", (FORMAT, identity))
    return identity


def too_new(database: Database, reason: object) -> StorageFault:
    return StorageFault("log_too_new", f"{database.name} was written by a newer release: {reason}; upgrade worksworn")
