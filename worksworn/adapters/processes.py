"""Owns child processes to the end, also from another process after a crash.

Three things find what an attempt started: the pids recorded for it, their descendants and
session mates, and a mark in the environment that survives ``setsid`` and orphaning. A pid counts
only with its start time, so one that was reused is left alone.
"""

import os
import re
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from worksworn.adapters.transcripts_and_artifacts import make_folder, private, storing
from worksworn.domain.aggregates.work_claim import Owner

TERM_GRACE_S = 3
KILL_WAIT_S = 5
UNREADABLE = (psutil.Error, OSError, SystemError)
"""What psutil raises for a process whose ``environ``, ``cmdline`` or long ``name`` cannot be read.

On macOS, 7.2.2 can raise ``SystemError`` there, and earlier releases an ``OSError``.
"""

_READ_BYTES = 256 * 1024
_ENDING = b"ending\n"

# These would point a child's git at whatever repository the engine was started from.
_GIT_LOCATION = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
}


class LocalProcesses:
    def __init__(self, home: Path, database_url: str | None = None) -> None:
        # Resolved, because the mark must read the same however another process names the home.
        self._home = home.resolve()
        self._database_url = database_url
        self._records = self._home / "processes"
        self._started_here: set[tuple[str, int]] = set()

    def me(self) -> Owner:
        return Owner("runner", _host(), os.getpid(), _started(psutil.Process()))

    def is_gone(self, owner: Owner) -> bool:
        if owner.host != _host() or owner.pid is None or owner.started is None:
            return False
        return not _alive(owner.pid, owner.started)

    def environment(self, tag: str, extra: Mapping[str, str]) -> dict[str, str]:
        """The variables for a child: ours, less the person's worksworn secrets, plus the mark."""
        inherited = {k: v for k, v in os.environ.items() if not self._is_withheld(k, v)}
        return {**inherited, **extra, **self._mark(tag)}

    def record(self, tag: str, pid: int) -> None:
        """Note a child that was just started in a session of its own (``start_new_session``)."""
        self._started_here.add((tag, pid))
        with storing(f"record the process {pid}"):
            make_folder(self._records)
            with open(self._records / tag, "a", opener=private) as file:
                file.write(f"{pid} {_started_at(pid) or 0:.2f}\n")

    def was_told_to_end(self, tag: str) -> bool:
        """Whether any process called ``end`` since the last ``record``. True before a signal is sent."""
        record = self._record(tag)
        return not record or record.endswith(_ENDING)

    def end(self, tag: str) -> bool:
        began = time.monotonic()
        sessions = self._sessions(tag)
        found: set[psutil.Process] = set()
        # Scanning again each time catches what a dying process started.
        while left := self._members(tag, sessions, found):
            if not found:
                self._note_ending(tag)
            waited = time.monotonic() - began
            if waited > TERM_GRACE_S + KILL_WAIT_S:
                return False
            # Parents first, or a shell would go on to its next command when its child dies.
            for process in sorted(left, key=_age):
                with suppress(psutil.Error):
                    if waited > TERM_GRACE_S:
                        process.kill()
                    elif process not in found:
                        process.terminate()
                        process.resume()
            found |= left
            time.sleep(0.02)
        self._started_here -= {(tag, pid) for pid in sessions}
        with storing(f"drop the record of {tag}"):
            (self._records / tag).unlink(missing_ok=True)
        return True

    def _is_withheld(self, name: str, value: str) -> bool:
        # Whoever can reach the log can write an approval into it, and libpq takes its way in from PG variables.
        leads_to_the_log = name.startswith("PG") or bool(self._database_url and self._database_url in value)
        return leads_to_the_log or name.startswith("WORKSWORN_") or name in _GIT_LOCATION

    def _mark(self, tag: str) -> dict[str, str]:
        return {"WORKSWORN_HOME": str(self._home), "WORKSWORN_SESSION": tag}

    def _record(self, tag: str) -> bytes:
        with storing(f"read the record of {tag}"), suppress(FileNotFoundError, NotADirectoryError):
            return (self._records / tag).read_bytes()
        return b""

    def _note_ending(self, tag: str) -> None:
        # A full disk must not keep processes alive.
        with suppress(OSError), open(self._records / tag, "ab", opener=private) as file:
            file.write(_ENDING)

    def _sessions(self, tag: str) -> set[int]:
        """The recorded sessions that are certainly still the tag's.

        One whose leader is gone counts only if it was started here, where ``end`` follows at once.
        In an old record the same number may name the session of somebody else's daemon.
        """
        recorded = re.findall(rb"^(\d{1,9}) (\d+\.\d+)$", self._record(tag), re.MULTILINE)
        return {
            int(pid)
            for pid, started in recorded
            if _is_same(int(pid), float(started))
            or ((tag, int(pid)) in self._started_here and not psutil.pid_exists(int(pid)))
        }

    def _members(self, tag: str, sessions: set[int], known: set[psutil.Process]) -> set[psutil.Process]:
        mark = {os.fsencode(f"{name}={value}") for name, value in self._mark(tag).items()}
        members = {process for process in known if _runs(process)}
        for pid in _pids():
            with suppress(*UNREADABLE):
                ours = pid != os.getpid() and (os.getsid(pid) in sessions or mark.issubset(_environment(pid)))
                # Asked before the pids are listed again: one that exits later must bring another scan.
                if ours and _runs(process := psutil.Process(pid)):
                    members.add(process)
        return members | _descendants(members)


def _pids() -> Iterator[int]:
    """Every pid, then those that appeared meanwhile: a daemon's parent forks and exits during a scan."""
    seen: set[int] = set()
    for _ in range(50):
        if not (new := set(psutil.pids()) - seen):
            return
        yield from new
        seen |= new


def _environment(pid: int) -> list[bytes]:
    if not psutil.LINUX:
        return [os.fsencode(f"{name}={value}") for name, value in psutil.Process(pid).environ().items()]
    # In the middle of an exec the environment reads as empty, and a new daemon is often just there.
    for _ in range(200):
        if block := _proc(pid, "environ"):
            return block.split(b"\0")
        fields = _proc(pid, "stat").rpartition(b")")[2].split()
        memory, code = fields[20], fields[23]  # vsize and startcode in proc_pid_stat(5)
        if memory == b"0" or (code != b"0" and not _proc(pid, "environ") and _proc(pid, "cmdline")):
            break
        time.sleep(0.001)
    return []


def _proc(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        # In one read if at all possible, since an exec between two would cut it short.
        block = file.read(_READ_BYTES)
        return block + file.readall() if len(block) == _READ_BYTES else block


def _descendants(members: set[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for process in sorted(members, key=_age):
        if process not in found:
            with suppress(psutil.Error):
                found.update(process.children(recursive=True))
    return {process for process in found if process.pid != os.getpid() and _runs(process)}


def _age(process: psutil.Process) -> tuple[float, int]:
    with suppress(psutil.Error):
        return process.create_time(), process.pid
    return 0, process.pid


def _host() -> str:
    # Containers can share a host name and a home while their pids mean different things.
    with suppress(OSError):
        return f"{socket.gethostname()}/{os.stat('/proc/self/ns/pid').st_ino}"
    return socket.gethostname()


def _started(process: psutil.Process) -> float:
    # Counted from boot, so that setting the clock does not make a live process look like another.
    return round(process.create_time() - psutil.boot_time(), 2)


def _runs(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _started_at(pid: int) -> float | None:
    with suppress(psutil.NoSuchProcess):
        return _started(psutil.Process(pid))
    return None


def _is_same(pid: int, started: float) -> bool:
    now = _started_at(pid)
    return now is not None and abs(now - started) < 0.015


def _alive(pid: int, started: float) -> bool:
    with suppress(psutil.NoSuchProcess):
        return _is_same(pid, started) and _runs(psutil.Process(pid))
    return False
