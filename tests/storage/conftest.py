"""Fixtures for the stores.

Each call of ``open_log`` opens another handle on the same log. The contract tests of the ports are in tests/kit.
"""

import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from worksworn.adapters.log import SqliteLog


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def opener(tmp_path):
    with ExitStack() as stack:
        yield lambda adapter: lambda place="home": stack.enter_context(closing(adapter(tmp_path / place)))


@pytest.fixture
def open_log(opener):
    return opener(SqliteLog)


@pytest.fixture
def start():
    """Return a function that runs one of ``subprocess_scripts`` in several processes, which all begin together."""
    children = []

    def start(program, *arguments, copies=1, env=None):
        command = [sys.executable, "-m", "tests.storage.subprocess_scripts", program.__name__, *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started = [subprocess.Popen(command, cwd=Path(__file__).parents[2], env=env, **pipes) for _ in range(copies)]
        children.extend(started)
        for child in started:
            assert child.stdout.readline() == "ready\n"
        for child in started:
            child.stdin.close()
        return started

    yield start
    for child in children:
        child.kill()
        child.wait()
        child.stdout.close()
