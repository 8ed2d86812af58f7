"""The ports for heartbeats, transcripts and artifacts. Those of the log and the views are in ``storage_ports``."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from worksworn.domain.value_objects.ids import SessionId


class Leases(Protocol):
    """Stores heartbeats: for each key, the time until which its owner counts as alive.

    Heartbeats need not be durable. If they are lost, the worst outcome is that an attempt is taken over early.
    """

    def renew(self, keys: Sequence[str], until: float) -> None:
        """Set the expiry of each key to the Unix time ``until``, creating the keys that are missing."""

    def expiries(self, prefix: str = "") -> Mapping[str, float]:
        """Return the expiry of each key that starts with ``prefix``."""

    def drop(self, key: str) -> None:
        """Delete the key, if it exists."""

    def close(self) -> None:
        """Release this object's resources, such as connections."""


class Files(Protocol):
    """Stores what is too large for the log: the transcripts and artifacts of sessions."""

    def append_transcript(self, session: SessionId, text: str) -> None:
        """Append text to the session's transcript, where any process can read it immediately.

        When a transcript grows past a size limit, its oldest part is dropped.
        """

    def read_transcript(self, session: SessionId, after: int = 0) -> tuple[str, int]:
        """Return the text appended since the position ``after``, and the position to pass to the next call."""

    def save_artifacts(self, session: SessionId, directory: Path, paths: Sequence[str]) -> None:
        """Save copies of the files at ``paths``, which are relative to ``directory``.

        Refuses with ``invalid_artifact`` if a file is missing or resolves to a place outside ``directory``.
        """

    def artifact(self, session: SessionId, path: str) -> Path:
        """Return where the saved copy of an artifact is, or would be. The path is absolute and has no symlink in it."""
