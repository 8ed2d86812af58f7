"""Stores each heartbeat as an empty file whose modification time is the heartbeat's expiry.

No lock is used, so a process that freezes during a renewal cannot block the heartbeats of other processes.
"""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkstemp
from urllib.parse import quote, unquote

from worksworn.adapters.sqlite_connections import failure, make_home

KEEP_EXPIRED_S = 24 * 60 * 60

_SUFFIX = ".lease"


class FileLeases:
    """Implements ``Leases`` with files in ``home/leases``. Faults with ``storage_failed``."""

    def __init__(self, home: Path) -> None:
        self._folder = home.absolute() / "leases"

    def renew(self, keys: Sequence[str], until: float) -> None:
        with self._translate_os_errors():
            for key in keys:
                try:
                    os.utime(self._path(key), (until, until))
                except FileNotFoundError:
                    self._create(key, until)

    def expiries(self, prefix: str = "") -> Mapping[str, float]:
        found = {}
        with self._translate_os_errors(), suppress(FileNotFoundError):
            for name in os.listdir(self._folder):
                key = unquote(name.removesuffix(_SUFFIX))
                if name.endswith(_SUFFIX) and key.startswith(prefix) and (until := self._expiry(name)) is not None:
                    found[key] = until
        return found

    def drop(self, key: str) -> None:
        with self._translate_os_errors():
            self._path(key).unlink(missing_ok=True)

    def close(self) -> None:
        """Do nothing, because no file is kept open."""

    def _create(self, key: str, until: float) -> None:
        make_home(self._folder.parent)
        self._folder.mkdir(0o700, exist_ok=True)
        # Set the time under a temporary name, because a new file would briefly look like an expired heartbeat.
        descriptor, draft = mkstemp(dir=self._folder)
        os.close(descriptor)
        os.utime(draft, (until, until))
        os.replace(draft, self._path(key))

    def _expiry(self, name: str) -> float | None:
        """Return the heartbeat's expiry, or None if it is gone. Delete it if it expired ``KEEP_EXPIRED_S`` ago."""
        with suppress(FileNotFoundError):
            status = (self._folder / name).stat()
            # ctime is the system time of the last renewal. It keeps a live heartbeat whose expiry comes from another
            # clock.
            if max(status.st_mtime, status.st_ctime) > time.time() - KEEP_EXPIRED_S:
                return status.st_mtime
            (self._folder / name).unlink()
        return None

    def _path(self, key: str) -> Path:
        return self._folder / (quote(key, safe="") + _SUFFIX)

    @contextmanager
    def _translate_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise failure(self._folder, error) from error
