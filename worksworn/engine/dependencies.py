"""All that one engine is made of. Two engines share nothing unless they are given the same part."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Literal, Protocol

from attrs import evolve, frozen

from worksworn import ports
from worksworn.config import Config
from worksworn.domain.value_objects.git_facts import Repo


class Site(Protocol):
    """This worker, among several that share the log and no disk."""

    @property
    def name(self) -> str: ...

    @property
    def shared(self) -> Sequence[str]:
        """The ids of the repositories whose commits can travel."""

    @property
    def homes(self) -> Sequence[str]:
        """Those of them whose home this is."""

    def role(self, repo: Repo) -> Literal["home", "helper"] | None:
        """None if it has no clone of it."""


Room = Callable[[], int]
"""How many more items of a queue fit now."""


class Executor(Protocol):
    """Hands items to workers, at least once or not at all: what is lost is submitted again."""

    async def submit(self, queue: str, key: str, item: str) -> None: ...

    async def serve(self, queues: Mapping[str, Room], perform: Callable[[str], Awaitable[None]]) -> None: ...


@frozen(kw_only=True)
class Dependencies:
    config: Config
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
    site: Site | None = None
    executor: Executor | None = None

    def allowing(self, root: str) -> "Dependencies":
        return evolve(self, config=evolve(self.config, allowed_roots=(root, *self.config.allowed_roots)))
