"""Lists due work and claims it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from attrs import frozen

from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.work_claim import CHORES, ROLES, Claim, Owner, Ticket, Work, WorkKind
from worksworn.domain.config import hold_reason
from worksworn.domain.due_work import is_due, task_of
from worksworn.domain.errors import Refused
from worksworn.domain.events import SYSTEM
from worksworn.domain.review_limit import is_new
from worksworn.domain.work_reports import AwaitAgent, ClaimWork
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.work.crash_recovery import end_abandoned
from worksworn.engine.work.machine_watch import MachineWatch
from worksworn.engine.write.ledger import Ledger
from worksworn.projections import due_work_view
from worksworn.projections.rows import Query

PAGE = 100


@frozen
class Scope:
    """The work that a runner may take: these kinds, for one task or for all."""

    task: str | None = None
    kinds: tuple[WorkKind, ...] = (*ROLES, *CHORES)

    @property
    def runners(self) -> str:
        """The prefix of the heartbeat keys of the runners that take this task's work, or all work."""
        return f"runner-of/{self.task}/" if self.task else "runner/"


class Dispatcher:
    def __init__(self, deps: Dependencies, ledger: Ledger, index: ViewIndex) -> None:
        self._deps = deps
        self._ledger = ledger
        self._index = index
        self._on_other_machines: set[Work] = set()
        """Work that belongs to another machine. ``recover`` empties the set, in case that machine has died."""

    def due(self, scope: Scope, bucket: str) -> Iterator[Work]:
        """Yield due work in order of priority. A claim made meanwhile may hide some until the next call."""
        offset = 0
        while rows := self._index.rows(Query("due", bucket, PAGE, offset, search=scope.task or "")):
            for work in (Work(**row) for row in rows if row["kind"] in scope.kinds):
                if not ("check-base" in scope.kinds and self._waits_for_base_check(work)):
                    yield work
            if len(rows) < PAGE:
                return
            offset += PAGE

    def due_sessions(self) -> Iterator[Work]:
        return self.due(Scope(), due_work_view.SESSIONS)

    def now(self) -> World:
        return self._ledger.now()

    def _waits_for_base_check(self, work: Work) -> bool:
        """A runner that can check the base does that before planning, so that no planner is paid for a broken base."""
        return work.kind == "planner" and is_due(self._ledger.now(), Work("check-base", work.subject))

    def held(self) -> list[Claim]:
        rows, world = self._index.rows(Query("held")), self._ledger.now()
        return [claim for row in rows if (claim := world.claim(Work(**row))).owner]

    def claim(self, work: Work, host: Owner | None = None) -> Ticket:
        """Claim the work for this process, or for a host, which may perform it on any machine."""
        if host is None and not self._deps.topology.may_run(self._ledger.now(), work):
            elsewhere = is_due(self._ledger.now(), work)
            raise Refused(
                "for_another_worker" if elsewhere else "not_due",
                f"Cannot claim {work.key}: it is not due on this machine.",
            )
        try:
            return Ticket(work, int(self._ledger.send(self._claim_of(work, host)).id))
        except Refused as refusal:
            self._record_usage_limit(work, refusal)
            raise

    def _record_usage_limit(self, work: Work, refusal: Refused) -> None:
        """A usage limit that one task hit also stops the agent's other tasks. Record that, so the inbox shows it."""
        if refusal.code == "usage_limit":
            with suppress(Refused):
                self._ledger.send(AwaitAgent(work))

    def _claim_of(self, work: Work, host: Owner | None = None) -> ClaimWork:
        underway = self._index.rows(Query("underway")) if self._is_limited(work) else ()
        return ClaimWork(work, host or self._deps.topology.owner(self._deps.processes.me()), tuple(underway))

    def _is_limited(self, work: Work) -> bool:
        """Return whether ``max_waiting_reviews`` applies to the work."""
        if self._deps.config.max_waiting_reviews is None or not work.is_session:
            return False
        world = self._ledger.now()
        return (task := task_of(world, work)) is not None and is_new(world, world.task(task))

    def can_claim(self, work: Work) -> bool:
        """Return whether this process could claim the work if a slot were free. Record a usage limit that stops it."""
        try:
            self._ledger.rehearse(self._claim_of(work), SYSTEM)
        except Refused as refusal:
            if refusal.code != "no_slot":
                self._record_usage_limit(work, refusal)
                return False
        return self._deps.topology.may_run(self._ledger.now(), work)

    def claim_due(self, scope: Scope, has_free_slot: Callable[[], bool]) -> Iterator[Ticket]:
        """Claim due work lazily. Start each ticket before asking for the next, or a fault would leave it stranded."""
        at_review_limit = False
        for bucket in due_work_view.CHORES, due_work_view.SESSIONS:
            for work in self.due(scope, bucket):
                if work.is_session and not has_free_slot():
                    return
                if work in self._on_other_machines or (at_review_limit and self._is_limited(work)):
                    continue
                try:
                    yield self.claim(work)
                except Refused as refusal:
                    if refusal.code == "no_slot":
                        return
                    at_review_limit |= refusal.code == "review_limit"
                    if refusal.code == "for_another_worker":
                        self._on_other_machines.add(work)

    def renew(self, keys: Collection[str]) -> None:
        self._deps.leases.renew(list(keys), self._deps.clock.now() + self._deps.config.lease_s)

    def must_stop(self, world: World, ticket: Ticket) -> bool:
        claim = world.claim(ticket.work)
        return claim.revoked or claim.owner is None or claim.attempt != ticket.attempt

    def recover(self, mine: Collection[Ticket] = (), machine: MachineWatch | None = None) -> None:
        """End every attempt whose owner has died or has let its heartbeat expire."""
        self._on_other_machines = set()
        others, grace_s = [claim for claim in self.held() if claim.ticket not in mine], self._deps.config.lease_s / 3
        end_abandoned(self._deps, self._ledger, others, lambda: bool(machine and machine.woke_within(grace_s)))

    def is_idle(self, scope: Scope) -> bool:
        """Return whether all remaining work in the scope waits for the user."""
        world = self._ledger.now()
        if any(_is_working(world, claim, scope) for claim in self.held()):
            return False
        now = self._deps.clock.now()
        for bucket in due_work_view.CHORES, due_work_view.SESSIONS:
            timely = (work for work in self.due(scope, bucket) if _is_timely(world.claim(work), now))
            if not all(self._is_held_up(world, work) for work in timely):
                return False
        # Work that was claimed between the two queries above would be in neither result.
        return self._deps.log.head() == world.position

    def _is_held_up(self, world: World, work: Work) -> bool:
        """Return whether a long usage limit, or the tasks that wait for review, keep this session from starting."""
        limit = self._deps.config.max_waiting_reviews
        if self._is_limited(work) and hold_reason(len(self._index.rows(Query("underway"))), limit):
            return True
        task = task_of(world, work) if work.is_session else None
        return bool(task and world.task(task).awaits_agent and not self.can_claim(work))

    def has_runner(self, task: str | None = None) -> bool:
        """Return whether a runner is alive that takes all work, or all of this task's."""
        now, prefixes = self._deps.clock.now(), {Scope().runners, Scope(task).runners}
        return any(until > now for prefix in prefixes for until in self._deps.leases.expiries(prefix).values())


def _is_timely(claim: Claim, now: float) -> bool:
    """Work that a full disk released only waits for space, and does not need the user."""
    return claim.not_before <= now or claim.ending == "released"


def _is_working(world: World, claim: Claim, scope: Scope) -> bool:
    """Return whether the claim is in the scope, and is not waiting for an answer to a permission request."""
    tasks = [claim.task]
    if claim.work.kind == "merge":
        tasks += [job.task for job in world.jobs(world.find(Lane, claim.work.subject))]
    if scope.task is not None and scope.task not in tasks:
        return False
    session = world.find(Session, claim.ticket.id)
    return not (session and session.asking)
