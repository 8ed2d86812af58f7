"""The one stream that every session passes through, so that its cap holds over all processes."""

from typing import ClassVar

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.value_objects.ids import SessionId

SLOTS = "all"


@frozen
class Slots:
    STREAM: ClassVar[str] = "slots"

    taken: tuple[SessionId, ...] = ()
    limited: tuple[tuple[str | None, float], ...] = ()
    """Agents that hit a usage limit, and when each may go on."""

    def limited_until(self, agent: str | None) -> float:
        return dict(self.limited).get(agent, 0)


@frozen
class SlotsEvent(Event):
    STREAM = Slots.STREAM


@frozen
class SlotTaken(SlotsEvent):
    NAME = "slots.taken"
    session: SessionId
    cap: int


@frozen
class SlotFreed(SlotsEvent):
    NAME = "slots.freed"
    session: SessionId


@frozen
class AgentLimited(SlotsEvent):
    NAME = "slots.agent_limited"
    agent: str | None
    until: float


def evolve(slots: Slots | None, event: Event) -> Slots:
    slots = slots or Slots()
    match event:
        case SlotTaken(session=session):
            return changed(slots, taken=(*slots.taken, session))
        case SlotFreed(session=session):
            return changed(slots, taken=tuple(s for s in slots.taken if s != session))
        case AgentLimited(agent=agent, until=until):
            return changed(slots, limited=tuple({**dict(slots.limited), agent: until}.items()))
    raise TypeError(f"{event!r} is not an event of the slots")
