"""No test sees the developer's worksworn home, git settings or virtual environment."""

import os
import signal

import psutil
import pytest

from tests.support import Cli, make_repo

# A shell's background job ignores Ctrl-C, and so would the programs that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _apart(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(("WORKSWORN_", "GIT_")) or name == "VIRTUAL_ENV":
            monkeypatch.delenv(name)
    monkeypatch.setenv("WORKSWORN_HOME", str(tmp_path_factory.getbasetemp() / "unused-home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # A pytest that runs as a check has no use for ours, which take seconds to load.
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
    """Lists the live processes that the test has started. A server that earlier tests left up is not among them."""
    earlier = set(psutil.Process().children())

    def now():
        started = [child for child in psutil.Process().children() if child not in earlier]
        return [process for child in started for process in (child, *child.children(recursive=True))]

    return now
