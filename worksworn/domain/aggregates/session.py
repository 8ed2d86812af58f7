"""The Session aggregate: one run of one agent in one role."""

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
    """A session that ``writes`` has a ``worktree``, unless its task is without git."""

    ticket: Ticket
    role: Role
    task: TaskId
    subtask: SubtaskId | None
    agent: str | None
    model: str | None
    writes: bool
    worktree: WorktreeId | None
    kind: WorkerKind | None = None
    """For a worker that a coordinator delegated to."""


@frozen
class Session:
    STREAM: ClassVar[str] = "session"

    id: SessionId
    spec: SessionSpec
    started_at: float
    closed: bool = False
    """It has called its closing tool."""
    confined: bool = False
    strays: tuple[str, ...] = ()
    """Files that it changed although it was read-only. They were thrown away."""
    progress: str | None = None
    questions: int = 0
    asking: tuple[ApprovalId, ...] = ()
    ending: Ending | None = None
    detail: str = ""
    usage: Usage = Usage()

    @property
    def task(self) -> TaskId:
        return self.spec.task


@frozen
class SessionEvent(Event):
    STREAM = Session.STREAM


@frozen
class SessionStarted(SessionEvent):
    NAME = "session.started"
    spec: SessionSpec
    started_at: float


@frozen
class SessionConfined(SessionEvent):
    NAME = "session.confined"


@frozen
class SessionFellBack(SessionEvent):
    """A ``code`` worker runs as a ``full`` one, since there is no sandbox for its programs."""

    NAME = "session.fell_back"


@frozen
class StraysDiscarded(SessionEvent):
    NAME = "session.strays_discarded"
    paths: tuple[str, ...]


@frozen
class UsageReported(SessionEvent):
    NAME = "session.usage_reported"
    usage: Usage


@frozen
class ProgressReported(SessionEvent):
    NAME = "session.progress"
    note: str


@frozen
class QuestionOpened(SessionEvent):
    NAME = "session.question_opened"
    approval: ApprovalId


@frozen
class QuestionSettled(SessionEvent):
    NAME = "session.question_settled"
    approval: ApprovalId


@frozen
class SessionClosed(SessionEvent):
    NAME = "session.closed"


@frozen
class SessionEnded(SessionEvent):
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
        case SessionFellBack():
            return changed(session, spec=changed(session.spec, kind="full"))
        case StraysDiscarded(paths=paths):
            return changed(session, strays=paths)
        case UsageReported(usage=usage):
            return changed(session, usage=session.usage + countable(usage))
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
