"""Stores transcripts and artifacts in the home, as private files of bounded size that any process can read."""

import codecs
import os
import re
import shutil
import stat
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from worksworn.adapters.private_files import as_storage_fault, atomic_write, make_folder, private_opener
from worksworn.domain.errors import refuse_all
from worksworn.domain.value_objects.ids import SessionId

LOG_BYTES = 8 * 1024 * 1024
ARTIFACT_BYTES = 32 * 1024 * 1024

# The first line of a truncated log. Its byte count keeps the positions of readers valid.
_DROPPED = re.compile(rb"\[worksworn dropped the first (\d{1,20}) bytes\]\n")


class HomeFiles:
    """Implements ``Files`` in ``home/transcripts`` and ``home/artifacts``. Faults with ``storage_failed``."""

    def __init__(self, home: Path) -> None:
        self._home = home.absolute()
        self._appending = threading.Lock()

    def transcript(self, session: SessionId) -> Path:
        return self._home / "transcripts" / f"{session}.log"

    def append_transcript(self, session: SessionId, text: str) -> None:
        with self._appending, as_storage_fault(f"write the transcript of {session}"):
            append_log(self.transcript(session), text.encode(errors="replace"))

    def read_transcript(self, session: SessionId, after: int = 0) -> tuple[str, int]:
        """Return the text appended since the position ``after``, and the position from which to continue.

        A position counts all bytes ever appended, so it stays valid when the oldest part is dropped.
        """
        path = self.transcript(session)
        if not path.exists():
            return "", after
        with as_storage_fault(f"read the transcript of {session}"), path.open("rb") as file:
            dropped = _skip_notice(file)
            file.seek(max(after - dropped, 0), os.SEEK_CUR)
            # With final=False, a partly written character is left for the next call.
            text, used = codecs.utf_8_decode(file.read(), "replace", False)
        gap = truncation_notice(dropped).decode() if after < dropped else ""
        return gap + text, max(after, dropped) + used

    def artifact(self, session: SessionId, path: str) -> Path:
        """Return the path at which the artifact that a session declared as ``path`` is, or would be, saved."""
        return self._home / "artifacts" / session / os.path.normpath(f"/{path}").lstrip("/")

    def save_artifacts(self, session: SessionId, directory: Path, paths: Sequence[str]) -> None:
        """Copy the files from ``directory`` into the home.

        Refuses with ``invalid_artifact``, and saves nothing, unless each is a regular file inside ``directory`` of at
        most ``ARTIFACT_BYTES``.
        """
        root = Path(os.path.realpath(directory))
        problems = (f"{path!r} {problem}" for path in paths if (problem := _artifact_problem(root, path)))
        refuse_all("invalid_artifact", f"Cannot save the artifacts of session {session}", problems)
        for path in paths:
            with (
                as_storage_fault(f"save the artifact {path!r}"),
                (root / path).open("rb") as source,
                atomic_write(self.artifact(session, path)) as copy,
            ):
                shutil.copyfileobj(source, copy)


def _artifact_problem(root: Path, path: str) -> str | None:
    try:
        source = Path(os.path.realpath(root / path))
        if not source.is_relative_to(root):
            return "is outside the working directory. Name a file inside it."
        found = (root / path).stat()
    except (OSError, ValueError):
        return "does not exist. Name a file in the working directory."
    if not stat.S_ISREG(found.st_mode):
        return "is not a regular file. Name each file separately."
    if found.st_size > ARTIFACT_BYTES:
        return f"has {found.st_size:,} bytes; the limit is {ARTIFACT_BYTES:,}."
    return None


def append_log(path: Path, data: bytes) -> None:
    """Append to a log file that has one writer. If it would exceed ``LOG_BYTES``, keep only the newest half of that."""
    make_folder(path.parent)
    with open(path, "a+b", opener=private_opener) as file:
        size = file.tell()
        if size + len(data) <= LOG_BYTES:
            _append_all_or_nothing(file.fileno(), data, size)
            return
        file.seek(0)
        total = _skip_notice(file) + size - file.tell() + len(data)
        file.seek(max(file.tell(), size - LOG_BYTES // 2))
        # Strip the rest of a UTF-8 character that the truncation split.
        kept = (file.read() + data[-LOG_BYTES // 2 :])[-LOG_BYTES // 2 :]
        kept = kept[:3].lstrip(bytes(range(0x80, 0xC0))) + kept[3:]
    with atomic_write(path) as file:
        file.write(truncation_notice(total - len(kept)) + kept)


def _append_all_or_nothing(descriptor: int, data: bytes, size: int) -> None:
    """Undo a write that a full disk cut short, so that the caller can repeat it."""
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        os.ftruncate(descriptor, size)
        raise


def truncation_notice(dropped: int) -> bytes:
    return b"[worksworn dropped the first %d bytes]\n" % dropped


def _skip_notice(file: BinaryIO) -> int:
    """Seek past the truncation notice, if there is one, and return the number of dropped bytes."""
    notice = _DROPPED.fullmatch(file.readline(80))
    file.seek(notice.end() if notice else 0)
    return int(notice[1]) if notice else 0
