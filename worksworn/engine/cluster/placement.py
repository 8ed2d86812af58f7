"""Decides which machine may perform a work item.

Work that needs a repository's branches runs on the repository's primary machine. Work that needs a worktree runs where
the worktree's last session ran, for as long as that machine is alive. Other work runs on any machine with a clone.
"""

import os
from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.work_claim import Work, WorkClaimed
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.due_work import task_of
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies

# Prefixes of heartbeat keys. Machines that run different releases read each other's, so the values cannot change.
MACHINES = "site/"
PRIMARIES = "home/"

_NEEDS_BRANCHES = ("merge", "repair", "check-tip", "collect", "cleanup", "tidy")


class Machine(Protocol):
    """This machine, and the clones that it has."""

    @property
    def name(self) -> str: ...

    @property
    def shared(self) -> Sequence[str]:
        """The ids of the repositories that have an exchange."""

    @property
    def primary_repos(self) -> Sequence[str]:
        """The ids of the shared repositories for which this is the primary machine."""

    def role(self, repo: Repo) -> Literal["primary", "secondary"] | None:
        """Return None if this machine has no clone of the repository."""


class Placement:
    def __init__(self, deps: Dependencies, machine: Machine) -> None:
        self._deps = deps
        self._machine = machine

    def where(self, world: World, work: Work) -> Literal["here", "any clone"] | None:
        """Return None if this machine may not perform the work. Otherwise return whether others may too."""
        repo = repo_of(world, work)
        if repo is None:
            task = task_of(world, work)
            return "here" if task and os.path.isdir(world.task(task).contract.pins.workspace) else None
        role = self._machine.role(repo)
        if role is None:
            return None
        if holder := self._worktree_holder(world, work):
            return "here" if holder == self._machine.name else None
        if work.kind in _NEEDS_BRANCHES:
            return "here" if role == "primary" else None
        if repo.id not in self._machine.shared:
            return "here"
        return None if self._deps.config.worker_sessions == 0 else "any clone"

    def heartbeats(self, task: str | None) -> Iterator[str]:
        """A runner for one task does not announce itself as a primary machine, since it merges for no other task."""
        yield f"{MACHINES}{self._machine.name}/{task or ''}"
        yield from (f"{PRIMARIES}{repo}/{self._machine.name}" for repo in self._machine.primary_repos if task is None)

    def has_live_machine(self, world: World, work: Work) -> bool:
        """Return whether the one machine that may perform this chore is alive."""
        repo = repo_of(world, work)
        return bool(self._worktree_holder(world, work) or (repo and self._alive(f"{PRIMARIES}{repo.id}/")))

    def last_used_on(self, world: World, worktree: Worktree) -> str | None:
        """Return the machine of the worktree's latest session, or None if that ran before the log was shared."""
        if worktree.spec.subtask is None:
            return None
        log = self._deps.log
        records = log.stream(f"claim/{Work('worker', worktree.spec.subtask).key}", 0, log.head())
        for claimed in (record.event for record in reversed(records) if isinstance(record.event, WorkClaimed)):
            session = world.find(Session, claimed.ticket.id)
            if session and session.spec.worktree == worktree.id:
                return None if claimed.owner.name == self._deps.processes.me().name else claimed.owner.name
        return None

    def _worktree_holder(self, world: World, work: Work) -> str | None:
        """Return the live machine that has the worktree which this work needs, if any."""
        if work.kind == "cleanup":
            worktree = world.worktree(work.subject)
        elif work.kind in ("worker", "collect") and (name := world.subtask(work.subject).worktree):
            worktree = world.worktree(name)
        else:
            return None
        holder = self.last_used_on(world, worktree) if worktree.usable or work.kind == "cleanup" else None
        if holder in (None, self._machine.name):
            return holder
        prefix = f"{MACHINES}{holder}/"
        return holder if self._alive(prefix) & {prefix, f"{prefix}{worktree.task}"} else None

    def _alive(self, prefix: str) -> set[str]:
        return {key for key, until in self._deps.leases.expiries(prefix).items() if until > self._deps.clock.now()}


def repo_of(world: World, work: Work) -> Repo | None:
    if work.kind == "merge":
        return world.get(Lane, work.subject).repo
    if work.kind == "cleanup":
        return world.worktree(work.subject).spec.repo
    source = world.task(task).source if (task := task_of(world, work)) else None
    return source.repo if source else None
