"""The permission request aggregate: an agent asks to make one call. An unanswered request is never allowed."""

from typing import ClassVar, Literal

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.transitions import ENGINE, HUMAN, NEW, StatusTexts, Transition, TransitionTable
from worksworn.domain.value_objects.ids import ApprovalId, SessionId, TaskId

ApprovalStatus = Literal["pending", "allowed", "denied", "expired"]


@frozen
class PermissionRequest:
    """A call that an agent wants to make: running ``command``, accessing ``paths``, or what ``title`` describes."""

    title: str
    command: str | None = None
    paths: tuple[str, ...] = ()
    directory: str | None = None
    """The folder in which the command would run."""
    reason: str = "the agent asked for permission"
    """Why the call needs permission."""
    edits: bool = False
    """Whether the call writes to ``paths``."""
    folder: str | None = None
    """``directory`` as a path from the top of the session's own folder, if it is inside that. The engine sets it."""

    @property
    def can_allow_for_task(self) -> bool:
        """Whether the user can allow this for the rest of the task. Only a command is known to be the same again."""
        return self.command is not None and not self.edits


@frozen
class Approval:
    """The state of one permission request."""

    STREAM: ClassVar[str] = "approval"

    id: ApprovalId
    task: TaskId
    session: SessionId
    request: PermissionRequest
    expires_at: float
    status: ApprovalStatus = "pending"


@frozen
class ApprovalEvent(Event):
    """The base class of a permission request's events."""

    STREAM = Approval.STREAM


@frozen
class ApprovalRequested(ApprovalEvent):
    """An agent asked for permission to make one call."""

    NAME = "approval.requested"
    task: TaskId
    session: SessionId
    request: PermissionRequest
    expires_at: float


@frozen
class ApprovalAllowed(ApprovalEvent):
    """The user allowed the call."""

    NAME = "approval.allowed"


@frozen
class ApprovalDenied(ApprovalEvent):
    """The user denied the call."""

    NAME = "approval.denied"


@frozen
class PolicyApplied(ApprovalEvent):
    """A standing answer of the user's settled the call: the approval policy, or a command allowed for the task."""

    NAME = "approval.policy_applied"
    allowed: bool


@frozen
class ApprovalExtended(ApprovalEvent):
    """The request's deadline moved, because its session was paused."""

    NAME = "approval.extended"
    expires_at: float


@frozen
class ApprovalExpired(ApprovalEvent):
    """The request expired unanswered, because its time ran out or its session stopped waiting."""

    NAME = "approval.expired"
    reason: str


_ACTIONS: dict[type[Event], str] = {ApprovalAllowed: "allow", ApprovalDenied: "deny"}
_SEE_INBOX = "Run `worksworn inbox` to see what still needs an answer."
_STATUSES: StatusTexts = {
    "pending": "it is waiting for an answer. Run `worksworn allow {id}` or `worksworn deny {id}`.",
    "allowed": f"it has already been allowed. {_SEE_INBOX}",
    "denied": f"it has already been denied. {_SEE_INBOX}",
    "expired": "it has expired. If that blocked its task, run `worksworn retry {task}` so the agent can ask again.",
}

# fmt: off
TRANSITIONS = TransitionTable(
    "permission request", "approval_settled", _ACTIONS, _STATUSES,
    Transition("A1", ApprovalRequested, (NEW,),       "pending",           ENGINE),
    Transition("A2", ApprovalAllowed,   ("pending",), "allowed",           HUMAN),
    Transition("A3", ApprovalDenied,    ("pending",), "denied",            HUMAN),
    Transition("A4", PolicyApplied,     ("pending",), "allowed or denied", ENGINE),
    Transition("A5", ApprovalExpired,   ("pending",), "expired",           ENGINE),
)
# fmt: on


def evolve(approval: Approval | None, event: Event) -> Approval:
    if isinstance(event, ApprovalRequested):
        return Approval(ApprovalId(event.id), event.task, event.session, event.request, event.expires_at)
    assert approval is not None
    match event:
        case ApprovalAllowed() | PolicyApplied(allowed=True):
            return changed(approval, status="allowed")
        case ApprovalDenied() | PolicyApplied():
            return changed(approval, status="denied")
        case ApprovalExtended(expires_at=expires_at):
            return changed(approval, expires_at=expires_at)
        case ApprovalExpired():
            return changed(approval, status="expired")
    raise TypeError(f"{event!r} is not an event of a permission request")
