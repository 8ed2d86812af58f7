"""In-memory fakes of the ``Leases`` and ``Files`` ports."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from threading import Lock
from weakref import finalize

from worksworn.adapters.transcripts_and_artifacts import LOG_BYTES, HomeFiles
from worksworn.domain.value_objects.ids import SessionId


class MemoryLeases:
    """A fake ``Leases`` port, which keeps heartbeats in memory."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._expiries: dict[str, float] = {}

    def renew(self, keys: Sequence[str], until: float) -> None:
        with self._lock:
            self._expiries.update(dict.fromkeys(keys, until))

    def expiries(self, prefix: str = "") -> Mapping[str, float]:
        with self._lock:
            return {key: until for key, until in self._expiries.items() if key.startswith(prefix)}

    def drop(self, key: str) -> None:
        with self._lock:
            self._expiries.pop(key, None)

    def close(self) -> None:
        """Do nothing, so that the content stays usable."""


class MemoryFiles:
    """A fake ``Files`` port, which keeps transcripts in memory.

    Artifacts must be real files, so the first use of one creates a temporary folder. The folder is deleted when this
    object is garbage-collected.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._transcripts: dict[SessionId, tuple[int, str]] = {}
        self._artifacts: HomeFiles | None = None

    def append_transcript(self, session: SessionId, text: str) -> None:
        with self._lock:
            end, kept = self._transcripts.get(session, (0, ""))
            self._transcripts[session] = end + len(text), (kept + text)[-LOG_BYTES:]

    def read_transcript(self, session: SessionId, after: int = 0) -> tuple[str, int]:
        end, kept = self._transcripts.get(session, (0, ""))
        return (kept[after - end :], end) if after < end else ("", after)

    def save_artifacts(self, session: SessionId, directory: Path, paths: Sequence[str]) -> None:
        self._on_disk().save_artifacts(session, directory, paths)

    def artifact(self, session: SessionId, path: str) -> Path:
        return self._on_disk().artifact(session, path)

    def _on_disk(self) -> HomeFiles:
        with self._lock:
            if self._artifacts is None:
                folder = Path(mkdtemp(prefix="worksworn-artifacts-")).resolve()
                finalize(self, rmtree, folder, ignore_errors=True)
                self._artifacts = HomeFiles(folder)
            return self._artifacts
