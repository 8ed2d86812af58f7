"""Creates files and folders that only the user can access, and writes files atomically or durably."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from worksworn.domain.errors import StorageFault


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a private temporary file, which atomically replaces ``path`` if the block succeeds."""
    make_folder(path.parent)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with open(descriptor, "wb") as file:
            yield file
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def sync_to_disk(path: Path) -> None:
    """Flush a file's content, or a folder's entries, to the disk so that they survive a power failure."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        # On macOS, only F_FULLFSYNC flushes the drive's cache, but some file systems do not support it.
        if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
            with suppress(OSError):
                fcntl.fcntl(descriptor, full_sync)
                return
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def as_storage_fault(action: str) -> Iterator[None]:
    """Convert an ``OSError`` into a ``storage_failed`` fault whose message starts with "Cannot" and ``action``."""
    try:
        yield
    except OSError as error:
        raise StorageFault(
            "storage_failed", f"Cannot {action}: {error}. Check the permissions and the free disk space."
        ) from error


def make_folder(path: Path) -> None:
    """Create a folder and any missing parents, all with mode 0700."""
    # `parents=True` would create the parents with the default mode, which lets other users in.
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def private_opener(path: str, flags: int) -> int:
    """Open a file with mode 0600 if it is new. Pass this to ``open`` as its ``opener``."""
    return os.open(path, flags, 0o600)
