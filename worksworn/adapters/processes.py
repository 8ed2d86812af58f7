"""Tracks child processes and terminates them, even from another process after a crash.

The processes of one attempt share a tag. They are found in three ways: by the pids recorded for the tag, as descendants
of those or members of their POSIX sessions, and by marker environment variables, which survive ``setsid`` and
orphaning. A pid is always matched together with its start time, so a reused pid is never signalled.
"""

import os
import re
import socket
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from worksworn.adapters.private_files import as_storage_fault, make_folder, private_opener
from worksworn.domain.aggregates.work_claim import Owner

TERM_GRACE_S = 3
KILL_WAIT_S = 5
UNREADABLE = (psutil.Error, OSError, SystemError)
"""The errors that psutil raises if it cannot read a process's ``environ``, ``cmdline`` or long ``name``.

On macOS, psutil 7.2.2 can raise ``SystemError`` for these, and earlier releases raise ``OSError``.
"""

_READ_BYTES = 256 * 1024
_ENDING = b"ending\n"

PATH_PREFIX = "WORKSWORN_PATH_PREFIX"
"""Among a child's extra variables, this names a folder to put before whichever PATH the child ends up with."""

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
    """The ``Processes`` port for this machine. It keeps one file of pids per tag in the home's ``processes`` folder."""

    def __init__(self, home: Path, database_url: str | None = None) -> None:
        # Resolve the path, so that the marker is identical however another process spells the home.
        self._home = home.resolve()
        self._database_url = database_url
        self._records = self._home / "processes"
        self._started_here: set[tuple[str, int]] = set()

    def me(self) -> Owner:
        """Return the identity of the current process."""
        return Owner("runner", _host(), os.getpid(), _start_time(psutil.Process()))

    def is_gone(self, owner: Owner) -> bool:
        """Return True only if the owner ran on this machine and has certainly exited."""
        if owner.host != _host() or owner.pid is None or owner.started is None:
            return False
        return not _alive(owner.pid, owner.started)

    def environment(self, tag: str, extra: Mapping[str, str], without: Container[str] = ()) -> dict[str, str]:
        """Return a child's environment: ours less worksworn's secrets and ``without``, plus ``extra`` and a marker."""
        inherited = {k: v for k, v in os.environ.items() if k not in without and not self._is_withheld(k, v)}
        variables = {**inherited, **extra, **self._marker(tag)}
        if prefix := variables.pop(PATH_PREFIX, None):
            variables["PATH"] = f"{prefix}{os.pathsep}{variables.get('PATH', os.defpath)}"
        return variables

    def record(self, tag: str, pid: int) -> None:
        """Record a child that was just started in its own POSIX session (``start_new_session``)."""
        self._started_here.add((tag, pid))
        with as_storage_fault(f"record the process {pid}"):
            make_folder(self._records)
            with open(self._records / tag, "a", opener=private_opener) as file:
                file.write(f"{pid} {_start_time_of_pid(pid) or 0:.2f}\n")

    def running(self, tag: str) -> list[int]:
        """Return the pids of the tag's processes, oldest first."""
        return [process.pid for process in sorted(self._members(tag, self._sessions(tag), set()), key=_start_order)]

    def was_told_to_end(self, tag: str) -> bool:
        """Return whether any process has called ``end`` since the last ``record``.

        It is true before any signal is sent.
        """
        record = self._read_record(tag)
        return not record or record.endswith(_ENDING)

    def end(self, tag: str) -> bool:
        """Terminate the tag's processes with SIGTERM, then SIGKILL after a grace period.

        Return True if none is left.
        """
        began = time.monotonic()
        sessions = self._sessions(tag)
        found: set[psutil.Process] = set()
        # Rescan on every pass, to catch children that a terminating process has started.
        while remaining := self._members(tag, sessions, found):
            if not found:
                self._record_ending(tag)
            waited = time.monotonic() - began
            if waited > TERM_GRACE_S + KILL_WAIT_S:
                return False
            # Signal parents first. Otherwise a shell would run its next command when its child dies.
            for process in sorted(remaining, key=_start_order):
                with suppress(psutil.Error):
                    if waited > TERM_GRACE_S:
                        process.kill()
                    elif process not in found:
                        process.terminate()
                        process.resume()
            found |= remaining
            time.sleep(0.02)
        self._started_here -= {(tag, pid) for pid in sessions}
        with as_storage_fault(f"delete the process record of {tag}"):
            (self._records / tag).unlink(missing_ok=True)
        return True

    def _is_withheld(self, name: str, value: str) -> bool:
        # A child that can connect to the log could write an approval into it, and libpq reads credentials from the PG*
        # variables.
        grants_log_access = name.startswith("PG") or bool(self._database_url and self._database_url in value)
        return grants_log_access or name.startswith("WORKSWORN_") or name in _GIT_LOCATION

    def _marker(self, tag: str) -> dict[str, str]:
        return {"WORKSWORN_HOME": str(self._home), "WORKSWORN_SESSION": tag}

    def _read_record(self, tag: str) -> bytes:
        with as_storage_fault(f"read the process record of {tag}"), suppress(FileNotFoundError, NotADirectoryError):
            return (self._records / tag).read_bytes()
        return b""

    def _record_ending(self, tag: str) -> None:
        # Ignore write errors: a full disk must not prevent termination.
        with suppress(OSError), open(self._records / tag, "ab", opener=private_opener) as file:
            file.write(_ENDING)

    def _sessions(self, tag: str) -> set[int]:
        """Return the recorded POSIX session ids that certainly still belong to the tag.

        A session whose leader has exited counts only if this process started it, because ``end`` then follows
        immediately. In an older record, the same id may have been reused by an unrelated daemon.
        """
        recorded = re.findall(rb"^(\d{1,9}) (\d+\.\d+)$", self._read_record(tag), re.MULTILINE)
        return {
            int(pid)
            for pid, started in recorded
            if _is_same(int(pid), float(started))
            or ((tag, int(pid)) in self._started_here and not psutil.pid_exists(int(pid)))
        }

    def _members(self, tag: str, sessions: set[int], known: set[psutil.Process]) -> set[psutil.Process]:
        """Return the tag's running processes: known ones, session members, marked ones, and their descendants."""
        marker = {os.fsencode(f"{name}={value}") for name, value in self._marker(tag).items()}
        members = {process for process in known if _is_running(process)}
        for pid in _pids():
            with suppress(*UNREADABLE):
                ours = pid != os.getpid() and (os.getsid(pid) in sessions or marker.issubset(_environment(pid)))
                # Check that it runs before the pids are listed again. If it forks and exits after this, it is still a
                # member, which forces another scan.
                if ours and _is_running(process := psutil.Process(pid)):
                    members.add(process)
        return members | _descendants(members)


def _pids() -> Iterator[int]:
    """Yield every pid, then any that appeared meanwhile, because a daemon's parent may fork and exit during a scan."""
    seen: set[int] = set()
    for _ in range(50):
        if not (new := set(psutil.pids()) - seen):
            return
        yield from new
        seen |= new


def _environment(pid: int) -> list[bytes]:
    if not psutil.LINUX:
        return [os.fsencode(f"{name}={value}") for name, value in psutil.Process(pid).environ().items()]
    # Retry, because the environment reads as empty during an exec, and a new daemon is often at exactly that point.
    for _ in range(200):
        if block := _read_proc_file(pid, "environ"):
            return block.split(b"\0")
        fields = _read_proc_file(pid, "stat").rpartition(b")")[2].split()
        memory, code = fields[20], fields[23]  # vsize and startcode in proc_pid_stat(5)
        if memory == b"0" or (code != b"0" and not _read_proc_file(pid, "environ") and _read_proc_file(pid, "cmdline")):
            break
        time.sleep(0.001)
    return []


def _read_proc_file(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        # Use a single read where possible: an exec between two reads would truncate the result.
        block = file.read(_READ_BYTES)
        return block + file.readall() if len(block) == _READ_BYTES else block


def _descendants(members: set[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for process in sorted(members, key=_start_order):
        if process not in found:
            with suppress(psutil.Error):
                found.update(process.children(recursive=True))
    return {process for process in found if process.pid != os.getpid() and _is_running(process)}


def _start_order(process: psutil.Process) -> tuple[float, int]:
    with suppress(psutil.Error):
        return process.create_time(), process.pid
    return 0, process.pid


def _host() -> str:
    # Include the pid namespace: containers can share a host name and a home while having separate pids.
    with suppress(OSError):
        return f"{socket.gethostname()}/{os.stat('/proc/self/ns/pid').st_ino}"
    return socket.gethostname()


def _start_time(process: psutil.Process) -> float:
    # Measure from boot, so that a change of the system clock does not make a live process look like a different one.
    return round(process.create_time() - psutil.boot_time(), 2)


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _start_time_of_pid(pid: int) -> float | None:
    with suppress(psutil.NoSuchProcess):
        return _start_time(psutil.Process(pid))
    return None


def _is_same(pid: int, started: float) -> bool:
    now = _start_time_of_pid(pid)
    return now is not None and abs(now - started) < 0.015


def _alive(pid: int, started: float) -> bool:
    with suppress(psutil.NoSuchProcess):
        return _is_same(pid, started) and _is_running(psutil.Process(pid))
    return False
