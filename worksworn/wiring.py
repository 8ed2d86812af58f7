"""Builds an engine: chooses the default adapter for each port that the caller did not supply."""

import os
import secrets
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import cast

from attrs import evolve

from worksworn import ports, validation
from worksworn.adapters.agents import ProgramAgents
from worksworn.adapters.checks import ShellChecks, ShellHooks, ShellTryCheckouts
from worksworn.adapters.clock import AsyncioScheduler, SystemClock
from worksworn.adapters.confinement.inspection import LocalConfinement
from worksworn.adapters.disk_space import is_full
from worksworn.adapters.exchange_ports import (
    SharedHooks,
    SharedIsolation,
    shared_checks,
    shared_integrator,
    shared_repositories,
    shared_worktrees,
)
from worksworn.adapters.file_lock import FileLock
from worksworn.adapters.git import Git, GitCheckouts, GitIntegrator, GitIsolation, GitRepositories, GitWorktrees
from worksworn.adapters.git.exchange import Exchange
from worksworn.adapters.leases import FileLeases
from worksworn.adapters.log import select_backend
from worksworn.adapters.notifications import AppriseNotifier
from worksworn.adapters.private_files import make_folder
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox
from worksworn.adapters.sqlite_views import SqliteViews
from worksworn.adapters.transcripts_and_artifacts import HomeFiles
from worksworn.config import Config, source_of, with_chosen_agent
from worksworn.config_file import ConfigFile
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.ids import derive_id
from worksworn.engine.api import Engine
from worksworn.engine.cluster.executor_bridge import Executor
from worksworn.engine.cluster.topology import Cluster
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import warn_of_changes


def open_engine(
    home: str | Path,
    config: Config | ConfigFile | None = None,
    *,
    agents: ports.Agents | None = None,
    checks: ports.Checks | None = None,
    repositories: ports.Repositories | None = None,
    worktrees: ports.Worktrees | None = None,
    integrator: ports.Integrator | None = None,
    notifier: ports.Notifier | None = None,
    code_hosts: ports.CodeHosts | None = None,
    log: ports.EventLog | None = None,
    views: ports.Views | None = None,
    leases: ports.Leases | None = None,
    files: ports.Files | None = None,
    processes: ports.Processes | None = None,
    clock: ports.Clock | None = None,
    scheduler: ports.Scheduler | None = None,
    new_id: Callable[[], str] = lambda: secrets.token_hex(10),
) -> Engine:
    """Open an engine that keeps its state in the folder ``home``, which is created if it is missing.

    ``config`` is the whole configuration: no file or environment variable is read for it. Use ``load_config`` to read a
    ``config.toml`` once, or a ``ConfigFile`` to follow its changes. Each keyword argument replaces the default adapter
    of one port in ``worksworn.ports``, and ``new_id`` replaces the source of random ids. If the path of ``home`` has a
    space, checkouts go in a folder of their own under ``~/.worksworn-checkouts``.

    Refuses with ``invalid_config`` or ``extra_missing``, and raises ``StorageFault`` if the log cannot be opened.
    """
    home = Path(os.path.expanduser(home)).resolve()
    source = config if isinstance(config, ConfigFile) else source_of(with_chosen_agent(_validated(config)))
    # What is built from ``config`` below uses only keys that a ``ConfigFile`` does not change.
    config = source()
    git, local = Git(home, source), LocalProcesses(home, config.database_url)
    sandbox = Sandbox(home, source)
    shell_checks = ShellChecks(home, source, GitCheckouts(git), local)
    hooks = ShellHooks(git, sandbox, shell_checks, runs_setup=checks is None, knows_worktrees=worktrees is None)
    try_checkouts = partial(ShellTryCheckouts, git, shell_checks, checks, warn_of_changes)
    with ExitStack() as undo:
        if config.database_url is not None and not (log and leases and files):
            stores = _postgres_adapters(home, config.database_url, undo)
            log, leases, files = log or stores[0], leases or stores[1], files or stores[2]
        log = log or select_backend.local_log(home)
        undo.callback(log.close)
        deps = Dependencies(
            config=source,
            clock=clock or SystemClock(),
            scheduler=scheduler or AsyncioScheduler(),
            new_id=new_id,
            log=log,
            views=views or SqliteViews(home),
            scratch_views=lambda: SqliteViews(None),
            leases=leases or FileLeases(home),
            files=files or HomeFiles(home),
            processes=processes or local,
            repositories=repositories or GitRepositories(git),
            worktrees=worktrees or GitWorktrees(git),
            integrator=integrator or GitIntegrator(git),
            checks=checks or shell_checks,
            agents=agents or ProgramAgents(home, source, local, sandbox),
            # Nothing says that a host's own adapter confines its agents.
            isolation=GitIsolation(git, confined=lambda: agents is None and sandbox.confines()),
            hooks=None if repositories else hooks,
            confinement=LocalConfinement(git, local, sandbox),
            tries=None if repositories else try_checkouts(),
            notifier=notifier or (AppriseNotifier(config.notify) if config.notify else None),
            code_hosts=code_hosts or cast(ports.CodeHosts, _DefaultCodeHosts(git)),
            lock=partial(_hold_lock, home),
            disk_is_full=lambda: is_full(home, git.checkout_root),
        )
        if config.database_url or config.clones or config.temporal_address:
            exchange = Exchange(git, derive_id("n", socket.gethostname(), home), config.clones)
            deps = evolve(deps, code_hosts=code_hosts or cast(ports.CodeHosts, _DefaultCodeHosts(git, exchange)))
            deps = _in_cluster(evolve(deps, tries=deps.tries and try_checkouts(exchange.local_clone)), exchange)
        undo.pop_all()
    return Engine(deps)


def _validated(config: Config | None) -> Config:
    return validation.parse(Config, config, "invalid_config", "the configuration") if config else Config()


class _DefaultCodeHosts:
    """Stands for ``HttpCodeHosts``, and loads it on first use, because most commands never ask a code host."""

    def __init__(self, git: Git, exchange: Exchange | None = None) -> None:
        self._git = git
        self._exchange = exchange

    @cached_property
    def _adapter(self) -> ports.CodeHosts:
        from worksworn.adapters.code_hosts.http_hosts import HttpCodeHosts

        return HttpCodeHosts(self._git, self._exchange)

    def __getattr__(self, name: str) -> object:
        return getattr(super() if name.startswith("_") else self._adapter, name)


def _hold_lock(home: Path, name: str, timeout_s: float) -> AbstractContextManager[object]:
    make_folder(home / "locks")
    return FileLock(home / "locks" / name, poll_s=0.02).hold(timeout_s)


def _in_cluster(deps: Dependencies, exchange: Exchange) -> Dependencies:
    """Make this engine one machine of a cluster. A machine is identified by its host name and its home."""
    if exchange.shared:
        deps = evolve(
            deps,
            repositories=shared_repositories(deps.repositories, exchange),
            worktrees=shared_worktrees(deps.worktrees, exchange),
            integrator=shared_integrator(deps.integrator, exchange),
            checks=shared_checks(deps.checks, exchange),
            isolation=deps.isolation and SharedIsolation(deps.isolation, exchange),
            hooks=deps.hooks and SharedHooks(deps.hooks, exchange),
        )
    return Cluster(deps, exchange, _temporal(deps.config) if deps.config.temporal_address else None).deps


def _temporal(config: Config) -> Executor:
    try:
        from worksworn.adapters.temporal import TemporalExecutor
    except ImportError as error:
        raise Refused(
            "extra_missing",
            "Cannot use temporal_address without the temporal extra. "
            "Run `pip install 'worksworn[temporal]'` in worksworn's environment.",
        ) from error
    return TemporalExecutor(config.temporal_address or "", config.temporal_namespace, config.lease_s)


def _postgres_adapters(home: Path, url: str, undo: ExitStack) -> tuple[ports.EventLog, ports.Leases, ports.Files]:
    database = select_backend.database_at(url)
    undo.callback(database.close)
    # Imported late, since it needs the postgres extra.
    from worksworn.adapters.postgres import PostgresFiles, PostgresLeases

    return select_backend.shared_log(home, database), PostgresLeases(database), PostgresFiles(database, home)
