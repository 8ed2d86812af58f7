"""Locks over all processes on a home. The kernel frees those of a process that dies."""

import fcntl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event as Stop
from typing import BinaryIO

from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.transcripts_and_artifacts import make_folder, private

POLL_S = 0.02


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """For work of a moment, since the wait cannot be stopped."""
    with _open(path) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def first_free(locks: Iterable[Path], tag: str, processes: LocalProcesses) -> Iterator[Path | None]:
    """Hold the first lock that is free, if any is.

    The commands of a holder that crashed outlive it. So each holder writes its tag in the lock,
    and the next one ends what is left under a tag that was not wiped.
    """
    for path in locks:
        with _open(path) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            if (crashed := path.read_text()) and not processes.end(crashed):
                continue
            file.truncate(0)
            file.write(tag.encode())
            try:
                yield path
            finally:
                if processes.end(tag):
                    file.truncate(0)
            return
    yield None


@contextmanager
def next_free(locks: list[Path], tag: str, processes: LocalProcesses, stop: Stop) -> Iterator[Path | None]:
    """Wait for one of the locks. Gives None only when told to stop."""
    while not stop.is_set():
        with first_free(locks, tag, processes) as lock:
            if lock:
                yield lock
                return
        stop.wait(POLL_S)
    yield None


def _open(path: Path) -> BinaryIO:
    make_folder(path.parent)
    return open(path, "ab", buffering=0, opener=private)
