"""Finds due work, claims it, and takes back what a dead or frozen owner held."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from attrs import evolve, frozen

from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.settings import SETTINGS, StoredSettings, in_force
from worksworn.domain.aggregates.work_claim import CHORES, ROLES, Claim, Owner, Ticket, Work, WorkKind
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.due_work import is_wanted, task_of
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.events import SYSTEM
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.work_reports import AwaitAgent, ClaimWork, EndWork
from worksworn.domain.world import World
from worksworn.engine.cluster.placement import reach
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.work.chores import remove
from worksworn.engine.write.ledger import Ledger
from worksworn.projections import due_work_view
from worksworn.projections.rows import Query

PAGE = 100
RUNNERS = "runner/"
RAN = "ran/"
REMEMBER_S = 365 * 86_400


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
        self._cleared: dict[tuple[str, bool], float] = {}
        self._elsewhere: set[Work] = set()
        """Work that was another worker's. It is looked at again after each ``recover``, in case that one has gone."""

    def due(self, scope: Scope, bucket: str) -> Iterator[Work]:
        """In order of priority. Work that is claimed meanwhile can make this skip some, until the next call."""
        offset = 0
        while rows := self._index.rows(Query("due", bucket, PAGE, offset, search=scope.task or "")):
            for work in (Work(**row) for row in rows if row["kind"] in scope.kinds):
                if not ("check-base" in scope.kinds and self._follows_base_check(work)):
                    yield work
            if len(rows) < PAGE:
                return
            offset += PAGE

    def _follows_base_check(self, work: Work) -> bool:
        """Whoever can check the base does that first, so that no planner is paid for a broken one."""
        return work.kind == "planner" and is_wanted(self._ledger.now(), Work("check-base", work.subject))

    def held(self) -> list[Claim]:
        rows, world = self._index.rows(Query("held")), self._ledger.now()
        return [claim for row in rows if (claim := world.claim(Work(**row))).owner]

    def claim(self, work: Work, host: Owner | None = None) -> Ticket:
        """For this process, or else for a host, which does the work wherever it likes."""
        if host is None and reach(self._deps, self._ledger.now(), work) is None:
            elsewhere = is_wanted(self._ledger.now(), work)
            raise Refused("for_another_worker" if elsewhere else "not_due", f"{work.key} is not due on this machine")
        try:
            return Ticket(work, int(self._ledger.send(ClaimWork(work, host or self._me())).id))
        except Refused as refusal:
            self._show_wait(work, refusal)
            raise

    def _show_wait(self, work: Work, refusal: Refused) -> None:
        """A usage limit that one task met also holds the agent's other tasks, which must say so in the inbox."""
        if refusal.code == "usage_limit":
            with suppress(Refused):
                self._ledger.send(AwaitAgent(work))

    def _me(self) -> Owner:
        me, site = self._deps.processes.me(), self._deps.site
        return evolve(me, name=site.name) if site else me

    def is_ready(self, work: Work) -> bool:
        """Whether a claim by this process would be accepted now, if a slot were free."""
        try:
            self._ledger.rehearse(ClaimWork(work, self._me()), SYSTEM)
        except Refused as refusal:
            if refusal.code != "no_slot":
                self._show_wait(work, refusal)
                return False
        return reach(self._deps, self._ledger.now(), work) is not None

    def session_cap(self, world: World) -> int:
        return in_force(self._deps.config, world.find(StoredSettings, SETTINGS)).max_sessions

    def claim_due(self, scope: Scope, has_room: Callable[[], bool]) -> Iterator[Ticket]:
        """Each ticket must be taken up before the next is asked for, or a fault would strand it."""
        for bucket in due_work_view.CHORES, due_work_view.SESSIONS:
            for work in self.due(scope, bucket):
                if work.is_session and not has_room():
                    return
                if work in self._elsewhere:
                    continue
                try:
                    yield self.claim(work)
                except Refused as refusal:
                    if refusal.code == "no_slot":
                        return
                    if refusal.code == "for_another_worker":
                        self._elsewhere.add(work)

    def renew(self, keys: Collection[str]) -> None:
        self._deps.leases.renew(list(keys), self._deps.clock.now() + self._deps.config.lease_s)

    def must_stop(self, world: World, ticket: Ticket) -> bool:
        claim = world.claim(ticket.work)
        return claim.revoked or claim.owner is None or claim.attempt != ticket.attempt

    def recover(self, mine: Collection[Ticket] = ()) -> None:
        """End every attempt whose owner has died, or has let its lease run out."""
        self._elsewhere = set()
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
        site, owner = self._deps.site, claim.owner
        contained = self.clear_away(claim.ticket) and dead and (site is None or (owner and owner.name) == site.name)
        detail = "its runner died" if dead else "its lease ran out"
        session = self._ledger.now().find(Session, claim.ticket.id)
        usage = Usage(agent_time_s=max(lasted_until - session.started_at, 0.0)) if session else Usage()
        self.end(EndWork(claim.ticket, "lost", detail, usage, contained=contained))

    def note_presence(self, ticket: Ticket) -> None:
        """Another worker may take this session over, and only this one can then clear its disk."""
        if site := self._deps.site:
            self._deps.leases.renew([f"{RAN}{site.name}/{ticket.id}"], self._deps.clock.now() + REMEMBER_S)

    def clear_leftovers(self, mine: Collection[Ticket]) -> None:
        if (site := self._deps.site) is None:
            return
        prefix, world, now = f"{RAN}{site.name}/", self._ledger.now(), self._deps.clock.now()
        # A step reads every process of the machine, so one that is still open waits a lease for its next turn.
        self._cleared = {step: at for step, at in self._cleared.items() if now - at < self._deps.config.lease_s}
        for key in sorted(self._deps.leases.expiries(prefix)):
            session = world.find(Session, key.removeprefix(prefix))
            if session and session.ending and session.spec.ticket not in mine:
                # Until its removal is on record, a later session may still be at work in the worktree.
                over = session.spec.worktree is None or world.worktree(session.spec.worktree).removed
                if (key, over) not in self._cleared:
                    self._deps.processes.end(session.id)
                    self._cleared[key, over] = now
                    with suppress(Fault, Refused):
                        if over:
                            self._drop_checkout(world, session)
                            self._deps.leases.drop(session.id)
                            self._deps.leases.drop(key)

    def clear_away(self, ticket: Ticket) -> bool:
        """End an attempt's processes and drop its read-only checkout. True if no process is left."""
        contained = self._deps.processes.end(ticket.id)
        if ticket.work.is_session:
            world = self._ledger.now()
            session = world.session(ticket.id)
            # A repository that is out of reach must not keep the slot taken.
            with suppress(Fault, Refused):
                self._drop_checkout(world, session)
        return contained

    def _drop_checkout(self, world: World, session: Session) -> None:
        source = world.task(session.task).source
        worktree = world.worktree(session.spec.worktree) if session.spec.worktree else None
        if source is None:
            return
        repo = source.repo
        if worktree is None:
            self._deps.worktrees.discard(repo, session.id)
        elif session.ending and _is_vacated(world, worktree) and self._deps.worktrees.exists(repo, worktree.id):
            # Its successor gave it up, on another machine or while this runner was frozen and about to make it.
            remove(self._deps, world, worktree)

    def end(self, report: EndWork) -> None:
        try:
            self._ledger.send(report)
        except Refused as refusal:
            if refusal.code != "stale_attempt":
                raise

    def is_idle(self, scope: Scope) -> bool:
        """Whether all that is left in the scope needs a person."""
        world = self._ledger.now()
        if any(_goes_on(world, claim, scope) for claim in self.held()):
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
        return bool(task and world.task(task).awaits_agent and not self.is_ready(work))

    def has_runner(self) -> bool:
        now = self._deps.clock.now()
        return any(until > now for until in self._deps.leases.expiries(RUNNERS).values())


def _is_vacated(world: World, worktree: Worktree) -> bool:
    """Being retired is not enough: its removal is claimed only once every later session has left it."""
    return worktree.removed or world.claim(Work("cleanup", worktree.id)).owner is not None


def _goes_on(world: World, claim: Claim, scope: Scope) -> bool:
    tasks = [claim.task]
    if claim.work.kind == "merge":
        tasks += [job.task for job in world.jobs(world.find(Lane, claim.work.subject))]
    if scope.task is not None and scope.task not in tasks:
        return False
    session = world.find(Session, claim.ticket.id)
    return not (session and session.asking)
