"""The base classes of the contract tests, with waits that time out and fixtures for stores and git repositories."""

import asyncio
import time
from contextlib import ExitStack, contextmanager

import pytest

from worksworn.adapters.git import Git, GitWorktrees
from worksworn.config import Config
from worksworn.domain.errors import Refused
from worksworn.testing.contracts.drivers import RealGit
from worksworn.testing.fakes import FakeGit

FIRST_FILES = {".gitignore": "*.log\n", "a.txt": "one\n", "b.txt": "two\n"}
NO_COMMIT = "5" * 40


@contextmanager
def refusing(code, kind=Refused):
    """Assert that the block raises an error of type ``kind`` with this code."""
    with pytest.raises(kind) as caught:
        yield caught
    assert caught.value.code == code


class Contract:
    """The base class of every contract test suite."""

    patience_s = 60
    """The timeout of each wait, in seconds. A correct adapter never reaches it."""

    def wait_until(self, condition):
        """Block until ``condition()`` is true. Fail the test after ``patience_s``."""
        deadline = time.monotonic() + self.patience_s
        while not condition():
            assert time.monotonic() < deadline, f"The condition was still false after {self.patience_s} s."
            time.sleep(0.005)

    async def until(self, condition):
        """Wait until ``condition()`` is true, without blocking the event loop. Fail the test after ``patience_s``."""
        deadline = time.monotonic() + self.patience_s
        while not condition():
            assert time.monotonic() < deadline, f"The condition was still false after {self.patience_s} s."
            await asyncio.sleep(0.005)

    async def result_of(self, task):
        """Wait for an asyncio task and return its result. Fail the test after ``patience_s``."""
        await self.until(task.done)
        return task.result()


class StoreContract(Contract):
    """The base class of the suites for storage ports.

    The subclass supplies the fixture ``open_store``, which is a function. Each ``open_store(name)`` call opens another
    handle on the store with that name. Every store must be empty when a test begins.
    """

    @pytest.fixture
    def handle(self, open_store):
        """A function that opens a handle on a store. Each handle is closed when the test ends."""
        with ExitStack() as opened:

            def handle(name="main"):
                store = open_store(name)
                if hasattr(store, "close"):
                    opened.callback(store.close)
                return store

            yield handle


class GitContract(Contract):
    """The base class of the suites that need a git repository.

    The fixture ``git`` is a ``drivers.GitDriver``. It uses real git unless the subclass overrides it.
    """

    @pytest.fixture
    def git(self, tmp_path):
        return RealGit(tmp_path / "driver")

    @pytest.fixture
    def real_git(self, git):
        if not isinstance(git, RealGit):
            pytest.skip("this test needs real git")
        return git

    @pytest.fixture
    def repo(self, git, tmp_path):
        (tmp_path / "project").mkdir()
        return git.init(tmp_path / "project", FIRST_FILES)

    @pytest.fixture
    def base(self, git, repo):
        """The repository's first commit."""
        return git.history(repo, "main")[0][0]

    @pytest.fixture
    def worktrees(self, git, tmp_path):
        return git if isinstance(git, FakeGit) else GitWorktrees(Git(tmp_path / "driver", Config()))
