"""Tells whether a disk is full, since many programs fail on one without saying so."""

import errno
import os
import shutil
from pathlib import Path
from tempfile import TemporaryFile

from worksworn.domain.errors import tells_of_full_disk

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
    if usage.total == 0 or usage.free >= LEAST_FREE_BYTES:
        return False
    # The free space leaves out a reserve, often 5% of the disk, which root may use.
    return usage.total - usage.used < LEAST_FREE_BYTES or _refuses_a_write(folder)


def _refuses_a_write(folder: Path | str) -> bool:
    try:
        with TemporaryFile(dir=folder) as file:
            file.write(bytes(LEAST_FREE_BYTES))
    except OSError as error:
        return tells_of_full_disk(str(error))
    return False
