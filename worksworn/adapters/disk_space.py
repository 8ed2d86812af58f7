"""Tells whether a disk is full, since many programs fail on one without saying so."""

import errno
import os
import shutil
from pathlib import Path

NO_SPACE = os.strerror(errno.ENOSPC)
LEAST_FREE_BYTES = 256 * 1024
"""A failed write frees what it had written, so a full disk often has a little room."""


def is_full(*folders: Path | str) -> bool:
    """Return whether any of the folders is on a full disk. A folder that cannot be read is not."""
    return any(map(_is_full, folders))


def _is_full(folder: Path | str) -> bool:
    try:
        usage = shutil.disk_usage(folder)
    except OSError:
        return False
    # Some network and virtual file systems report no size at all.
    return usage.total > 0 and usage.free < LEAST_FREE_BYTES
