"""Cleans up after this machine's sessions that another machine took over, since no other can reach this disk."""

from collections.abc import Collection
from contextlib import suppress

from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.work_claim import Ticket
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.resuming import worktree_to_reopen
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import drop_checkout

REMEMBER_S = 365 * 86_400


class Leftovers:
    def __init__(self, deps: Dependencies, machine_name: str) -> None:
        self._deps = deps
        self._prefix = f"ran/{machine_name}/"
        self._last_tried: dict[tuple[str, bool], float] = {}

    def remember(self, ticket: Ticket) -> None:
        self._deps.leases.renew([self._prefix + ticket.id], self._deps.clock.now() + REMEMBER_S)

    def clear(self, world: World, running: Collection[Ticket]) -> None:
        now = self._deps.clock.now()
        # Ending a session's processes scans every process of the machine, so it is repeated only once per `lease_s`.
        self._last_tried = {key: at for key, at in self._last_tried.items() if now - at < self._deps.config.lease_s}
        for key in sorted(self._deps.leases.expiries(self._prefix)):
            session = world.find(Session, key.removeprefix(self._prefix))
            if not (session and session.ending) or session.spec.ticket in running:
                continue
            is_unused = _is_unused(world, session)
            if (key, is_unused) in self._last_tried:
                continue
            self._deps.processes.end(session.id)
            self._last_tried[key, is_unused] = now
            if is_unused:
                with suppress(Fault, Refused):
                    drop_checkout(self._deps, world, session)
                    self._deps.leases.drop(session.id)
                    self._deps.leases.drop(key)


def _is_unused(world: World, session: Session) -> bool:
    """A later session may use a worktree until its removal is in the log, and again if the next round reopens it."""
    if session.spec.worktree is None:
        return True
    worktree = world.worktree(session.spec.worktree)
    subtask = world.subtask(worktree.spec.subtask) if worktree.spec.subtask else None
    return worktree.removed and not (
        subtask and subtask.status == "pending" and worktree_to_reopen(world, subtask) == worktree
    )
