"""Session slots. All sessions share this one stream, so the session cap applies across all processes."""

from typing import ClassVar

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.value_objects.ids import SessionId, TaskId

SLOTS = "all"


@frozen
class Slots:
    """The sessions that hold a slot, and the agents whose sessions are paused."""

    STREAM: ClassVar[str] = "slots"

    taken: tuple[SessionId, ...] = ()
    limited: tuple[tuple[str | None, float], ...] = ()
    """Each agent that hit a usage limit or an outage, with the Unix time at which its sessions may start again."""
    admitted: tuple[TaskId, ...] = ()
    """The latest task that started under ``max_waiting_reviews``, and those that were under way then."""

    def limited_until(self, agent: str | None) -> float:
        return dict(self.limited).get(agent, 0)


@frozen
class SlotsEvent(Event):
    """The base class of the session slots' events."""

    STREAM = Slots.STREAM


@frozen
class SlotTaken(SlotsEvent):
    """A session took one of the ``cap`` session slots."""

    NAME = "slots.taken"
    session: SessionId
    cap: int


@frozen
class SlotFreed(SlotsEvent):
    """A session ended and released its slot."""

    NAME = "slots.freed"
    session: SessionId


@frozen
class AgentLimited(SlotsEvent):
    """An agent's sessions were paused until the Unix time ``until``, or resumed if that is 0."""

    NAME = "slots.agent_limited"
    agent: str | None
    until: float


@frozen
class TaskAdmitted(SlotsEvent):
    """A new task started a session, because the ``others`` under way were fewer than ``max_waiting_reviews``."""

    NAME = "slots.task_admitted"
    task: TaskId
    others: tuple[TaskId, ...]


def evolve(slots: Slots | None, event: Event) -> Slots:
    slots = slots or Slots()
    match event:
        case SlotTaken(session=session):
            return changed(slots, taken=(*slots.taken, session))
        case SlotFreed(session=session):
            return changed(slots, taken=tuple(s for s in slots.taken if s != session))
        case TaskAdmitted(task=task, others=others):
            return changed(slots, admitted=(*others, task))
        case AgentLimited(agent=agent, until=until):
            return changed(slots, limited=tuple({**dict(slots.limited), agent: until}.items()))
    raise TypeError(f"{event!r} is not an event of the slots")
