"""A scratch Temporal on loopback. Run this file to install one from conda-forge, unless there is one."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "temporal"
PATIENCE_S = 90


def program():
    return shutil.which("temporal", path=f"{CACHE / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}")


class Server:
    def __init__(self, folder):
        assert program(), "Temporal is missing; run `python tests/cluster/temporal.py`"
        self._folder = folder
        self._process = None
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self._port = probe.getsockname()[1]
        self.address = f"127.0.0.1:{self._port}"
        folder.mkdir()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Start the server on the same port as before, and wait until it has its namespace."""
        options = ["--headless", "--ip", "127.0.0.1", "--port", str(self._port), "--db-filename", "temporal.db"]
        offline = ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        self._process = self._run("server", "start-dev", *options, *offline)
        deadline = time.monotonic() + PATIENCE_S
        while self._run(
            "operator", "namespace", "describe", "--namespace", "default", "--address", self.address
        ).wait():
            assert self._process.poll() is None, (self._folder / "output").read_text()
            assert time.monotonic() < deadline, (self._folder / "output").read_text()
            time.sleep(0.2)
        return self

    def stop(self, *, wipe=False):
        if self._process:
            self._process.kill()
            self._process.wait()
        for file in self._folder.glob("temporal.db*") if wipe else ():
            file.unlink()

    @contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def _run(self, *arguments):
        with open(self._folder / "output", "ab") as output:
            return subprocess.Popen(
                [program(), *arguments, "--disable-config-file", "--disable-config-env"],
                cwd=self._folder,
                env={"VERSION_CHECK_DISABLED": "1", "HOME": str(self._folder), "USER": "test"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )


if __name__ == "__main__":
    if not program() and shutil.which("micromamba"):
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", CACHE, "--channel", "conda-forge"]
        subprocess.run([*create, "temporalio-cli=1.7.0"])
    print(f"Temporal: {program()}" if program() else sys.exit("install micromamba, or put Temporal's CLI on PATH"))
