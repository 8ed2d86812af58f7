"""Runs a test in a network namespace that has only loopback, with an emptied environment and a fresh ``HOME``."""

import fcntl
import functools
import os
import runpy
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.real_agents.install import CHOICE, chosen

ROOT = Path(__file__).resolve().parents[2]
_INSIDE = "TEST_IS_ISOLATED"
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def isolated(test):
    """Mark the test ``full``, and rerun it with its fixtures in a separate pytest process inside the namespace."""

    @pytest.mark.full
    @functools.wraps(test)
    def run_in_namespace(*args, **kwargs):
        if is_inside():
            return test(*args, **kwargs)
        return _run_inside(os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)"))

    return run_in_namespace


def is_inside():
    return _INSIDE in os.environ


def require_isolation():
    assert is_inside(), "an agent program may run only in a test marked @isolated"
    assert [name for name, interface in psutil.net_if_stats().items() if interface.isup] == ["lo"]


def _run_inside(test_id):
    # The inner test times out before the outer one, so that it can still terminate what it started.
    inner = run_module("pytest", "-q", "-m", "full", "-p", "no:cacheprovider", "--timeout=280", test_id)
    if inner.returncode or "1 passed" not in inner.stdout:
        pytest.fail(f"in `unshare -rn`:\n{inner.stdout}{inner.stderr}", pytrace=False)


def run_module(module, *arguments):
    """Run a Python module inside the namespace, and return the finished process."""
    unshare = shutil.which("unshare")
    assert unshare, "these tests need `unshare`, from util-linux"
    # Not in /tmp, because Codex refuses to put the executables of its own sandbox there.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        home, temporary, programs = (Path(scratch, name) for name in ("home", "tmp", "bin"))
        for folder in (home, temporary, programs):
            folder.mkdir()
        # Link each program, because the folder that contains node often contains this machine's agent programs too.
        for name in ("git", "node", "bwrap"):
            if found := shutil.which(name):
                (programs / name).symlink_to(found)
        path = f"{programs}{os.pathsep}{os.defpath}"
        variables = {"HOME": str(home), "TMPDIR": str(temporary), "PATH": path, "LANG": "C.UTF-8"}
        return subprocess.run(
            [unshare, "-rn", sys.executable, "-m", __name__, module, *arguments],
            cwd=ROOT,
            env={_INSIDE: "1", CHOICE: " ".join(chosen()), **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )


if __name__ == "__main__":
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
