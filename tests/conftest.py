"""Shared fixtures. They isolate every test from the developer's worksworn home, git settings and virtualenv."""

import os
import signal

import psutil
import pytest

from tests.support import Cli, make_repo

# A shell's background job ignores SIGINT, and the programs that tests start and interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# nohup does the same to SIGHUP. A handler that does nothing keeps pytest immune, and is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(autouse=True)
def _isolated_environment(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(("WORKSWORN_", "GIT_")) or name == "VIRTUAL_ENV":
            monkeypatch.delenv(name)
    monkeypatch.setenv("WORKSWORN_HOME", str(tmp_path_factory.getbasetemp() / "unused-home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # A pytest that runs as a task's check does not need our plugins, which take seconds to load.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture
def project(tmp_path):
    return make_repo(tmp_path / "project", {"README.md": "A project.\n"})


@pytest.fixture
def cli(tmp_path, project):
    driver = Cli(tmp_path / "home", project)
    yield driver
    driver.end_what_it_started()


@pytest.fixture
def its_processes():
    """Return a function that lists the live processes this test has started, but not those of earlier tests."""
    earlier = set(psutil.Process().children())

    def list_processes():
        started = [child for child in psutil.Process().children() if child not in earlier]
        return [process for child in started for process in (child, *child.children(recursive=True))]

    return list_processes
