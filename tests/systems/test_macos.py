"""Simulates macOS's differences on real processes and files. These tests have not been run on a Mac."""

import errno
import fcntl
import os
import sqlite3
import subprocess
from pathlib import Path

import psutil
import pytest

import worksworn as ww
from tests.git.support import Project, fault
from tests.support import eventually, write
from worksworn.adapters.git.locks import wait_for_git
from worksworn.adapters.git.repo_context import locate
from worksworn.adapters.private_files import sync_to_disk
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sqlite_views import FILE_NAME

F_FULLFSYNC = 51

each_failure = pytest.mark.parametrize(
    "failure", [SystemError("returned a result with an exception set"), OSError(0, "Undefined error: 0")], ids=type
)


def raising(failure):
    def call(*_):
        raise failure

    return call


@each_failure
def test_a_process_that_cannot_be_read_keeps_no_other_alive(tmp_path, monkeypatch, failure):
    processes = LocalProcesses(tmp_path / "home")
    with subprocess.Popen(["sleep", "100"], env=processes.environment("x1", {}), start_new_session=True) as marked:
        try:
            eventually(lambda: psutil.Process(marked.pid).environ())
            environ = psutil.Process.environ
            monkeypatch.setattr(psutil, "LINUX", False)
            monkeypatch.setattr(
                psutil.Process, "environ", lambda it: environ(it) if it.pid == marked.pid else raising(failure)()
            )

            assert processes.end("x1")
            assert marked.poll() is not None
        finally:
            marked.kill()


@each_failure
def test_nor_does_it_stop_the_wait_for_git(tmp_path, project, monkeypatch, failure):
    git, name = Project(project, tmp_path / "home", git_timeout_s=2).runner, psutil.Process.name
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=project, stdin=subprocess.PIPE) as busy:
        # psutil reads the command line of a process with a long name.
        monkeypatch.setattr(psutil.Process, "name", lambda it: name(it) if it.pid == busy.pid else raising(failure)())
        with fault(f"process {busy.pid}"):
            wait_for_git(git, project)


@each_failure
def test_nor_does_it_hide_that_git_timed_out(tmp_path, project, monkeypatch, failure):
    adapters = Project(project, tmp_path / "home")
    adapters.hook("pre-commit", "sleep 100")
    write(adapters.open(), {"new": ""})
    monkeypatch.setattr(psutil.Process, "cmdline", raising(failure))
    with fault("git commit", "2 s"):
        adapters.limited(git_merge_timeout_s=2).collect()


def test_every_connection_to_every_database_asks_for_a_full_sync(tmp_path, monkeypatch):
    seen, connect = [], sqlite3.connect

    def watched(name, factory, **options):
        class Watched(factory):
            def close(self):
                seen.append((Path(name).name.partition("?")[0], *self.execute("PRAGMA fullfsync").fetchone()))
                super().close()

        return connect(name, factory=Watched, **options)

    monkeypatch.setattr(sqlite3, "connect", watched)
    with ww.open_engine(tmp_path / "home") as engine:
        engine.send(ww.CreateTask("Count", workspace=str(tmp_path), git=False))
        engine.board()

    assert set(seen) == {
        (name, 1) for name in ("log.new", "log.sqlite", FILE_NAME.replace(".sqlite", ".new"), FILE_NAME)
    }


@pytest.fixture
def syncs(monkeypatch):
    """Simulate F_FULLFSYNC, and record each sync with the name of its file."""
    made, control = [], fcntl.fcntl

    def note(kind, descriptor):
        made.append((kind, Path(os.readlink(f"/proc/self/fd/{descriptor}")).name))

    def controlled(descriptor, command, *rest):
        return note("full", descriptor) if command == F_FULLFSYNC else control(descriptor, command, *rest)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", controlled)
    monkeypatch.setattr(os, "fsync", lambda descriptor: note("plain", descriptor))
    return made


def test_our_own_syncs_are_full_ones(tmp_path, project, syncs):
    ww.open_engine(tmp_path / "home").close()
    adapters = Project(project, tmp_path / "home")
    adapters.merge(adapters.side({"a": ""}), adapters.side({"b": ""}))

    assert {("full", "log.new"), ("full", "home"), ("full", "files")} <= set(syncs)
    assert {kind for kind, _ in syncs} == {"full"}


@pytest.mark.parametrize("lacking", ["the system", "the file system"])
def test_without_a_full_sync_a_plain_one_is_made(tmp_path, monkeypatch, syncs, lacking):
    if lacking == "the system":
        monkeypatch.delattr(fcntl, "F_FULLFSYNC")
    else:
        monkeypatch.setattr(fcntl, "fcntl", raising(OSError(errno.ENOTSUP, "Operation not supported")))
    sync_to_disk(tmp_path)
    assert syncs == [("plain", tmp_path.name)]


def test_git_is_told_to_sync_past_the_drives_cache(tmp_path, project):
    adapters = Project(project, tmp_path / "home")
    adapters.git("config", "core.fsyncMethod", "writeout-only")
    assert locate(adapters.runner, adapters.repo).run("config", "core.fsyncMethod").line == "fsync"
