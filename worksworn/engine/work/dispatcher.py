"""Finds due work, claims it, and takes back what a dead or frozen owner held."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from attrs import frozen

from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.work_claim import CHORES, ROLES, Claim, Owner, Ticket, Work, WorkKind
from worksworn.domain.due_work import is_wanted, task_of
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.events import SYSTEM
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.work_reports import AwaitAgent, ClaimWork, EndWork
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import drop_checkout
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.write.ledger import Ledger
from worksworn.projections import due_work_view
from worksworn.projections.rows import Query

PAGE = 100
RUNNERS = "runner/"


@frozen
class Scope:
    """What a runner may take: these kinds of work, for one task or for all."""

    task: str | None = None
    kinds: tuple[WorkKind, ...] = (*ROLES, *CHORES)


class Dispatcher:
    def __init__(self, deps: Dependencies, ledger: Ledger, index: ViewIndex) -> None:
        self._deps = deps
        self._ledger = ledger
        self._index = index
        self._on_other_machines: set[Work] = set()
        """Work that was another worker's. It is looked at again after each ``recover``, in case that one has gone."""

    def due(self, scope: Scope, bucket: str) -> Iterator[Work]:
        """In order of priority. Work that is claimed meanwhile can make this skip some, until the next call."""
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
        """Whoever can check the base does that first, so that no planner is paid for a broken one."""
        return work.kind == "planner" and is_wanted(self._ledger.now(), Work("check-base", work.subject))

    def held(self) -> list[Claim]:
        rows, world = self._index.rows(Query("held")), self._ledger.now()
        return [claim for row in rows if (claim := world.claim(Work(**row))).owner]

    def claim(self, work: Work, host: Owner | None = None) -> Ticket:
        """For this process, or else for a host, which does the work wherever it likes."""
        if host is None and not self._deps.topology.may_run(self._ledger.now(), work):
            elsewhere = is_wanted(self._ledger.now(), work)
            raise Refused("for_another_worker" if elsewhere else "not_due", f"{work.key} is not due on this machine")
        try:
            return Ticket(work, int(self._ledger.send(ClaimWork(work, host or self._me())).id))
        except Refused as refusal:
            self._record_usage_limit(work, refusal)
            raise

    def _record_usage_limit(self, work: Work, refusal: Refused) -> None:
        """A usage limit that one task met also holds the agent's other tasks, which must say so in the inbox."""
        if refusal.code == "usage_limit":
            with suppress(Refused):
                self._ledger.send(AwaitAgent(work))

    def _me(self) -> Owner:
        return self._deps.topology.owner(self._deps.processes.me())

    def can_claim(self, work: Work) -> bool:
        """Whether a claim by this process would be accepted now, if a slot were free."""
        try:
            self._ledger.rehearse(ClaimWork(work, self._me()), SYSTEM)
        except Refused as refusal:
            if refusal.code != "no_slot":
                self._record_usage_limit(work, refusal)
                return False
        return self._deps.topology.may_run(self._ledger.now(), work)

    def claim_due(self, scope: Scope, has_free_slot: Callable[[], bool]) -> Iterator[Ticket]:
        """Each ticket must be taken up before the next is asked for, or a fault would strand it."""
        for bucket in due_work_view.CHORES, due_work_view.SESSIONS:
            for work in self.due(scope, bucket):
                if work.is_session and not has_free_slot():
                    return
                if work in self._on_other_machines:
                    continue
                try:
                    yield self.claim(work)
                except Refused as refusal:
                    if refusal.code == "no_slot":
                        return
                    if refusal.code == "for_another_worker":
                        self._on_other_machines.add(work)

    def renew(self, keys: Collection[str]) -> None:
        self._deps.leases.renew(list(keys), self._deps.clock.now() + self._deps.config.lease_s)

    def must_stop(self, world: World, ticket: Ticket) -> bool:
        claim = world.claim(ticket.work)
        return claim.revoked or claim.owner is None or claim.attempt != ticket.attempt

    def recover(self, mine: Collection[Ticket] = ()) -> None:
        """End every attempt whose owner has died, or has let its lease run out."""
        self._on_other_machines = set()
        others = [claim for claim in self.held() if claim.ticket not in mine]
        expiries = self._deps.leases.expiries() if others else {}
        for claim in others:
            assert claim.owner is not None
            dead = self._deps.processes.is_gone(claim.owner)
            now, until = self._deps.clock.now(), max(claim.lease_until, expiries.get(claim.ticket.id, 0))
            if dead or now > until:
                self._take_back(claim, dead, min(now, until))

    def _take_back(self, claim: Claim, dead: bool, lasted_until: float) -> None:
        # An owner that is only frozen may wake and start an agent, whatever is ended now.
        # And what was started from another home is out of reach from this one.
        assert claim.owner is not None
        contained = self.clear_away(claim.ticket) and dead and self._deps.topology.is_local(claim.owner)
        detail = "its runner died" if dead else "its lease ran out"
        session = self._ledger.now().find(Session, claim.ticket.id)
        usage = Usage(agent_time_s=max(lasted_until - session.started_at, 0.0)) if session else Usage()
        self.end(EndWork(claim.ticket, "lost", detail, usage, contained=contained))

    def clear_away(self, ticket: Ticket) -> bool:
        """End an attempt's processes and drop its read-only checkout. True if no process is left."""
        contained = self._deps.processes.end(ticket.id)
        if ticket.work.is_session:
            world = self._ledger.now()
            session = world.session(ticket.id)
            # A repository that is out of reach must not keep the slot taken.
            with suppress(Fault, Refused):
                drop_checkout(self._deps, world, session)
        return contained

    def end(self, report: EndWork) -> None:
        try:
            self._ledger.send(report)
        except Refused as refusal:
            if refusal.code != "stale_attempt":
                raise

    def is_idle(self, scope: Scope) -> bool:
        """Whether all that is left in the scope needs a person."""
        world = self._ledger.now()
        if any(_is_working(world, claim, scope) for claim in self.held()):
            return False
        now = self._deps.clock.now()
        for bucket in due_work_view.CHORES, due_work_view.SESSIONS:
            timely = (work for work in self.due(scope, bucket) if world.claim(work).not_before <= now)
            if not all(self._awaits_agent(world, work) for work in timely):
                return False
        # Work that went from due to held between the two questions would be in neither answer.
        return self._deps.log.head() == world.position

    def _awaits_agent(self, world: World, work: Work) -> bool:
        """Whether this session cannot start for a long usage limit, which the inbox shows."""
        task = task_of(world, work) if work.is_session else None
        return bool(task and world.task(task).awaits_agent and not self.can_claim(work))

    def has_runner(self) -> bool:
        now = self._deps.clock.now()
        return any(until > now for until in self._deps.leases.expiries(RUNNERS).values())


def _is_working(world: World, claim: Claim, scope: Scope) -> bool:
    tasks = [claim.task]
    if claim.work.kind == "merge":
        tasks += [job.task for job in world.jobs(world.find(Lane, claim.work.subject))]
    if scope.task is not None and scope.task not in tasks:
        return False
    session = world.find(Session, claim.ticket.id)
    return not (session and session.asking)
