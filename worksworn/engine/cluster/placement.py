"""Which worker may do a work item, when several share the log and no disk.

What needs a repository's branches is at its home. What needs a worktree is where its last session
ran, for as long as that worker lives. All else goes to any worker that has a clone.
"""

import logging
import os
from collections.abc import Callable, Iterator
from threading import Event as Stop
from typing import Literal, TypeVar

from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.work_claim import Work, WorkClaimed
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.due_work import task_of
from worksworn.domain.errors import Refused, StorageFault
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies

T = TypeVar("T")

SITES = "site/"
HOMES = "home/"
EXCHANGE_RETRY_S = 1.0

Reach = Literal["here", "any clone"]


def reach(deps: Dependencies, world: World, work: Work) -> Reach | None:
    """None if this worker may not do it; else whether others with a clone may too."""
    site = deps.site
    if site is None:
        return "here"
    repo = repo_of(world, work)
    if repo is None:
        task = task_of(world, work)
        return "here" if task and os.path.isdir(world.task(task).contract.pins.workspace) else None
    role = site.role(repo)
    if role is None:
        return None
    if keeper := _keeper(deps, world, work):
        return "here" if keeper == site.name else None
    if work.kind in ("merge", "repair", "check-tip", "collect", "cleanup", "tidy"):
        return "here" if role == "home" else None
    if repo.id not in site.shared:
        return "here"
    return None if deps.config.worker_sessions == 0 else "any clone"


def signs_of_life(deps: Dependencies, task: str | None) -> Iterator[str]:
    """The leases that tell other workers what this one will do. A runner for one ``task`` promises only that."""
    if site := deps.site:
        yield f"{SITES}{site.name}/{task or ''}"
        yield from (f"{HOMES}{repo}/{site.name}" for repo in site.homes if task is None)


def is_attended(deps: Dependencies, world: World, work: Work) -> bool:
    """Whether the one worker that may do this chore is alive."""
    repo = repo_of(world, work)
    return bool(_keeper(deps, world, work) or (repo and _alive(deps, f"{HOMES}{repo.id}/")))


def is_shared(deps: Dependencies, repo: Repo) -> bool:
    return deps.site is not None and repo.id in deps.site.shared


def is_home(deps: Dependencies, repo: Repo) -> bool:
    return deps.site is None or deps.site.role(repo) == "home"


def require_home(deps: Dependencies, repo: Repo, what: str) -> None:
    if not is_home(deps, repo):
        raise Refused("not_home", f"{what} needs the branches of {repo.path}; do it on that repository's home worker")


def repo_of(world: World, work: Work) -> Repo | None:
    if work.kind == "merge":
        return world.get(Lane, work.subject).repo
    if work.kind == "cleanup":
        return world.worktree(work.subject).spec.repo
    source = world.task(task).source if (task := task_of(world, work)) else None
    return source.repo if source else None


def _keeper(deps: Dependencies, world: World, work: Work) -> str | None:
    """The live worker that has the worktree."""
    if work.kind == "cleanup":
        worktree = world.worktree(work.subject)
    elif work.kind in ("worker", "collect") and (name := world.subtask(work.subject).worktree):
        worktree = world.worktree(name)
    else:
        return None
    keeper = last_used_on(deps, world, worktree) if worktree.usable or work.kind == "cleanup" else None
    if keeper is None or (deps.site and keeper == deps.site.name):
        return keeper
    prefix = f"{SITES}{keeper}/"
    return keeper if _alive(deps, prefix) & {prefix, f"{prefix}{worktree.task}"} else None


def _alive(deps: Dependencies, prefix: str) -> set[str]:
    return {key for key, until in deps.leases.expiries(prefix).items() if until > deps.clock.now()}


def last_used_on(deps: Dependencies, world: World, worktree: Worktree) -> str | None:
    """The worker of its latest session. None if that ran before there were several, under a plain runner's name."""
    if worktree.spec.subtask is None:
        return None
    records = deps.log.stream(f"claim/{Work('worker', worktree.spec.subtask).key}", 0, deps.log.head())
    for claimed in (record.event for record in reversed(records) if isinstance(record.event, WorkClaimed)):
        session = world.find(Session, claimed.ticket.id)
        if session and session.spec.worktree == worktree.id:
            return None if claimed.owner.name == deps.processes.me().name else claimed.owner.name
    return None


def outlasting_the_exchange(deps: Dependencies, stop: Stop, call: Callable[[], T]) -> T:
    """Repeat the call while the exchange is away, for one lease. After that the attempt is lost, and due again."""
    deadline = None
    while True:
        try:
            return call()
        except StorageFault as fault:
            if fault.code != "exchange_failed":
                raise
            if deadline is None:
                logging.getLogger("worksworn").warning("%s\nWork resumes if it is back soon.", fault)
                deadline = deps.clock.now() + deps.config.lease_s
            if deps.clock.now() >= deadline or stop.wait(EXCHANGE_RETRY_S):
                raise
