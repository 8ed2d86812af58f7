"""Given, when, then, over the production rules alone: no log, git, agent or clock.

Every invariant is checked after every command, and the same scenario always gives the same ids.
"""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Self

from worksworn.domain.aggregates.task_events import TaskCreated
from worksworn.domain.commands import Command
from worksworn.domain.config import Policy
from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor, ActorKind, Event
from worksworn.domain.rules import decide
from worksworn.domain.transaction import Context, Fact
from worksworn.domain.work_reports import ToolCall
from worksworn.domain.world import State, World, evolve
from worksworn.invariants import INVARIANTS, Invariant, applied_command, violations
from worksworn.projections.tasks import TaskView, task_view


class Scenario:
    """A history that grows with each step. An expectation that is not met raises ``AssertionError``.

    >>> from worksworn import ApproveTask, CreateTask
    >>> scenario = Scenario().given(CreateTask("Add a login page"))
    >>> scenario.when(ApproveTask(scenario.task.id)).then_refused("illegal_move").task.status
    'decomposing'

    ``answer`` and ``facts`` are those of the last command. Git is not asked, so a task has a
    repository only if its command gives a ``base``.
    """

    def __init__(self, policy: Policy = Policy(), invariants: Iterable[Invariant] = INVARIANTS) -> None:
        self.policy = policy
        self.now = 0.0
        self.answer = ""
        self.facts: list[Fact] = []
        self._invariants = tuple(invariants)
        self._states: dict[str, State] = {}
        self._ids = map(str, count())
        self._newest_task = ""
        self._refusal: Refused | None = None

    def given(self, *history: Command | Event) -> Self:
        """Commands must be accepted. Events are taken as they are, as from a log that other rules wrote."""
        for step in history:
            if isinstance(step, Command):
                self.when(step)._require_accepted()
            else:
                self._apply(step)
        return self

    def when(
        self,
        command: Command,
        *,
        by: Actor | ActorKind | None = None,
        at: float | None = None,
        policy: Policy | None = None,
    ) -> Self:
        """Send a command, by default as its usual sender. ``at`` and ``policy`` stay in force afterwards."""
        before = self.world
        self.now, self.policy = self.now if at is None else at, policy or self.policy
        self.answer, self.facts = "", []
        context = Context(_actor(command, by), self.now, self._ids.__next__, self.policy)
        try:
            decision = decide(before.read, command, context)
        except Refused as refusal:
            self._refusal = refusal
            return self
        if broken := list(violations(applied_command(before, decision.facts), self._invariants)):
            raise AssertionError("\n".join((f"{command!r} broke an invariant", *broken)))
        self.answer, self.facts = decision.answer, decision.facts
        for fact in decision.facts:
            self._apply(fact.event)
        return self

    def then(self, *expected: str | tuple[str, Mapping[str, object]]) -> Self:
        """Expect exactly these events, in order: each a stored name, or a name with some of its fields."""
        self._require_accepted()
        events = [fact.event for fact in self.facts]
        wanted = [(item, {}) if isinstance(item, str) else item for item in expected]
        _expect("the events", [name for name, _ in wanted], [event.NAME for event in events])
        for event, (name, fields) in zip(events, wanted, strict=True):
            for field, value in fields.items():
                _expect(f"the {field} of {name}", value, getattr(event, field))
        return self

    def then_refused(self, code: str, *words: str) -> Self:
        """Expect a refusal with this code, whose message has each of ``words``."""
        refusal, self._refusal = self._refusal, None
        if refusal is None:
            raise AssertionError(f"expected the refusal {code!r}, and got {[f.event.NAME for f in self.facts]}")
        _expect(f"the code of {refusal.message!r}", code, refusal.code)
        if missing := [word for word in words if word not in refusal.message]:
            raise AssertionError(f"expected {missing} in {refusal.message!r}")
        return self

    @property
    def world(self) -> World:
        """The state of every task, subtask, job, lane, worktree, session and approval."""
        self._require_accepted()
        return World(self._states.get)

    @property
    def task(self) -> TaskView:
        """The task that was created last."""
        return task_view(self.world, self.world.task(self._newest_task), self.now, self.policy)

    def _apply(self, event: Event) -> None:
        self._states[event.stream] = evolve(self._states.get(event.stream), event)
        if isinstance(event, TaskCreated):
            self._newest_task = event.id

    def _require_accepted(self) -> None:
        # A refusal that nobody expected must not pass for a step that happened.
        if self._refusal is not None:
            raise AssertionError(f"the command was refused ({self._refusal.code}): {self._refusal}") from self._refusal


def _actor(command: Command, by: Actor | ActorKind | None) -> Actor:
    if isinstance(by, Actor):
        return by
    return Actor(by or command.BY[0], command.ticket.id if isinstance(command, ToolCall) else "")


def _expect(what: str, expected: object, found: object) -> None:
    if found != expected:
        raise AssertionError(f"{what}:\n  expected {expected!r}\n  found    {found!r}")
