"""The Approval aggregate: one question about one call. Silence never becomes a yes."""

from typing import ClassVar, Literal

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.transitions import ENGINE, HUMAN, NEW, Transition, TransitionTable
from worksworn.domain.value_objects.ids import ApprovalId, SessionId, TaskId

ApprovalStatus = Literal["pending", "allowed", "denied", "expired"]


@frozen
class PermissionRequest:
    """What an agent wants to do: run ``command``, touch ``paths``, or whatever ``title`` says."""

    title: str
    command: str | None = None
    paths: tuple[str, ...] = ()
    directory: str | None = None
    reason: str = "the agent asked for permission"
    edits: bool = False
    """Whether the call writes to ``paths``."""


@frozen
class Approval:
    STREAM: ClassVar[str] = "approval"

    id: ApprovalId
    task: TaskId
    session: SessionId
    request: PermissionRequest
    expires_at: float
    status: ApprovalStatus = "pending"


@frozen
class ApprovalEvent(Event):
    STREAM = Approval.STREAM


@frozen
class ApprovalRequested(ApprovalEvent):
    NAME = "approval.requested"
    task: TaskId
    session: SessionId
    request: PermissionRequest
    expires_at: float


@frozen
class ApprovalAllowed(ApprovalEvent):
    NAME = "approval.allowed"


@frozen
class ApprovalDenied(ApprovalEvent):
    NAME = "approval.denied"


@frozen
class PolicyApplied(ApprovalEvent):
    """The task's approval policy, which a person chose or confirmed, answered for them."""

    NAME = "approval.policy_applied"
    allowed: bool


@frozen
class ApprovalExpired(ApprovalEvent):
    NAME = "approval.expired"
    reason: str


# fmt: off
TRANSITIONS = TransitionTable(
    "approval", "approval_settled",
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
        case ApprovalExpired():
            return changed(approval, status="expired")
    raise TypeError(f"{event!r} is not an event of an approval")
