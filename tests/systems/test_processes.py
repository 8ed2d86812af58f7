"""``LocalProcesses`` terminates everything that a tag started, and nothing else."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import attrs
import psutil
import pytest

from worksworn.adapters import processes as module
from worksworn.adapters.processes import LocalProcesses

# Each script prints its pid once it is ready, so that a test never signals it too early.
SLEEPER = "sh -c 'echo $$; exec sleep 100'"
IGNORES_TERM = "sh -c 'trap \"\" TERM; echo $$; exec sleep 100'"


@pytest.fixture
def processes(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "TERM_GRACE_S", 0.2)
    return LocalProcesses(tmp_path / "home")


@pytest.fixture
def start(processes):
    """Return a function that runs a script under a tag, and returns the shell and the process whose pid it printed."""
    started = []

    def start(script, tag="x1", under=processes):
        environment = under.environment(tag, {})
        shell = subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE, env=environment, start_new_session=True)
        under.record(tag, shell.pid)
        started.append((shell, psutil.Process(int(shell.stdout.readline()))))
        return started[-1]

    yield start
    for shell, child in started:
        with suppress(psutil.NoSuchProcess):
            child.kill()
        with shell:
            shell.kill()


def runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(f"{IGNORES_TERM} & wait", id="ignores SIGTERM"),
        pytest.param(f"setsid {SLEEPER} & wait", id="calls setsid"),
        pytest.param(f"setsid env -i {IGNORES_TERM} & wait", id="calls setsid, drops the mark and ignores SIGTERM"),
    ],
)
def test_no_child_survives(processes, start, script):
    shell, child = start(script)
    assert processes.end("x1")
    assert not runs(child)
    assert shell.poll() is not None


@pytest.mark.parametrize("script", [f"setsid {IGNORES_TERM} &", f"env -i {IGNORES_TERM} &"])
def test_no_orphan_survives(processes, start, script):
    shell, child = start(script)
    shell.wait()
    assert processes.end("x1")
    assert not runs(child)


def test_a_daemon_that_is_still_forking_is_found(processes):
    for number in range(30):
        tag = f"x{number}"
        with subprocess.Popen(
            ["sh", "-c", "setsid -f sh -c 'sleep 5; echo survived' &"],
            stdout=subprocess.PIPE,
            env=processes.environment(tag, {}),
            start_new_session=True,
        ) as shell:
            processes.record(tag, shell.pid)
            shell.wait()
            assert processes.end(tag)
            assert shell.stdout.read() == b""


def test_a_paused_child_gets_to_clean_up(processes, start, monkeypatch):
    monkeypatch.setattr(module, "TERM_GRACE_S", 30)
    shell, child = start("trap 'exit 7' TERM; echo $$; kill -STOP $$; sleep 100")
    while child.status() != psutil.STATUS_STOPPED:
        time.sleep(0.01)
    assert processes.end("x1")
    assert shell.wait() == 7


def test_another_process_ends_what_a_dead_owner_started(processes, tmp_path):
    (tmp_path / "alias").symlink_to(tmp_path)
    owner = """
import os, pathlib, subprocess, sys, time
from worksworn.adapters.processes import LocalProcesses
processes = LocalProcesses(pathlib.Path(sys.argv[1]))
shell = subprocess.Popen(["sh", "-c", sys.argv[2]], env=processes.environment("x1", {}), start_new_session=True)
processes.record("x1", shell.pid)
os.write(1, b"%d\\n" % shell.pid)
time.sleep(100)
"""
    script = f"(setsid {IGNORES_TERM} &); (env -i {SLEEPER} &); exec env -i sleep 100"
    command = [sys.executable, "-c", owner, tmp_path / "alias/home", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as engine:
        children = [psutil.Process(int(engine.stdout.readline())) for _ in range(3)]
        engine.kill()
    assert all(map(runs, children))
    assert processes.end("x1")
    assert not any(map(runs, children))
    assert list((tmp_path / "home/processes").iterdir()) == []


def test_other_tags_and_other_homes_are_left_alone(processes, start, tmp_path):
    others = [start(SLEEPER, "x11")[1], start(SLEEPER, "x1", LocalProcesses(tmp_path / "home2"))[1]]
    start(SLEEPER)
    assert processes.end("x1")
    assert all(map(runs, others))


def test_a_stale_record_whose_pid_is_now_another_process_ends_nothing(processes, start, tmp_path):
    shell, child = start(f"{SLEEPER} & wait", "other")
    (tmp_path / "home/processes/x1").write_text(f"{shell.pid} 0.5\n\0\0\0\n{shell.pid}")
    assert processes.end("x1")
    assert shell.poll() is None
    assert runs(child)


def test_a_stale_record_whose_pid_is_now_the_session_of_a_daemon_ends_nothing(processes, start, tmp_path):
    shell, daemon = start(f"{SLEEPER} &", "other")
    shell.wait()
    (tmp_path / "home/processes/x1").write_text(f"{shell.pid} 0.5\n")
    assert processes.end("x1")
    assert runs(daemon)


def test_ending_a_tag_that_started_nothing_succeeds(processes):
    assert processes.end("x1")


def test_an_owner_learns_that_another_process_ended_its_child(processes, start, tmp_path):
    start(SLEEPER)
    assert not processes.was_told_to_end("x1")
    LocalProcesses(tmp_path / "home").end("x1")
    assert processes.was_told_to_end("x1")


def test_only_an_owner_that_certainly_ended_is_gone(processes, start):
    me = processes.me()
    assert not processes.is_gone(me)
    assert processes.is_gone(attrs.evolve(me, started=me.started - 1))
    assert not processes.is_gone(attrs.evolve(me, started=me.started - 1, host="elsewhere"))

    shell, child = start(f"exec {SLEEPER}")
    owner = attrs.evolve(me, pid=shell.pid, started=child.create_time() - psutil.boot_time())
    assert not processes.is_gone(owner)
    shell.send_signal(signal.SIGKILL)
    os.waitid(os.P_PID, shell.pid, os.WEXITED | os.WNOWAIT)
    assert processes.is_gone(owner)
    shell.wait()
    assert processes.is_gone(owner)


def test_a_child_inherits_neither_our_secrets_nor_a_git_location(processes, monkeypatch):
    for name in ("WORKSWORN_DATABASE_URL", "WORKSWORN_TOKEN", "GIT_DIR", "LANG"):
        monkeypatch.setenv(name, "inherited")
    environment = processes.environment("x1", {"WORKSWORN_PORT": "1", "WORKSWORN_SESSION": "forged"})
    assert [name for name, value in environment.items() if value == "inherited"] == ["LANG"]
    assert (environment["WORKSWORN_PORT"], environment["WORKSWORN_SESSION"]) == ("1", "x1")
