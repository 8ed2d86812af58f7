"""The ``Topology`` of one machine among several that share a log and no disk."""

import logging
from collections.abc import Callable, Collection, Iterable
from functools import partial
from threading import Event as Stop
from typing import TypeVar

from attrs import evolve

from worksworn.domain.aggregates.work_claim import Owner, Ticket, Work
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.errors import StorageFault
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.world import World
from worksworn.engine.cluster.executor_bridge import Executor, ExecutorBridge
from worksworn.engine.cluster.leftovers import Leftovers
from worksworn.engine.cluster.placement import Machine, Placement
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.sessions.log_outages import retry_while_log_is_down
from worksworn.engine.topology import DueSessions, Handoff, Topology

T = TypeVar("T")

EXCHANGE_RETRY_S = 1.0


class Cluster(Topology):
    """Build the engine from ``deps``, which is the given dependencies with this topology in them."""

    def __init__(self, deps: Dependencies, machine: Machine, executor: Executor | None) -> None:
        self.deps = evolve(deps, topology=self)
        self._machine = machine
        self._executor = executor
        self._placement = Placement(self.deps, machine)
        self._leftovers = Leftovers(self.deps, machine.name)

    def owner(self, process: Owner) -> Owner:
        return evolve(process, name=self._machine.name)

    def is_local(self, owner: Owner) -> bool:
        return owner.name == self._machine.name

    def may_run(self, world: World, work: Work) -> bool:
        return self._placement.where(world, work) is not None

    def runs_elsewhere(self, world: World, work: Work) -> bool:
        return self._placement.has_live_machine(world, work)

    def heartbeats(self, task: str | None) -> Iterable[str]:
        return self._placement.heartbeats(task)

    def handoff(self, due: DueSessions) -> Handoff:
        if self._executor is None:
            return Handoff()
        return ExecutorBridge(self.deps, self._executor, self._machine, self._placement, due)

    def is_primary(self, repo: Repo) -> bool:
        return self._machine.role(repo) == "primary"

    def is_secondary(self, repo: Repo) -> bool:
        return self._machine.role(repo) == "secondary"

    def is_shared(self, repo: Repo) -> bool:
        return repo.id in self._machine.shared

    def could_be_elsewhere(self, worktree: Worktree) -> bool:
        return worktree.spec.task is not None or not self.is_primary(worktree.spec.repo)

    def was_last_used_elsewhere(self, world: World, worktree: Worktree) -> bool:
        return self._placement.last_used_on(world, worktree) not in (None, self._machine.name)

    def with_exchange_retries(self, stop: Stop, call: Callable[[], T]) -> T:
        """Retry for ``lease_s``. After that the attempt counts as lost, and the work is due again."""
        clock, deadline = self.deps.clock, None
        while True:
            try:
                return call()
            except StorageFault as fault:
                if fault.code != "exchange_failed":
                    raise
                if deadline is None:
                    logging.getLogger("worksworn").warning("%s\nWork resumes if it is back soon.", fault)
                    deadline = clock.now() + self.deps.config.lease_s
                if clock.now() >= deadline or stop.wait(EXCHANGE_RETRY_S):
                    raise

    async def remember_session(self, ticket: Ticket, stop: Stop) -> None:
        await retry_while_log_is_down(self.deps, stop, partial(self._leftovers.remember, ticket))

    def clear_leftovers(self, now: Callable[[], World], running: Collection[Ticket]) -> None:
        self._leftovers.clear(now(), running)
