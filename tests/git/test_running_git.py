import os
import signal

import pytest

from tests.git.support import fault, has_ended, wait_until, write
from worksworn.adapters.git import Git
from worksworn.config import Config
from worksworn.domain.errors import Fault


@pytest.fixture
def fake_git(tmp_path, monkeypatch):
    """Return a function that puts a shell script on PATH in place of git."""

    def install(script, **limits):
        write(tmp_path, {"bin/git": f"#!/bin/sh\ncd '{tmp_path}'\n{script}\n"})
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
        return Git(tmp_path / "home", Config(**limits))

    return install


def test_the_version_is_that_of_the_program(project):
    assert project.git("version") == f"git version {project.runner.version()}"


def test_a_git_that_is_too_old_says_which_is_needed(fake_git):
    with fault("2.9.5", "2.38", code="git_too_old"):
        fake_git("echo git version 2.9.5").version()


def test_a_missing_git_is_a_clear_error(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.home))
    with fault("install git", code="git_missing"):
        project.runner.version()


def test_no_variable_that_git_calls_local_reaches_it(project, fake_git, monkeypatch):
    names = [*project.git("rev-parse", "--local-env-vars").split(), "WORKSWORN_TOKEN"]
    for name in names:
        monkeypatch.setenv(name, "inherited-value")
    assert b"inherited-value" not in fake_git("env").run(project.path, "status").out


def test_a_call_past_its_time_gets_term_and_then_its_whole_group_is_killed(fake_git, tmp_path):
    script = "trap 'touch termed; exit' TERM\nsh -c 'trap \"\" TERM; echo $$ >child; exec sleep 600' &\nwait"
    with fault("`git status`", "timed out after 1 s", "sleep 600"):
        fake_git(script, git_timeout_s=1).run(tmp_path, "status")
    assert (tmp_path / "termed").exists()
    wait_until(lambda: has_ended(int((tmp_path / "child").read_text())))


def test_endless_output_ends_at_the_cap(fake_git, tmp_path):
    endless = fake_git("exec yes", git_output_bytes=2048)
    with fault("more than 2048 bytes", "git_output_bytes"):
        endless.run(tmp_path, "log")
    assert endless.run(tmp_path, "log", truncate=True).out == b"y\n" * 1024


def test_a_long_error_output_keeps_its_end(fake_git, tmp_path):
    with pytest.raises(Fault, match=r"the cause$") as caught:
        fake_git("seq 100000 >&2; echo the cause >&2; exit 3").run(tmp_path, "log")
    assert len(str(caught.value)) < 5000


def test_much_input_and_output_at_once_do_not_block_each_other(fake_git, tmp_path):
    data = os.urandom(3_000_000)
    assert fake_git("exec cat").run(tmp_path, "cat-file", stdin=data).out == data
    with fault("early"):
        fake_git("echo early >&2; exit 1").run(tmp_path, "cat-file", stdin=data)


def test_a_daemon_that_a_hook_leaves_is_not_waited_for(fake_git, tmp_path):
    daemon = int(fake_git("sleep 600 & echo $!", git_timeout_s=600).run(tmp_path, "commit").line)
    assert not has_ended(daemon)
    os.kill(daemon, signal.SIGKILL)


def test_an_argument_that_no_program_can_take_is_a_fault(project):
    with fault("could not start"):
        project.runner.run(project.path, "log", "a\0b")
