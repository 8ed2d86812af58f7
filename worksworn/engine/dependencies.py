"""The configuration and the adapters that one engine is built from."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from attrs import evolve, field, frozen

from worksworn import ports
from worksworn.config import Config, ConfigSource, source_of
from worksworn.domain.errors import Refused
from worksworn.engine.topology import Topology
from worksworn.ports.confinement import Confinement
from worksworn.ports.hooks import CommitHooks
from worksworn.ports.isolation import Isolation
from worksworn.ports.tries import TryCheckouts


@frozen(kw_only=True)
class Dependencies:
    """Two engines share nothing, unless they are given the same adapter."""

    config_source: ConfigSource = field(alias="config", converter=source_of)
    clock: ports.Clock
    scheduler: ports.Scheduler
    new_id: Callable[[], str]
    log: ports.EventLog
    views: ports.Views
    scratch_views: Callable[[], ports.Views]
    leases: ports.Leases
    files: ports.Files
    processes: ports.Processes
    repositories: ports.Repositories
    worktrees: ports.Worktrees
    integrator: ports.Integrator
    checks: ports.Checks
    agents: ports.Agents
    notifier: ports.Notifier | None
    topology: Topology = Topology()
    isolation: Isolation | None = None
    hooks: CommitHooks | None = None
    confinement: Confinement | None = None
    tries: TryCheckouts | None = None
    code_hosts: ports.CodeHosts | None = None
    lock: Callable[[str, float], AbstractContextManager[object]] = lambda name, timeout_s: nullcontext()
    """Holds a name against every thread and process that uses this home. Raises ``TimeoutError``."""
    disk_is_full: Callable[[], bool] = lambda: False

    @property
    def config(self) -> Config:
        return self.config_source()

    def hosts(self) -> ports.CodeHosts:
        if self.code_hosts is None:
            raise Refused("unknown_host", "This engine has no adapter for code hosts. Open it with `code_hosts`.")
        return self.code_hosts

    def with_allowed_root(self, root: str) -> "Dependencies":
        return evolve(self, config=lambda: evolve(self.config, allowed_roots=(root, *self.config.allowed_roots)))
