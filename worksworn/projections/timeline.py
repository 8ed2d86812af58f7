"""The view of an event, and the timelines that each event appears on."""

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import asdict, frozen

from worksworn.domain.aggregates import task_events as task
from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.permission_request import Approval
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.work_claim import Claim
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.events import ActorKind, Event, Record
from worksworn.domain.world import State, World

_PHASES: dict[str, tuple[type[Event], ...]] = {
    "planner": (task.DecompositionStarted, task.PlanMissed, task.PlanSet, task.TaskReady),
    "final-check": (
        task.RecheckStarted,
        task.TipChecked,
        task.ProofMeasured,
        task.TaskEvidenceSubmitted,
        task.TaskEvidenceMissed,
        task.VerdictsDiscarded,
    ),
}
"""The events of a task itself that belong to one of its phases."""
_PHASE_OF = {event: phase for phase, events in _PHASES.items() for event in events}


@frozen
class EventView:
    """One event from the log."""

    position: int
    """The event's place in the log. Positions increase, but may have gaps."""
    type: str
    """The event's stored name, such as ``task.created``."""
    at: float
    """When the event happened, in Unix time."""
    actor: ActorKind
    actor_id: str
    subject: str
    """The id of the task, subtask, job or other object that the event is about."""
    task_id: str | None
    request_id: str
    cause: str
    """The name of the command that caused the event."""
    data: Mapping[str, Any]
    """The event's own fields."""


def event_view(record: Record) -> EventView:
    data = asdict(record.event)
    return EventView(
        record.position,
        record.event.NAME,
        record.at,
        record.actor.kind,
        record.actor.id,
        data.pop("id"),
        record.task_id,
        record.request_id,
        record.cause,
        data,
    )


def subjects(world: World, record: Record) -> Iterator[str]:
    """Yield the timelines that a record appears on.

    These are its task's and that of its subtask or phase. A job or worktree without a task has its own timeline.
    """
    event = record.event
    if record.task_id:
        yield record.task_id
        if event.STREAM != "task" and (part := _part(world, world.read(event.stream))):
            yield part
        elif phase := _PHASE_OF.get(type(event)):
            yield f"{record.task_id}/{phase}"
    elif event.STREAM in ("job", "worktree"):
        yield event.id


def _part(world: World, state: State | None) -> str | None:
    match state:
        case Subtask():
            return state.id
        case Session():
            return state.spec.subtask or f"{state.task}/{state.spec.role}"
        case Approval():
            return _part(world, world.session(state.session))
        case MergeJob():
            return state.order.subtask or f"{state.task}/landing"
        case Worktree():
            return state.spec.subtask
        case Claim() if state.work.kind in ("worker", "collect"):
            return state.work.subject
    return None
