"""What a task's current state has forgotten: the attempts that failed, and how things stood when each session began."""

from attrs import frozen

from worksworn.domain.aggregates.merge_job import MergeConflicted, MergeFailed, RepairEnded
from worksworn.domain.aggregates.session import SessionEnded
from worksworn.domain.aggregates.subtask import AttemptFailed, SubtaskBlocked
from worksworn.domain.aggregates.task_events import PlanMissed, ReworkOrdered, TaskEvidenceMissed
from worksworn.domain.aggregates.work_claim import Role
from worksworn.domain.events import Event
from worksworn.domain.value_objects.ids import SessionId
from worksworn.domain.world import World

_NODE_OF: dict[Role, str] = {"planner": "plan", "final-check": "final-check", "triage": "review"}


@frozen
class SessionStart:
    """Where a session stood in its task when it started, as its brief told it."""

    task_id: str
    round: int
    """Its subtask's round if it has a subtask, otherwise the task's."""
    attempt: int
    """Which attempt at its job it was, counted from 1."""


@frozen
class FailedAttempt:
    """An attempt that failed at the ``node`` of a flow. It has no ``session`` if no agent's work was at fault."""

    node: str
    session: SessionId | None = None


def node_of(world: World, session_id: str) -> str:
    """Return the id of the flow's node that a session works for."""
    spec = world.session(session_id).spec
    return spec.subtask or _NODE_OF[spec.role]


def failed_attempt(world: World, event: Event, latest: dict[str, SessionId]) -> FailedAttempt | None:
    """Return the failure that an event records, if any. ``latest`` has each node's last session before the event.

    Several events may tell of one failure, such as a failed merge and the failed attempt. Only one of them counts.
    """
    match event:
        case AttemptFailed():
            return FailedAttempt(event.id, latest.get(event.id))
        case SubtaskBlocked() if event.block.code == "work_failed":
            return FailedAttempt(event.id)
        case PlanMissed() | TaskEvidenceMissed():
            node = "plan" if isinstance(event, PlanMissed) else "final-check"
            return FailedAttempt(node, latest.get(node))
        case ReworkOrdered(automatic=True):
            return FailedAttempt("final-check")
        case RepairEnded(error=error) | MergeConflicted(error=error) if error:
            node = world.job(event.id).order.subtask or "review"
            return FailedAttempt(node, latest.get(node) if isinstance(event, RepairEnded) else None)
        case MergeFailed() if world.job(event.id).order.is_landing or event.error.code != "checks_failed":
            return FailedAttempt(world.job(event.id).order.subtask or "review")
        case SessionEnded() if _failed_by_itself(world, event):
            return FailedAttempt(node_of(world, event.id), SessionId(event.id))
    return None


def _failed_by_itself(world: World, event: SessionEnded) -> bool:
    """No other event tells of a session that could not run, or of a triage that chose nothing."""
    session = world.session(event.id)
    endings = ("failed", "finished", "refusal") if session.spec.role == "triage" else ("failed",)
    return event.ending in endings and not session.closed
