"""Stores transcripts and artifacts in PostgreSQL so that every machine can read them, with the local size limits."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from uuid import uuid4

from psycopg.errors import UniqueViolation

from worksworn.adapters.postgres.database import Connection, Database
from worksworn.adapters.private_files import as_storage_fault, atomic_write
from worksworn.adapters.sqlite_connections import clamp
from worksworn.adapters.transcripts_and_artifacts import LOG_BYTES, HomeFiles, truncation_notice
from worksworn.domain.value_objects.ids import SessionId

TRANSCRIPT_WAIT_S = 20.0
"""How long to retry an append. This is longer than usual, because a session ends if its output cannot be stored."""

# A long transcript is trimmed by this many bytes at a time, and keeps between one and two times as many. The 32 bytes
# leave room for the truncation notice.
_TRIM_BYTES = LOG_BYTES // 2 - 32
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))

_APPEND = """
    WITH grown AS (
        INSERT INTO worksworn.transcripts AS old VALUES (%s, %s)
        ON CONFLICT (session) DO UPDATE SET size = old.size + excluded.size RETURNING session, size
    )
    INSERT INTO worksworn.transcript_parts SELECT session, size, %s, %s FROM grown RETURNING upto
"""
_DROP = "DELETE FROM worksworn.transcript_parts WHERE session = %s AND upto <= %s"
_READ = """
    SELECT max(upto), string_agg(content, '' ORDER BY upto) FROM worksworn.transcript_parts
    WHERE session = %s AND upto > %s
"""
_SAVE = """
    INSERT INTO worksworn.artifacts VALUES (%s, %s, %s, %s)
    ON CONFLICT (session, path_digest) DO UPDATE SET digest = excluded.digest, content = excluded.content
"""
_FETCH = "SELECT content FROM worksworn.artifacts WHERE session = %s AND path_digest = %s AND digest != %s"


class PostgresFiles:
    """Implements ``Files`` in a database whose tables a ``PostgresLog`` has created.

    Artifacts are cached in ``home``.
    """

    def __init__(self, database: Database, home: Path) -> None:
        self._database = database
        self._home = home.absolute()
        self._copies = HomeFiles(home)

    def append_transcript(self, session: SessionId, text: str) -> None:
        added, token = text.encode(errors="replace"), uuid4()

        def append(connection: Connection) -> None:
            # The token makes a retry idempotent: it already exists if an earlier attempt succeeded but the reply was
            # lost.
            with suppress(UniqueViolation):
                ((size,),) = connection.execute(_APPEND, (session, len(added), token, added[-2 * _TRIM_BYTES :]))
                if _dropped(size) > _dropped(size - len(added)):
                    connection.execute(_DROP, (session, _dropped(size)))

        if added:
            self._database.run(append, wait_s=TRANSCRIPT_WAIT_S)

    def read_transcript(self, session: SessionId, after: int = 0) -> tuple[str, int]:
        ((size, parts),) = self._database.execute(_READ, session, clamp(after))
        if size is None:
            # A session that ran before the log was moved to PostgreSQL has its transcript in the home.
            return self._copies.read_transcript(session, after)
        dropped = _dropped(size)
        # Strip the rest of a UTF-8 character that the truncation split.
        new = parts[max(after, dropped) - size :].lstrip(_CONTINUATION_BYTES)
        gap = truncation_notice(dropped) if clamp(after) < dropped else b""
        return (gap + new).decode(errors="replace"), size

    def save_artifacts(self, session: SessionId, directory: Path, paths: Sequence[str]) -> None:
        self._copies.save_artifacts(session, directory, paths)
        for path in paths:
            copy = self._copies.artifact(session, path)
            with as_storage_fault(f"save the artifact {path!r}"):
                content = copy.read_bytes()
            self._database.execute(_SAVE, session, self._key(copy), sha256(content).digest(), content)

    def artifact(self, session: SessionId, path: str) -> Path:
        """Return the path of the cached artifact, downloading it first if the cache is missing or out of date."""
        copy = self._copies.artifact(session, path)
        for (content,) in self._database.execute(_FETCH, session, self._key(copy), _digest_of(copy)):
            with as_storage_fault(f"fetch the artifact {path!r}"), atomic_write(copy) as file:
                file.write(content)
        return copy

    def close(self) -> None:
        self._database.close()

    def _key(self, copy: Path) -> bytes:
        # Hash the path, because it can be too long for an index.
        return sha256(str(copy.relative_to(self._home)).encode(errors="surrogatepass")).digest()


def _dropped(size: int) -> int:
    """Return how many bytes are dropped from the start of a transcript to which ``size`` bytes were appended."""
    return max(size // _TRIM_BYTES - 1, 0) * _TRIM_BYTES


def _digest_of(copy: Path) -> bytes:
    with suppress(OSError, ValueError), copy.open("rb") as file:
        return file_digest(file, "sha256").digest()
    return b""
