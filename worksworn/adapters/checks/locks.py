"""Locks on resources in which commands run: check slots, checkouts and worktrees that are being set up.

Commands keep running if the process that holds the lock crashes. So each holder writes its process tag into the lock
file and clears it on release. A holder that finds a tag there first ends the processes that still have that tag.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event as Stop

from worksworn.adapters.file_lock import FileLock
from worksworn.adapters.private_files import make_folder
from worksworn.adapters.processes import LocalProcesses

POLL_S = 0.02


@contextmanager
def hold_first_free(locks: Iterable[Path], tag: str, processes: LocalProcesses) -> Iterator[Path | None]:
    """Hold the first free lock and yield its path, or yield None if all are taken.

    A lock also counts as taken while a process left by an earlier holder cannot be ended.
    """
    for path in locks:
        make_folder(path.parent)
        with ExitStack() as held:
            try:
                descriptor = held.enter_context(FileLock(path).hold(timeout_s=0))
            except TimeoutError:
                continue
            if (crashed := path.read_text()) and not processes.end(crashed):
                continue
            os.ftruncate(descriptor, 0)
            os.write(descriptor, tag.encode())
            try:
                yield path
            finally:
                if processes.end(tag):
                    os.ftruncate(descriptor, 0)
            return
    yield None


@contextmanager
def wait_for_free(locks: list[Path], tag: str, processes: LocalProcesses, stop: Stop) -> Iterator[Path | None]:
    """Wait for one of the locks, hold it and yield its path. Yield None if ``stop`` is set first."""
    while not stop.is_set():
        with hold_first_free(locks, tag, processes) as lock:
            if lock:
                yield lock
                return
        stop.wait(POLL_S)
    yield None
