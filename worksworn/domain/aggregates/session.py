"""The session aggregate: one run of one agent in one role."""

from typing import ClassVar

from attrs import frozen

from worksworn.domain.aggregates.work_claim import Ending, Role, Ticket
from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.value_objects.budget import Usage, countable
from worksworn.domain.value_objects.delegation import WorkerKind
from worksworn.domain.value_objects.ids import ApprovalId, SessionId, SubtaskId, TaskId, WorktreeId


@frozen
class SessionSpec:
    """What a session is started with. A session that ``writes`` has a ``worktree``, unless its task has no git."""

    ticket: Ticket
    role: Role
    task: TaskId
    subtask: SubtaskId | None
    agent: str | None
    model: str | None
    writes: bool
    worktree: WorktreeId | None
    kind: WorkerKind | None = None
    """The kind of worker, if a coordinator delegated to it."""


@frozen
class Session:
    """The current state of one session."""

    STREAM: ClassVar[str] = "session"

    id: SessionId
    spec: SessionSpec
    started_at: float
    closed: bool = False
    """True once the session has submitted its result with a closing tool."""
    confined: bool = False
    """True if the session runs in a sandbox."""
    strays: tuple[str, ...] = ()
    """The files that a read-only session changed unexpectedly. The changes were discarded."""
    progress: str | None = None
    questions: int = 0
    """How many permission requests the session has made."""
    asking: tuple[ApprovalId, ...] = ()
    """Its permission requests that are waiting for an answer."""
    ending: Ending | None = None
    detail: str = ""
    usage: Usage = Usage()
    paused_s: float = 0.0
    """How far the clock has moved while its runner was not running."""
    context: str | None = None
    """The id under which the agent's program keeps the session's context, if it can resume it."""
    resumed: SessionId | None = None
    """The earlier session whose context this one continues."""
    told: tuple[str, ...] = ()
    """A digest of each part of a prompt that the context is known to hold."""
    context_cost: float = 0.0
    """The program's running total of the context's cost, which includes the earlier sessions'."""

    def elapsed_s(self, now: float) -> float:
        """Return how long the session has run, without its pauses."""
        return max(now - self.started_at - self.paused_s, 0.0)

    @property
    def task(self) -> TaskId:
        return self.spec.task


@frozen
class SessionEvent(Event):
    """The base class of a session's events."""

    STREAM = Session.STREAM


@frozen
class SessionStarted(SessionEvent):
    """An agent session started."""

    NAME = "session.started"
    spec: SessionSpec
    started_at: float


@frozen
class SessionConfined(SessionEvent):
    """The session was put in a sandbox."""

    NAME = "session.confined"


@frozen
class ContextRecorded(SessionEvent):
    """The agent's program opened, or added to, a context that it can resume. This replaces any earlier record."""

    NAME = "session.context_recorded"
    context: str
    resumed: SessionId | None = None
    told: tuple[str, ...] = ()
    cost: float = 0.0


@frozen
class SessionFellBack(SessionEvent):
    """A ``code`` worker was run as a ``full`` worker, because no sandbox was available for its programs."""

    NAME = "session.fell_back"


@frozen
class StraysDiscarded(SessionEvent):
    """A read-only session changed files unexpectedly, and the changes were discarded."""

    NAME = "session.strays_discarded"
    paths: tuple[str, ...]


@frozen
class UsageReported(SessionEvent):
    """The session reported more tokens or cost while it was running."""

    NAME = "session.usage_reported"
    usage: Usage


@frozen
class SessionPaused(SessionEvent):
    """The session's runner was asleep or stopped, or its clock was changed. That time is not charged."""

    NAME = "session.paused"
    paused_s: float


@frozen
class ProgressReported(SessionEvent):
    """The agent reported what it is working on."""

    NAME = "session.progress"
    note: str


@frozen
class QuestionOpened(SessionEvent):
    """The session started to wait for the answer to a permission request."""

    NAME = "session.question_opened"
    approval: ApprovalId


@frozen
class QuestionSettled(SessionEvent):
    """One of the session's permission requests was answered or expired."""

    NAME = "session.question_settled"
    approval: ApprovalId


@frozen
class SessionClosed(SessionEvent):
    """The session submitted its result, and cannot submit another."""

    NAME = "session.closed"


@frozen
class SessionEnded(SessionEvent):
    """The session ended, with its total ``usage``."""

    NAME = "session.ended"
    ending: Ending
    detail: str
    usage: Usage


def evolve(session: Session | None, event: Event) -> Session:
    if isinstance(event, SessionStarted):
        return Session(SessionId(event.id), event.spec, event.started_at)
    assert session is not None
    match event:
        case SessionConfined():
            return changed(session, confined=True)
        case ContextRecorded(context=context, resumed=resumed, told=told, cost=cost):
            return changed(session, context=context, resumed=resumed, told=told, context_cost=cost)
        case SessionFellBack():
            return changed(session, spec=changed(session.spec, kind="full"))
        case StraysDiscarded(paths=paths):
            return changed(session, strays=paths)
        case UsageReported(usage=usage):
            return changed(session, usage=session.usage + countable(usage))
        case SessionPaused(paused_s=paused_s):
            return changed(session, paused_s=session.paused_s + paused_s)
        case ProgressReported(note=note):
            return changed(session, progress=note)
        case QuestionOpened(approval=approval):
            return changed(session, questions=session.questions + 1, asking=(*session.asking, approval))
        case QuestionSettled(approval=approval):
            return changed(session, asking=tuple(a for a in session.asking if a != approval))
        case SessionClosed():
            return changed(session, closed=True)
        case SessionEnded():
            return changed(session, ending=event.ending, detail=event.detail, usage=countable(event.usage))
    raise TypeError(f"{event!r} is not an event of a session")
