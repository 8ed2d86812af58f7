"""The kit's state machine and strategies, as a library user would use them."""

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import run_state_machine_as_test

import worksworn as ww
from tests.support import make_repo
from worksworn.engine.maintenance.verify import Audit
from worksworn.testing import INVARIANTS, check_log, strategies
from worksworn.testing.fakes import MemoryLog, MemoryViews, ScriptedAgents, fake_engine
from worksworn.testing.machine import EngineMachine

QUICK = settings(
    max_examples=10,
    stateful_step_count=25,
    derandomize=True,
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


def test_the_machine_takes_tasks_to_their_end_on_the_fakes():
    seen = set()

    class Watching(EngineMachine):
        max_waiting_reviews = 1

        def teardown(self):
            seen.update(f"{job.style} {job.state}" for job in self.engine.queue.list().jobs)
            seen.update(event.type for event in self.engine.events())
            super().teardown()

    wanted = {"job.succeeded", "task.approved", "task.landed", "task.target_merged", "squash succeeded"}
    wanted |= {"task.told", "subtask.told", "task.edits_adopted", "slots.task_admitted"}
    # Hypothesis also draws on the constants of whichever modules are loaded, so one seed does not fix the moves.
    for number in range(12):
        run_state_machine_as_test(seed(number)(Watching), settings=settings(QUICK, derandomize=False))
        if seen >= wanted:
            break

    assert wanted - seen == set()


def test_the_machine_runs_on_real_adapters(tmp_path_factory):
    class Real(EngineMachine):
        def open(self):
            folder = tmp_path_factory.mktemp("machine")
            engine = ww.open_engine(folder / "home", ww.Config(sandbox="off"), agents=ScriptedAgents())
            return engine, strategies.tasks(make_repo(folder / "repo", {"a": "a"}), checks=["true"])

    run_state_machine_as_test(Real, settings=settings(QUICK, max_examples=3))


def nobody_approves(applied):
    yield from ("somebody did" for moment in applied.moments if moment.fact.event.NAME == "task.approved")


def test_the_machine_checks_an_embedders_own_invariant():
    class Strict(EngineMachine):
        promises = (*INVARIANTS, nobody_approves)

    with pytest.raises(AssertionError, match="nobody_approves: somebody did"):
        run_state_machine_as_test(Strict, settings=QUICK)


def test_the_machine_catches_a_wrong_adapter():
    class Forgetful(MemoryViews):
        def advance(self, old, position, update):
            return super().advance(old, position, type(update)(update.rows, update.timeline[:1]))

    class Machine(EngineMachine):
        def open(self):
            return fake_engine(views=Forgetful()), st.just(
                ww.CreateTask("Task", workspace="/", git=False, confirm=True)
            )

    with pytest.raises(AssertionError, match="views differ"):
        run_state_machine_as_test(Machine, settings=QUICK)


@given(data=st.data())
@settings(QUICK, max_examples=30)
def test_the_strategies_give_only_what_the_rules_accept_and_any_log_can_be_checked(data):
    log = MemoryLog()
    engine = fake_engine(log=log)
    create = ww.CreateTask("Task", workspace="/", git=False, confirm=True, subtasks=data.draw(strategies.plans()))
    engine.send(create)
    lease = engine.claims.take("host")
    engine.send(ww.SubmitEvidence(lease.ticket, data.draw(strategies.evidence(lease.brief))))

    assert check_log(log) == Audit(True, len(list(engine.events())), ())
    assert not check_log(log, [lambda applied: ["always"]]).ok
