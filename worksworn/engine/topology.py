"""The engine's one seam for running on several machines.

The rest of the engine asks its ``Topology`` and never tests for a cluster. The classes here answer for a single
machine. ``engine/cluster/`` overrides them, and only the wiring imports that package.
"""

from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Iterator
from threading import Event as Stop
from typing import Any, Protocol, TypeVar

from worksworn.domain.aggregates.work_claim import Owner, Ticket, Work
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.world import World

T = TypeVar("T")


class DueSessions(Protocol):
    """What a ``Handoff`` needs from the dispatcher."""

    def now(self) -> World: ...

    def due_sessions(self) -> Iterator[Work]: ...

    def can_claim(self, work: Work) -> bool: ...


class Handoff:
    """Decides how due sessions reach a runner. By default, each runner claims its own from the log."""

    claims_from_log = True

    def background_jobs(self, run_session: Callable[[Work], Awaitable[None]]) -> Iterable[Coroutine[Any, Any, None]]:
        """Return the coroutines that the runner must keep running while it is open."""
        return ()

    async def refresh(self) -> None:
        """Take note that the set of due sessions may have changed."""


class Topology:
    """Answers where work may run and where its files are. On a single machine, the answer is always "here"."""

    # Work items

    def owner(self, process: Owner) -> Owner:
        """Return the owner under which this process claims work."""
        return process

    def is_local(self, owner: Owner) -> bool:
        """Return whether this machine can end the processes that ``owner`` started."""
        return True

    def may_run(self, world: World, work: Work) -> bool:
        """Return whether this machine may perform the work item."""
        return True

    def runs_elsewhere(self, world: World, work: Work) -> bool:
        """Return whether the other machine that must perform this chore is alive."""
        return False

    def heartbeats(self, task: str | None) -> Iterable[str]:
        """Return the heartbeat keys that tell other machines what a runner for ``task``, or for all tasks, will do."""
        return ()

    def handoff(self, due: DueSessions) -> Handoff:
        """Return how sessions reach a runner that takes every kind of work."""
        return Handoff()

    # Repositories and worktrees

    def is_primary(self, repo: Repo) -> bool:
        """Return whether the repository's branches are on this machine."""
        return True

    def is_secondary(self, repo: Repo) -> bool:
        """Return whether this machine has a clone of the repository, but another machine has its branches."""
        return False

    def is_shared(self, repo: Repo) -> bool:
        """Return whether the repository's commits travel between machines through an exchange."""
        return False

    def require_primary(self, repo: Repo, action: str) -> None:
        if not self.is_primary(repo):
            raise Refused(
                "not_home",
                f"Cannot {action} on this machine: the branches of {repo.path} are on another."
                " Do it on the repository's primary machine.",
            )

    def could_be_elsewhere(self, worktree: Worktree) -> bool:
        """Return whether the worktree may be on another machine's disk, so that its absence here proves nothing."""
        return False

    def was_last_used_elsewhere(self, world: World, worktree: Worktree) -> bool:
        """Return whether the worktree's latest session ran on another machine."""
        return False

    def with_exchange_retries(self, stop: Stop, call: Callable[[], T]) -> T:
        """Make a call that may fetch or push commits, and retry it through a short outage of the exchange."""
        return call()

    # Sessions that another machine takes over

    async def remember_session(self, ticket: Ticket, stop: Stop) -> None:
        """Record that a session runs on this machine, so that ``clear_leftovers`` finds it later."""

    def clear_leftovers(self, now: Callable[[], World], running: Collection[Ticket]) -> None:
        """Remove the processes and checkouts of this machine's sessions that another machine has ended."""
