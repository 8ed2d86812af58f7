"""The command line that starts a command under bubblewrap, in its own namespaces and without privileges."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache

PROBE_TIMEOUT_S = 30

_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_ISOLATION = ("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session")


def bubblewrap_command(program: str, options: Sequence[str], command: Sequence[str]) -> tuple[str, ...]:
    """Return the full bubblewrap command line."""
    start = (program, *_SYSTEM, *_ISOLATION, *_drop_root_options(), *options, "--")
    # `env` would treat a path that contains "=" as a variable assignment.
    if not _env_sets_signals() or "=" in program + command[0]:
        return (*start, "/bin/sh", "-c", 'exec "$@"', "sh", *command)
    # Bubblewrap ignores SIGTERM. If it exited, every process inside would be killed with no time to clean up.
    return ("/usr/bin/env", "--ignore-signal=TERM", *start, "/usr/bin/env", "--default-signal=TERM", *command)


def _drop_root_options() -> Iterator[str]:
    """Yield the arguments that remove root's privileges, if worksworn runs as root."""
    # Also change the uid, because tar and npm misbehave as a root user without capabilities.
    if os.geteuid() == 0:
        yield from ("--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL")
    # Even with another uid, the process owns the kernel's settings, and some of those name a program to run.
    if os.access("/proc/sys/kernel/core_pattern", os.W_OK):
        yield from ("--ro-bind", "/proc/sys", "/proc/sys")


@cache
def _env_sets_signals() -> bool:
    """Return whether `env` supports --ignore-signal and --default-signal, as GNU coreutils does since 8.31."""
    return error_from(("/usr/bin/env", "--ignore-signal=INT", "--default-signal=TERM", "/bin/sh", "-c", ":")) is None


def error_from(command: Sequence[str]) -> str | None:
    """Run the command, and return its error message, or None if it succeeds."""
    try:
        done = subprocess.run(command, cwd="/", input=b"", capture_output=True, timeout=PROBE_TIMEOUT_S)
    except OSError as error:
        return str(error)
    except subprocess.TimeoutExpired:
        return f"no answer in {PROBE_TIMEOUT_S} s"
    stderr = done.stderr.decode(errors="replace").strip()[-500:]
    return (stderr or f"exit status {done.returncode}") if done.returncode else None
