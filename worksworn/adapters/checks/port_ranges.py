"""Assigns each directory a range of TCP ports. No other directory of the same home gets that range while it exists."""

import math
import os
from pathlib import Path

from worksworn.adapters.checks.state_files import digest, read_state, write_state
from worksworn.adapters.file_lock import FileLock
from worksworn.adapters.private_files import make_folder
from worksworn.domain.errors import Fault

PORTS_PER_RANGE = 20
# These are below the kernel's ephemeral ports, and avoid the default ports of common databases.
FIRST_PORTS = range(20_000, 25_000, PORTS_PER_RANGE)


def port_variables(folder: Path, owner: Path) -> dict[str, str]:
    """Return the environment variables for the port range of ``owner``, assigning a range on first use.

    The assignments are stored in ``folder``. Faults with ``no_free_ports``.
    """
    make_folder(folder)
    with FileLock(folder / "ports.lock").hold(timeout_s=math.inf):
        ranges = read_state(folder / "ports.json")
        if str(owner) not in ranges:
            ranges = {path: first for path, first in ranges.items() if os.path.exists(path)}
            ranges[str(owner)] = _choose_range(owner, set(ranges.values()))
            write_state(folder / "ports.json", ranges)
    first = ranges[str(owner)]
    return {"PORT": str(first), "WORKSWORN_PORT": str(first), "WORKSWORN_PORT_LAST": str(first + PORTS_PER_RANGE - 1)}


def _choose_range(owner: Path, taken: set[int]) -> int:
    free = [first for first in FIRST_PORTS if first not in taken]
    if not free:
        message = f"Cannot assign ports: all {len(FIRST_PORTS)} port ranges are in use. Clean up some worktrees."
        raise Fault("no_free_ports", message)
    # Choose by hash, because every other home on this machine would also choose the lowest free range.
    return free[int(digest(owner), 16) % len(free)]
