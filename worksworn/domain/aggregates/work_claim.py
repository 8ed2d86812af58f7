"""Work items and their claims. One attempt at a time holds an item's claim, and only that attempt may report."""

from typing import ClassVar, Literal, get_args

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.value_objects.ids import SessionId, TaskId, derive_id

Role = Literal["planner", "worker", "repair", "final-check", "triage"]
AnyRole = Literal[Role, "coordinator"]
"""A coordinator is not a work item: it runs for as long as the user talks to it, and takes no session slot."""
Chore = Literal["check-base", "collect", "merge", "check-tip", "cleanup", "tidy"]
WorkKind = Literal[Role, Chore]
Ending = Literal["finished", "failed", "released", "lost", "usage_limit", "outage", "refusal"]

ROLES: tuple[Role, ...] = get_args(Role)
CHORES: tuple[Chore, ...] = get_args(Chore)
WAITS: tuple[Ending, ...] = ("usage_limit", "outage")
"""The endings after which an agent's sessions wait for its provider."""


@frozen
class Work:
    """A work item: an agent session or a chore."""

    kind: WorkKind
    """The session's role, or the kind of chore."""
    subject: str
    """The id of the task, subtask, job, lane or worktree to work on."""

    @property
    def key(self) -> str:
        """The kind and the subject as one string, which identifies the work item."""
        return f"{self.kind}:{self.subject}"

    @property
    def is_session(self) -> bool:
        """Whether an agent performs this work. Otherwise it is a chore."""
        return self.kind in ROLES


_WORK_NAMES: dict[WorkKind, str] = {
    "planner": "the planning of task",
    "worker": "the work on subtask",
    "repair": "the repair of job",
    "final-check": "the final check of task",
    "triage": "the triage of task",
    "check-base": "the base check of task",
    "collect": "the commit of subtask",
    "merge": "the merge in lane",
    "check-tip": "the result check of task",
    "cleanup": "the removal of worktree",
    "tidy": "the cleanup of task",
}


def describe_work(work: Work) -> str:
    """Name a work item for a message, as in "the planning of task t1"."""
    return f"{_WORK_NAMES[work.kind]} {work.subject}"


@frozen
class Ticket:
    """Identifies one attempt at one work item. Every report carries a ticket."""

    work: Work
    attempt: int

    @property
    def id(self) -> SessionId:
        """The id of the attempt's heartbeat and processes, and of its session if it has one."""
        return SessionId(derive_id("x", self.work.key, self.attempt))


@frozen
class Owner:
    """The holder of a claim: a runner's process, or a host.

    A host has only a ``name``, and counts as alive for as long as it sends heartbeats.
    """

    name: str
    host: str | None = None
    """The machine that the runner's process is on."""
    pid: int | None = None
    started: float | None = None
    """When that process started, which tells it from a later process with the same ``pid``."""


@frozen
class Claim:
    """The current state of one work item's claim. ``owner`` is None while nobody holds it."""

    STREAM: ClassVar[str] = "claim"

    work: Work
    task: TaskId | None = None
    attempt: int = 0
    owner: Owner | None = None
    lease_until: float = 0.0
    revoked: bool = False
    ending: Ending | None = None
    streak: int = 0
    """How many attempts in a row ended with ``ending``."""
    not_before: float = 0.0
    """The Unix time before which the item cannot be claimed again."""
    outages: int = 0
    """How many of the current streak of waits were outages."""

    @property
    def ticket(self) -> Ticket:
        return Ticket(self.work, self.attempt)

    def streak_with(self, ending: Ending) -> int:
        """Return the length of the streak after one more attempt with this ending.

        Usage limits and outages share a streak, or a provider that alternates between them would be retried forever.
        """
        return self.streak + 1 if ending == self.ending or (ending in WAITS and self.ending in WAITS) else 1


@frozen
class ClaimEvent(Event):
    """The base class of a claim's events."""

    STREAM = Claim.STREAM


@frozen
class WorkClaimed(ClaimEvent):
    """A runner or a host claimed a work item, which started a new attempt."""

    NAME = "work.claimed"
    ticket: Ticket
    task: TaskId | None
    owner: Owner
    lease_until: float


@frozen
class WorkRevoked(ClaimEvent):
    """The attempt was told to stop, and keeps its claim until it has, so that two attempts never overlap."""

    NAME = "work.revoked"


@frozen
class WorkEnded(ClaimEvent):
    """The attempt ended and released its claim."""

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
