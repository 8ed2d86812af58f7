"""A Hypothesis state machine that drives a real engine, with your adapters and your invariants."""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from worksworn.adapters.callback_relay import CallbackRelay
from worksworn.config import Config
from worksworn.domain.aggregates.work_claim import WorkKind
from worksworn.domain.commands import AdoptEdits, Command, CreateTask, DecideApproval, TellWorkers, UpdateTask
from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor
from worksworn.engine.api import Engine
from worksworn.engine.work.dispatcher import Scope
from worksworn.invariants import INVARIANTS, Invariant
from worksworn.projections import due_work_view
from worksworn.projections.inbox_item import InboxItem
from worksworn.testing import candidate_commands, fakes, strategies
from worksworn.testing.review_limit_judge import ReviewLimitJudge
from worksworn.testing.simulation.postconditions import the_log_says_landed_exactly_when_git_does

__all__ = ["EngineMachine"]


class EngineMachine(RuleBasedStateMachine):
    """Tests an engine with random sequences of user commands and runner work.

    Subclass it, override ``open`` to supply your engine, and run the subclass's ``TestCase``. After every step,
    ``Engine.verify`` must find no problems, and the log must agree with git about which merges have landed.
    """

    promises: Sequence[Invariant] = INVARIANTS
    """The invariants to check. The name avoids a clash with Hypothesis's own ``invariants``."""
    most_tasks = 2
    """The maximum number of tasks in one run."""
    max_waiting_reviews: int | None = None
    """The setting of that name for the default engine. With an engine of your own, its own setting is checked."""
    _commit: Callable[[str, dict[str, str]], object] | None = None

    def open(self) -> tuple[Engine, st.SearchStrategy[CreateTask]]:
        """Return a new, empty engine, and a strategy for the tasks to create in it.

        The default engine runs on the fakes. The state machine closes the engine at the end of the run.
        """
        git = fakes.FakeGit()
        repo = git.init(os.path.realpath(os.sep), {"README": ""})
        self._commit = partial(git.commit, repo)
        config = Config(max_waiting_reviews=self.max_waiting_reviews)
        return fakes.fake_engine(config, git=git), strategies.tasks(repo.path)

    def move_target(self) -> None:
        """Commit to the branch that the tasks land on, so that the update which follows has something to merge.

        If you override ``open``, override this too. Otherwise your branch moves only when a task lands.
        """
        if self._commit:
            self._commit("main", {"README": str(self.engine.position)})

    def edit_work(self, task_id: str) -> None:
        """Add a commit to a task's branch, so that the adoption which follows has something to take in.

        If you override ``open``, override this too. Otherwise there is never anything to adopt.
        """
        if self._commit and (branch := self.engine.task(task_id).integration_branch):
            self._commit(branch, {"by the user": str(self.engine.position)})

    def __init__(self) -> None:
        super().__init__()
        self.engine, self._task_strategy = self.open()
        self._tasks: list[str] = []
        self._limit = ReviewLimitJudge(self.engine._deps.config.max_waiting_reviews, self._tasks)

    @initialize(data=st.data())
    def begin(self, data: st.DataObject) -> None:
        """Create the run's tasks. Hypothesis calls this once, before the first step."""
        for command in data.draw(st.lists(self._task_strategy, min_size=1, max_size=self.most_tasks), "tasks"):
            self._tasks.append(self.engine.send(command).id)

    @rule(data=st.data())
    def step(self, data: st.DataObject) -> None:
        """Either send a user command that the rules currently accept, or run one kind of work that is due."""
        offered = list(self._accepted_candidates())
        # Favour normal progress. Interventions are always possible, so a uniform choice would end most tasks early.
        expected = [*self._due(), *(candidate.command for candidate in offered if self._is_expected(candidate))]
        choices = (
            expected if expected and data.draw(st.integers(0, 7)) < 7 else [candidate.command for candidate in offered]
        )
        if not choices:
            return
        choice = data.draw(st.sampled_from(choices), "step")
        if isinstance(choice, Command):
            self._send(choice)
        else:
            asyncio.run(self._work(choice, allow=data.draw(st.booleans(), "allow")))

    def _is_expected(self, candidate: candidate_commands.Candidate) -> bool:
        match candidate.command:
            case UpdateTask(task_id=task) if self.engine.task(task).update is None:
                return True
            case AdoptEdits(task_id=task):
                return not self.engine.task(task).adopted
            case TellWorkers(task_id=task):
                return not self.engine.task(task).instructions
        return candidate.cost == "free"

    def _due(self) -> list[WorkKind]:
        buckets = (
            self.engine._dispatcher.due(Scope(), bucket) for bucket in (due_work_view.CHORES, due_work_view.SESSIONS)
        )
        world = self.engine._ledger.now()
        return sorted({work.kind for bucket in buckets for work in bucket if not self._limit.holds(world, work)})

    def _accepted_candidates(self) -> Iterator[candidate_commands.Candidate]:
        ledger = self.engine._ledger
        world = ledger.now()
        for candidate in (
            candidate
            for task in self._tasks
            for candidate in candidate_commands.user_candidates(world, world.task(task))
        ):
            try:
                if ledger.rehearse(candidate.command, Actor("human")).facts:
                    yield candidate
            except Refused:
                continue

    def _send(self, command: Command) -> None:
        if isinstance(command, UpdateTask):
            self.move_target()
        elif isinstance(command, AdoptEdits):
            self.edit_work(command.task_id)
        position = self.engine.position
        try:
            self.engine.send(command)
        except Refused:
            # The rules accept this command, so the refusal came from git: for example, a conflict is not resolved yet.
            assert self.engine.position == position

    async def _work(self, kind: WorkKind, *, allow: bool) -> None:
        async def answer(item: InboxItem) -> Command | None:
            return DecideApproval(item.id, allow) if item.kind == "approval" else None

        async with self.engine.runner(kinds=[kind], relay=CallbackRelay(answer)) as runner:
            await runner.until_idle()

    @invariant()
    def verifies(self) -> None:
        """Assert that the engine verifies and agrees with git. Hypothesis calls this after every step."""
        problems = (
            *self.engine.verify((*self.promises, self._limit.no_task_starts_past_the_limit)).problems,
            *the_log_says_landed_exactly_when_git_does(self.engine),
        )
        assert not problems, "\n".join(problems)

    def teardown(self) -> None:
        """Close the engine."""
        self.engine.close()
