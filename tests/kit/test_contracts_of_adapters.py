"""The real adapters pass their ports' contract tests."""

import os
import sys
from contextlib import closing
from threading import Thread

import pytest

from tests.kit.real_drivers import NotificationServer, ProgramAgentDriver, TerminalUser, acp_agent, command_agent
from worksworn.adapters.callback_relay import CallbackRelay
from worksworn.adapters.checks import ShellChecks
from worksworn.adapters.clock import AsyncioScheduler, SystemClock
from worksworn.adapters.git import Git, GitCheckouts, GitIntegrator, GitRepositories, GitWorktrees
from worksworn.adapters.leases import FileLeases
from worksworn.adapters.log import SqliteLog
from worksworn.adapters.notifications import AppriseNotifier
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sqlite_views import SqliteViews
from worksworn.adapters.transcripts_and_artifacts import HomeFiles
from worksworn.config import Config
from worksworn.interfaces.cli import terminal_relay
from worksworn.interfaces.cli.render.progress import Progress
from worksworn.testing import contracts, fakes
from worksworn.testing.contracts import drivers

CONFIG = Config(sandbox="off")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def store_of(kind):
    return pytest.fixture(lambda self, tmp_path: lambda name: kind(tmp_path / name))


def git_adapter_of(kind):
    return pytest.fixture(lambda self, home: kind(Git(home, CONFIG)))


class TestSqliteLog(contracts.EventLogContract):
    open_store = store_of(SqliteLog)


class TestSqliteViews(contracts.ViewsContract):
    open_store = store_of(SqliteViews)


class TestFileLeases(contracts.LeasesContract):
    open_store = store_of(FileLeases)


class TestHomeFiles(contracts.FilesContract):
    open_store = store_of(HomeFiles)


class TestGitRepositories(contracts.RepositoriesContract):
    repositories = git_adapter_of(GitRepositories)


class TestGitWorktrees(contracts.WorktreesContract):
    worktrees = git_adapter_of(GitWorktrees)


class TestGitIntegrator(contracts.IntegratorContract):
    integrator = git_adapter_of(GitIntegrator)
    worktrees = git_adapter_of(GitWorktrees)


class TestShellChecks(contracts.ChecksContract):
    @pytest.fixture
    def checks(self, home):
        return ShellChecks(home, CONFIG, GitCheckouts(Git(home, CONFIG)), LocalProcesses(home))


class TestLocalProcesses(contracts.ProcessesContract):
    @pytest.fixture
    def processes(self, home):
        return LocalProcesses(home)

    @pytest.fixture
    def host(self, home):
        with closing(drivers.LocalHost(home)) as host:
            yield host


class TestCommandAgent(contracts.AgentsContract):
    @pytest.fixture
    def agent(self, home):
        return ProgramAgentDriver(home, "command", command_agent)


class TestAcpAgent(contracts.AgentsContract):
    @pytest.fixture
    def agent(self, home):
        return ProgramAgentDriver(home, "acp", acp_agent)


class TestCallbackRelay(contracts.RelayContract):
    @pytest.fixture
    def person(self):
        return drivers.FakePerson()

    @pytest.fixture
    def relay(self, person):
        return CallbackRelay(person.deliver)


class TestTerminalRelay(contracts.RelayContract):
    @pytest.fixture
    def person(self, monkeypatch, capsys):
        keyboard, terminal = os.openpty()
        with open(keyboard, "wb"), open(terminal) as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            # pytest captures the output, so only the input is a real terminal.
            monkeypatch.setattr(terminal_relay, "has_terminal", lambda: True)
            yield TerminalUser(keyboard, capsys)

    @pytest.fixture
    def relay(self):
        return terminal_relay.TerminalRelay(Progress(fakes.fake_engine(), None, quiet=True), requests_only=False)


class TestAppriseNotifier(contracts.NotifierContract):
    @pytest.fixture
    def recipient(self):
        with NotificationServer() as service:
            Thread(target=service.serve_forever, args=[0.01]).start()
            yield service
            service.shutdown()

    @pytest.fixture
    def notifier(self, recipient):
        return AppriseNotifier([f"json://127.0.0.1:{recipient.server_port}/hook"])


class TestSystemClock(contracts.ClockContract):
    @pytest.fixture
    def clock(self):
        return SystemClock()


class TestAsyncioScheduler(contracts.SchedulerContract):
    @pytest.fixture
    def scheduler(self):
        return AsyncioScheduler()
