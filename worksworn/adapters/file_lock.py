"""An exclusive lock between threads and processes, built on flock(2).

The ``filelock`` package is not used: it would slow down the start of every command and every write to the log.
Different releases may share a home, so the paths of the lock files and the use of flock must not change.
"""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class FileLock:
    """A lock on the file ``path``, which the kernel releases if the holder dies. The lock is not reentrant.

    The file is created with mode 0600, in a folder that must exist, and is never truncated or deleted here.
    A waiter retries every ``poll_s`` seconds, because flock has no timeout.
    """

    def __init__(self, path: Path, poll_s: float = 0.001) -> None:
        self._path = path
        self._poll_s = poll_s
        # flock alone also excludes threads. This lets the threads that share this object wait without polling.
        self._threads = threading.Lock()

    @contextmanager
    def hold(self, timeout_s: float) -> Iterator[int]:
        """Hold the lock for the ``with`` block, and yield the lock file's descriptor.

        Raises ``TimeoutError`` if the lock is still taken after ``timeout_s``. Pass 0 to try once, or ``math.inf`` to
        wait without a limit.
        """
        deadline = time.monotonic() + timeout_s
        if not self._threads.acquire(timeout=min(timeout_s, threading.TIMEOUT_MAX)):
            raise TimeoutError
        try:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                self._acquire(descriptor, deadline)
                yield descriptor
            finally:
                # Closing would not release the lock while a child that another thread forked shares the descriptor.
                fcntl.flock(descriptor, fcntl.LOCK_UN)
                os.close(descriptor)
        finally:
            self._threads.release()

    def _acquire(self, descriptor: int, deadline: float) -> None:
        while True:
            try:
                return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise TimeoutError from None
                time.sleep(self._poll_s)
