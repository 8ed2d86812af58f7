"""A scratch PostgreSQL server on loopback. Run this file to install PostgreSQL if it is missing."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg

TIMEOUT_S = 60
# The server refuses to run as root.
AS_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def programs() -> Path | None:
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    places = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), *on_path]
    return places[0].parent if places else None


class Server:
    """A context manager that starts a server, and stops and deletes it on exit."""

    def __init__(self):
        self._programs = programs()
        assert self._programs, "PostgreSQL is missing; run `python tests/postgres/server.py`"
        self.password = secrets.token_hex(12)
        self.process = None
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def __enter__(self):
        # The server may run as another user, who could not enter pytest's temporary folders.
        self._folder = Path(tempfile.mkdtemp(prefix="worksworn-postgres-"))
        try:
            (self._folder / "password").write_text(self.password)
            if AS_USER:
                for path in self._folder, self._folder / "password":
                    os.chown(path, AS_USER["user"], AS_USER["group"])
            options = ["--username=worksworn", "--pwfile=password", "--auth=md5", "--no-locale", "--encoding=UTF8"]
            assert self._launch("initdb", *options, "--no-sync").wait(TIMEOUT_S) == 0, self._output()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self._folder)

    def url(self, database="postgres"):
        return f"postgresql://worksworn:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Create an empty database and return its URL."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        """Start the server, always on the same port, and wait until it accepts connections."""
        if self.process:
            return
        # With fsync off, data survives a crash of the server. Only a crash of the machine would lose it.
        settings = ["--listen_addresses=127.0.0.1", f"--port={self.port}", "--unix_socket_directories=", "--fsync=off"]
        self.process = self._launch("postgres", *settings)
        deadline = time.monotonic() + TIMEOUT_S
        while psycopg.pq.PGconn.ping(self.url().encode()) != psycopg.pq.Ping.OK:
            assert self.process.poll() is None, self._output()
            assert time.monotonic() < deadline, self._output()
            time.sleep(0.02)

    def stop(self, *, crash=False):
        """Stop the server. With ``crash``, the next start has to recover from the write-ahead log."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.process.wait(TIMEOUT_S)
            self.process = None

    def restart(self, *, crash=False):
        self.stop(crash=crash)
        self.start()

    def _launch(self, program, *arguments):
        with open(self._folder / "output", "ab") as output:
            command = [self._programs / program, "-D", "data", *arguments]
            return subprocess.Popen(
                command, cwd=self._folder, env={}, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **AS_USER
            )

    def _output(self):
        return (self._folder / "output").read_text()


def install() -> Path:
    if not programs() and shutil.which("apt-get") and os.geteuid() == 0:
        quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], env=quiet)
        subprocess.run(["apt-get", "install", "-qq", "--no-install-recommends", "postgresql"], env=quiet)
    return programs() or sys.exit("PostgreSQL is missing; install it, as with `sudo apt-get install postgresql`")


if __name__ == "__main__":
    print(f"PostgreSQL: {install()}")
