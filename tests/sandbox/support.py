"""Finds a test's processes by working directory.

Pids printed inside the sandbox's pid namespace are useless outside.
"""

from contextlib import suppress
from pathlib import Path

import psutil


def working_in(folder):
    """Return the live processes whose working directory is inside this folder."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
