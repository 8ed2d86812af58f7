"""Given/when/then tests of the production rules alone, without a log, git, an agent or a clock."""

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
    """A given/when/then test of the rules. An expectation that is not met raises ``AssertionError``.

    >>> from worksworn import ApproveTask, CreateTask
    >>> scenario = Scenario().given(CreateTask("Add a login page"))
    >>> scenario.when(ApproveTask(scenario.task.id)).then_refused("illegal_move").task.status
    'decomposing'

    The methods return the scenario, so calls can be chained. ``invariants`` are checked after every command, and the
    same scenario always produces the same ids. Git is never consulted, so a task has a repository only if its
    ``CreateTask`` has a ``base``.
    """

    def __init__(self, policy: Policy = Policy(), invariants: Iterable[Invariant] = INVARIANTS) -> None:
        self.policy = policy
        """The limits that the rules apply."""
        self.now = 0.0
        """The current time, in seconds. It starts at zero and does not advance by itself."""
        self.answer = ""
        """What the last command returned, such as the id of the task that it created."""
        self.facts: list[Fact] = []
        """The events that the last command produced, each with its actor."""
        self._invariants = tuple(invariants)
        self._states: dict[str, State] = {}
        self._ids = map(str, count())
        self._newest_task = ""
        self._refusal: Refused | None = None

    def given(self, *history: Command | Event) -> Self:
        """Add commands and events to the history.

        Each command must be accepted. An event is applied without any check, as if an older version of the rules had
        written it to the log.
        """
        for item in history:
            if isinstance(item, Command):
                self.when(item)._require_accepted()
            else:
                self._apply(item)
        return self

    def when(
        self,
        command: Command,
        *,
        by: Actor | ActorKind | None = None,
        at: float | None = None,
        policy: Policy | None = None,
    ) -> Self:
        """Send a command, and check the invariants if it is accepted.

        ``by`` is the sender, and defaults to the kind of actor that normally sends the command. ``at`` sets the time
        and ``policy`` replaces the policy; both also apply to later commands. If the command is refused, the next call
        must be ``then_refused``.
        """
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
        """Assert that the last command was accepted and produced exactly these events, in this order.

        Each item is an event's stored name, such as ``"task.cancelled"``, or a pair of that name and a mapping with the
        expected values of some of its fields.
        """
        self._require_accepted()
        events = [fact.event for fact in self.facts]
        wanted = [(item, {}) if isinstance(item, str) else item for item in expected]
        _expect("the events", [name for name, _ in wanted], [event.NAME for event in events])
        for event, (name, fields) in zip(events, wanted, strict=True):
            for field, value in fields.items():
                _expect(f"the {field} of {name}", value, getattr(event, field))
        return self

    def then_refused(self, code: str, *words: str) -> Self:
        """Assert that the last command was refused with ``code``, and that the message contains each of ``words``."""
        refusal, self._refusal = self._refusal, None
        if refusal is None:
            raise AssertionError(f"expected the refusal {code!r}, and got {[f.event.NAME for f in self.facts]}")
        _expect(f"the code of {refusal.message!r}", code, refusal.code)
        if missing := [word for word in words if word not in refusal.message]:
            raise AssertionError(f"expected {missing} in {refusal.message!r}")
        return self

    @property
    def world(self) -> World:
        """The current state of every task, subtask, merge job, lane, worktree, session and permission request."""
        self._require_accepted()
        return World(self._states.get)

    @property
    def task(self) -> TaskView:
        """The view of the most recently created task."""
        return task_view(self.world, self.world.task(self._newest_task), self.now, self.policy)

    def _apply(self, event: Event) -> None:
        self._states[event.stream] = evolve(self._states.get(event.stream), event)
        if isinstance(event, TaskCreated):
            self._newest_task = event.id

    def _require_accepted(self) -> None:
        # Fail on an unexpected refusal, or the test would continue as if the command had succeeded.
        if self._refusal is not None:
            raise AssertionError(f"the command was refused ({self._refusal.code}): {self._refusal}") from self._refusal


def _actor(command: Command, by: Actor | ActorKind | None) -> Actor:
    if isinstance(by, Actor):
        return by
    return Actor(by or command.BY[0], command.ticket.id if isinstance(command, ToolCall) else "")


def _expect(what: str, expected: object, found: object) -> None:
    if found != expected:
        raise AssertionError(f"{what}:\n  expected {expected!r}\n  found    {found!r}")
