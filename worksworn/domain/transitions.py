"""Tables of legal moves. Every event that changes a status must match a row."""

from attrs import frozen

from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor, ActorKind, Event

NEW = "new"

HUMAN: tuple[ActorKind, ...] = ("human",)
AGENT: tuple[ActorKind, ...] = ("agent",)
ENGINE: tuple[ActorKind, ...] = ("system",)
ANYONE = HUMAN + AGENT + ENGINE


@frozen
class Transition:
    rule: str
    event: type[Event]
    sources: tuple[str, ...]
    target: str
    by: tuple[ActorKind, ...]


class TransitionTable:
    def __init__(self, noun: str, code: str, *moves: Transition) -> None:
        self.noun = noun
        self.code = code
        self.moves = moves
        self._rows = {move.event: [m for m in moves if m.event is move.event] for move in moves}

    def require(self, event: type[Event], subject: str, status: str, actor: Actor) -> None:
        """Refuse unless ``actor`` may cause ``event`` from ``status``, where the table lists it."""
        rows = self._rows.get(event)
        if rows is None:
            return
        possible = [row for row in rows if status in row.sources]
        if not possible:
            sources = " or ".join(dict.fromkeys(s for row in rows for s in row.sources))
            raise Refused(
                self.code,
                f"{self.noun} {subject} is {status}; that move ({rows[0].rule}) needs it to be {sources}",
            )
        if not any(actor.kind in row.by for row in possible):
            raise Refused(
                "forbidden",
                f"only the {' or '.join(possible[0].by)} may move {self.noun} {subject} to {possible[0].target}",
            )
