"""A runner outlives a disk that is full for a while, loses nothing, and counts no attempt."""

import asyncio
import errno
import json
import resource
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace
from urllib.request import Request, urlopen

import pytest

import worksworn as ww
from tests.engine.agents import Agents, hand_in, step
from tests.sandbox.install import put_on_path
from tests.support import ROOT, eventually, write
from worksworn.adapters import disk_space

NO_SPACE = "[Errno 28] No space left on device"
UNLIMITED = resource.RLIM_INFINITY


@pytest.mark.full
@pytest.mark.parametrize(
    ("command", "moment"),
    [*(("serve --port 0", moment) for moment in ("talking", "writing", "commit", "check")), ("work", "talking")],
)
def test_a_task_lands_although_a_real_disk_fills_up(tmp_path, monkeypatch, command, moment):
    put_on_path(monkeypatch)
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(32 << 20), "--tmpfs", tmp_path]
    scenario = [sys.executable, "-m", "tests.promises.full_disk_scenario", tmp_path, command, moment]

    done = subprocess.run([*small_disk, *scenario], cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("command", [("serve", "--port", "0", "--json"), ("work", "--until-idle")], ids=lambda c: c[0])
def test_a_runner_that_can_write_to_no_file_carries_on_afterwards(cli, tmp_path, command):
    wait = f"touch {tmp_path}/began; until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    cli.script({"plan": {"A": []}, "A": f"echo 1 > a.txt; {wait}; echo Said meanwhile; touch {tmp_path}/said"})
    task, output = cli("add", "Task", "--yes")["id"], tmp_path / "output"
    with output.open("w") as file, cli.engine() as engine:
        runner = cli.start(*command, stdout=file, stderr=file)
        eventually((tmp_path / "began").exists)
        stream = event_stream(json.loads(output.read_text())) if command[0] == "serve" else None

        resource.prlimit(runner.pid, resource.RLIMIT_FSIZE, (0, UNLIMITED))
        (tmp_path / "go").touch()
        cli("add", "Another process still has room", "--yes", "--no-git", "--read-only")
        eventually((tmp_path / "said").exists)
        time.sleep(1.5)
        assert runner.poll() is None
        resource.prlimit(runner.pid, resource.RLIMIT_FSIZE, (UNLIMITED, UNLIMITED))

        eventually(lambda: engine.task(task).status == "review")
        view = engine.task(task)
        (worker,) = [session for session in view.sessions if session.role == "worker"]
        assert (view.subtasks[0].attempt, engine.transcript(worker.id)[0].count("Said meanwhile")) == (1, 1)
    if stream:
        with stream:
            assert any(b"session.closed" in line and worker.id.encode() in line for line in stream)


def event_stream(server):
    request = Request(f"{server['url']}/api/events", headers={"Authorization": f"Bearer {server['token']}"})
    return urlopen(request, timeout=60)


class Failing:
    """An adapter whose ``method`` raises ``error`` for the next ``times`` calls."""

    def __init__(self, adapter, method, error):
        self.times = 0
        self._adapter, self._method, self._error = adapter, method, error

    def __getattr__(self, name):
        if name == self._method and self.times > 0:
            self.times -= 1
            raise self._error
        return getattr(self._adapter, name)


@pytest.mark.parametrize(
    ("port", "method", "error"),
    [
        ("log", "append", ww.StorageFault("storage_failed", "database or disk is full")),
        ("views", "advance", ww.StorageFault("storage_failed", "in this adapter's own words")),
        ("leases", "renew", ww.StorageFault("storage_failed", "[Errno 122] Disk quota exceeded")),
        ("files", "append_transcript", ww.StorageFault("storage_failed", NO_SPACE)),
        ("checks", "run", ww.StorageFault("storage_failed", NO_SPACE)),
        ("worktrees", "collect", ww.Fault("git_operation_failed", NO_SPACE)),
        ("worktrees", "collect", ww.Refused("hook_failed", NO_SPACE)),
        ("worktrees", "status", ww.Fault("git_operation_failed", NO_SPACE)),
        ("integrator", "merge", ww.Fault("git_operation_failed", NO_SPACE)),
        ("integrator", "advance", ww.Fault("git_operation_failed", NO_SPACE)),
    ],
)
def test_an_embedded_runner_waits_for_each_adapter(tmp_path, project, port, method, error):
    async def work(session):
        write(session.directory, {"a.txt": "work"})
        failing.times = 2 if port in ("log", "views", "leases") else 1
        await session.output("One. ")
        await asyncio.to_thread(eventually, lambda: port != "leases" or not failing.times)
        await hand_in(session)

    home, config = tmp_path / "home", ww.Config(sandbox="off", max_attempts=1, max_lost_claims=1, lease_s=1.5)
    with ww.open_engine(home, config) as plain:
        failing = Failing(getattr(plain._deps, port), method, error)
        engine = ww.open_engine(home, config, agents=Agents({"a": work}), **{port: failing})
        checks = (ww.Check("check", "true"),)
        task = engine.send(
            ww.CreateTask("T", workspace=str(project), subtasks=(step("a"),), checks=checks, confirm=True)
        ).id

        async def run():
            async with engine.runner() as runner:
                await runner.until_idle()

        asyncio.run(run())

        view = engine.task(task)
        assert (view.status, view.flags, view.subtasks[0].attempt, failing.times) == ("review", (), 1, 0)
        assert engine.transcript(view.sessions[0].id)[0] == "One. "
        engine.close()


@pytest.mark.parametrize(("used", "can_write", "full"), [(95, True, False), (95, False, True), (100, True, True)])
def test_a_disk_is_not_full_for_a_user_who_may_write_to_its_reserve(tmp_path, monkeypatch, used, can_write, full):
    def refuse(**_):
        raise OSError(errno.ENOSPC, disk_space.NO_SPACE)

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=100 << 20, used=used << 20, free=0))
    if not can_write:
        monkeypatch.setattr(disk_space, "TemporaryFile", refuse)

    assert (disk_space.is_full(tmp_path), list(tmp_path.iterdir())) == (full, [])
