"""Transcripts and artifacts that any machine can read, in tables of their own and with the bounds of local ones."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from uuid import uuid4

from psycopg.errors import UniqueViolation

from worksworn.adapters.postgres.database import Connection, Database
from worksworn.adapters.sqlite_connections import clamp
from worksworn.adapters.transcripts_and_artifacts import LOG_BYTES, HomeFiles, replacing, storing, truncation_notice
from worksworn.domain.value_objects.ids import SessionId

TRANSCRIPT_WAIT_S = 20.0
"""A session ends if its output cannot be stored, so that is worth a longer wait for the server than anything else."""

# A transcript keeps one to two steps, which leaves room for the notice of what was dropped.
_STEP = LOG_BYTES // 2 - 32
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
    """The ``Files`` in a database that a ``PostgresLog`` has prepared. Artifacts in ``home`` are only copies."""

    def __init__(self, database: Database, home: Path) -> None:
        self._database = database
        self._home = home.absolute()
        self._copies = HomeFiles(home)

    def append_transcript(self, session: SessionId, text: str) -> None:
        added, token = text.encode(errors="replace"), uuid4()

        def append(connection: Connection) -> None:
            # The token is taken if an earlier try got through and its answer was lost.
            with suppress(UniqueViolation):
                ((size,),) = connection.execute(_APPEND, (session, len(added), token, added[-2 * _STEP :]))
                if _dropped(size) > _dropped(size - len(added)):
                    connection.execute(_DROP, (session, _dropped(size)))

        if added:
            self._database.run(append, wait_s=TRANSCRIPT_WAIT_S)

    def read_transcript(self, session: SessionId, after: int = 0) -> tuple[str, int]:
        ((size, parts),) = self._database.execute(_READ, session, clamp(after))
        if size is None:
            # A session from before the log moved here has its transcript in the home.
            return self._copies.read_transcript(session, after)
        dropped = _dropped(size)
        # The bytes stripped are the rest of a character that the cut went through.
        new = parts[max(after, dropped) - size :].lstrip(_CONTINUATION_BYTES)
        gap = truncation_notice(dropped) if clamp(after) < dropped else b""
        return (gap + new).decode(errors="replace"), size

    def save_artifacts(self, session: SessionId, directory: Path, paths: Sequence[str]) -> None:
        self._copies.save_artifacts(session, directory, paths)
        for path in paths:
            copy = self._copies.artifact(session, path)
            with storing(f"save the artifact {path!r}"):
                content = copy.read_bytes()
            self._database.execute(_SAVE, session, self._key(copy), sha256(content).digest(), content)

    def artifact(self, session: SessionId, path: str) -> Path:
        """Fetches the file, unless the copy here is up to date."""
        copy = self._copies.artifact(session, path)
        for (content,) in self._database.execute(_FETCH, session, self._key(copy), _digest_of(copy)):
            with storing(f"fetch the artifact {path!r}"), replacing(copy) as file:
                file.write(content)
        return copy

    def close(self) -> None:
        self._database.close()

    def _key(self, copy: Path) -> bytes:
        # A path can be too long for an index.
        return sha256(str(copy.relative_to(self._home)).encode(errors="surrogatepass")).digest()


def _dropped(size: int) -> int:
    return max(size // _STEP - 1, 0) * _STEP


def _digest_of(copy: Path) -> bytes:
    with suppress(OSError, ValueError), copy.open("rb") as file:
        return file_digest(file, "sha256").digest()
    return b""
