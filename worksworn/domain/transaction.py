"""A decision in the making: a world that also sees the events emitted so far."""

from collections.abc import Callable

from attrs import frozen

from worksworn.domain.config import Policy
from worksworn.domain.events import SYSTEM, Actor, Event
from worksworn.domain.transitions import NEW
from worksworn.domain.value_objects.ids import TaskId
from worksworn.domain.world import KINDS, State, World, evolve


@frozen
class Context:
    """What a rule would otherwise have to ask the outside for."""

    actor: Actor
    now: float
    fresh_id: Callable[[], str]
    policy: Policy


@frozen
class Fact:
    event: Event
    actor: Actor
    task_id: TaskId | None


class Transaction(World):
    def __init__(self, read: Callable[[str], State | None], context: Context) -> None:
        self.changed: dict[str, State] = {}
        super().__init__(lambda stream: self.changed.get(stream) or read(stream))
        self.facts: list[Fact] = []
        self.actor = context.actor
        self.now = context.now
        self.fresh_id = context.fresh_id
        self.policy = context.policy

    def require(self, event: type[Event], id: str, by: Actor | None = None) -> None:
        """Refuse now, before any lesser objection, if the table would refuse this event."""
        moves = KINDS[event.STREAM].moves
        if moves is not None:
            status = getattr(self.read(f"{event.STREAM}/{id}"), "status", NEW)
            moves.require(event, id, status, by or self.actor)

    def emit(self, event: Event, by: Actor | None = None) -> None:
        """Record a fact as the act of whoever sent the command."""
        self.require(type(event), event.id, by)
        stream = event.stream
        state = self.changed[stream] = evolve(self.read(stream), event)
        self.facts.append(Fact(event, by or self.actor, getattr(state, "task", None)))

    def follow(self, event: Event) -> None:
        """Record a fact as the system's act: a consequence of the command."""
        self.emit(event, SYSTEM)
