"""Tables of legal status transitions. Every event that changes a status must match a row."""

from collections.abc import Mapping

from attrs import frozen

from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor, ActorKind, Event

NEW = "new"

HUMAN: tuple[ActorKind, ...] = ("human",)
AGENT: tuple[ActorKind, ...] = ("agent",)
ENGINE: tuple[ActorKind, ...] = ("system",)
ANYONE = HUMAN + AGENT + ENGINE


StatusTexts = Mapping[str | tuple[str, str], str]

_ACTORS: Mapping[ActorKind, str] = {"human": "the user", "agent": "an agent", "system": "the engine"}
_WHO_TO_ASK: Mapping[ActorKind, str] = {
    "human": "Ask the user to do it.",
    "agent": "Leave it to the agent's session.",
    "system": "Leave it to a runner, such as `worksworn work`.",
}


def wrong_actor(action: str, actor: Actor, allowed: tuple[ActorKind, ...]) -> Refused:
    """Return the ``forbidden`` refusal. ``action`` follows "Cannot", as in "approve task t1"."""
    who = " or ".join(_ACTORS[kind] for kind in allowed)
    return Refused(
        "forbidden", f"Cannot {action} as {_ACTORS[actor.kind]}: only {who} can do that. {_WHO_TO_ASK[allowed[0]]}"
    )


@frozen
class Transition:
    """One row of a table: the actors in ``by`` may cause ``event`` from ``sources``, which leads to ``target``."""

    rule: str
    event: type[Event]
    sources: tuple[str, ...]
    target: str
    by: tuple[ActorKind, ...]


class TransitionTable:
    """The transitions of one type of aggregate, and the wording of its refusals.

    ``actions`` has the verb for each event that a user or an agent asks for directly. ``statuses`` has, for each
    status, the rest of the refusal: the status in plain words and the next step. In that text, ``{id}`` stands for the
    aggregate's id and ``{task}`` for its task's. A key ``(verb, status)`` overrides the text for one action.
    """

    def __init__(
        self,
        noun: str,
        code: str,
        actions: Mapping[type[Event], str],
        statuses: StatusTexts,
        *transitions: Transition,
    ) -> None:
        self.noun = noun
        self.code = code
        self.actions = actions
        self.statuses = statuses
        self.transitions = transitions
        self._rows = {
            transition.event: [row for row in transitions if row.event is transition.event]
            for transition in transitions
        }

    def require(self, event: type[Event], subject: str, status: str, actor: Actor, task: str | None = None) -> None:
        """Refuse unless ``actor`` may cause ``event`` from ``status``. An event that has no row is always allowed."""
        rows = self._rows.get(event)
        if rows is None:
            return
        possible = [row for row in rows if status in row.sources]
        if not any(actor.kind in row.by for row in possible):
            verb = self.actions.get(event, "change the status of")
            if possible:
                raise wrong_actor(f"{verb} {self.noun} {subject}", actor, possible[0].by)
            raise self.wrong_status(verb, subject, status, task)

    def wrong_status(self, verb: str, subject: str, status: str, task: str | None = None) -> Refused:
        """Return the refusal for an action that ``status`` does not allow, with the next step for that status."""
        if status == NEW:
            return Refused(self.code, f"Cannot {verb} {self.noun} {subject}: it does not exist. Check the id.")
        reason = self.statuses.get((verb, status)) or self.statuses[status]
        return Refused(self.code, f"Cannot {verb} {self.noun} {subject}: {reason.format(id=subject, task=task)}")
