"""Work items and the claim on each. One attempt at a time holds an item, and only it may report."""

from typing import ClassVar, Literal, get_args

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.value_objects.ids import SessionId, TaskId, derive_id

Role = Literal["planner", "worker", "repair", "final-check", "triage"]
AnyRole = Literal[Role, "coordinator"]
"""A coordinator is not a work item: it lasts as long as the person stays, and takes no slot."""
Chore = Literal["check-base", "collect", "merge", "check-tip", "cleanup", "tidy"]
WorkKind = Literal[Role, Chore]
Ending = Literal["finished", "failed", "released", "lost", "usage_limit", "outage", "refusal"]

ROLES: tuple[Role, ...] = get_args(Role)
CHORES: tuple[Chore, ...] = get_args(Chore)
WAITS: tuple[Ending, ...] = ("usage_limit", "outage")
"""The endings after which an agent's work waits for its provider."""


@frozen
class Work:
    """A session (its kind is the role) or a chore, on the task, subtask, job, lane or worktree ``subject``."""

    kind: WorkKind
    subject: str

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.subject}"

    @property
    def is_session(self) -> bool:
        return self.kind in ROLES


@frozen
class Ticket:
    """One attempt at one item. Every report carries it."""

    work: Work
    attempt: int

    @property
    def id(self) -> SessionId:
        """Names the attempt's lease and processes, and its session if it has one."""
        return SessionId(derive_id("x", self.work.key, self.attempt))


@frozen
class Owner:
    """A runner's process, or a host that is known only by ``name`` and lives by its lease."""

    name: str
    host: str | None = None
    pid: int | None = None
    started: float | None = None


@frozen
class Claim:
    STREAM: ClassVar[str] = "claim"

    work: Work
    task: TaskId | None = None
    attempt: int = 0
    owner: Owner | None = None
    lease_until: float = 0.0
    revoked: bool = False
    ending: Ending | None = None
    streak: int = 0
    """How many attempts in a row had this ending."""
    not_before: float = 0.0
    outages: int = 0
    """How many of a streak of waits were outages."""

    @property
    def ticket(self) -> Ticket:
        return Ticket(self.work, self.attempt)

    def streak_with(self, ending: Ending) -> int:
        """Waits count as one kind, or a provider that alternates between them would be tried for ever."""
        return self.streak + 1 if ending == self.ending or (ending in WAITS and self.ending in WAITS) else 1


@frozen
class ClaimEvent(Event):
    STREAM = Claim.STREAM


@frozen
class WorkClaimed(ClaimEvent):
    NAME = "work.claimed"
    ticket: Ticket
    task: TaskId | None
    owner: Owner
    lease_until: float


@frozen
class WorkRevoked(ClaimEvent):
    """The attempt must stop. It holds the item until it has, so two never overlap."""

    NAME = "work.revoked"


@frozen
class WorkEnded(ClaimEvent):
    NAME = "work.ended"
    ending: Ending
    detail: str = ""
    not_before: float = 0.0


def evolve(claim: Claim | None, event: Event) -> Claim:
    if isinstance(event, WorkClaimed):
        return changed(
            claim or Claim(event.ticket.work),
            task=event.task,
            attempt=event.ticket.attempt,
            owner=event.owner,
            lease_until=event.lease_until,
        )
    assert claim is not None
    match event:
        case WorkRevoked():
            return changed(claim, revoked=True)
        case WorkEnded(ending=ending, not_before=not_before):
            streak = claim.streak_with(ending)
            outages = claim.outages + (ending == "outage") if ending in WAITS else 0
            return changed(
                claim, owner=None, revoked=False, ending=ending, streak=streak, not_before=not_before, outages=outages
            )
    raise TypeError(f"{event!r} is not an event of a claim")
