"""The public ``Scenario`` class: each of its expectations fails when it should."""

import doctest

import pytest

from worksworn.domain.aggregates.task_events import ReviewReached
from worksworn.domain.commands import ApproveTask, CancelTask, CreateTask
from worksworn.domain.config import Policy
from worksworn.testing import scenario as module
from worksworn.testing.scenario import Scenario


def cancelled():
    scenario = Scenario().given(CreateTask("Shop"))
    return scenario.when(CancelTask(scenario.answer))


def test_its_example_runs():
    assert doctest.testmod(module) == (0, 3)


def test_events_are_expected_exactly_with_any_of_their_fields():
    scenario = cancelled()
    assert scenario.then(("task.cancelled", {"id": scenario.task.id})).task.status == "cancelled"
    for wrong in [], ["task.archived"], ["task.cancelled"] * 2, [("task.cancelled", {"id": "other"})]:
        with pytest.raises(AssertionError, match="expected"):
            scenario.then(*wrong)
    with pytest.raises(AssertionError, match=r"expected the refusal 'forbidden', and got \['task.cancelled'\]"):
        scenario.then_refused("forbidden")


def test_a_refusal_is_expected_by_its_code_and_words():
    cancelled().when(ApproveTask("x")).then_refused("task_not_found", "no task").then()
    for wrong in ["forbidden"], ["task_not_found", "other words"]:
        with pytest.raises(AssertionError, match="expected"):
            cancelled().when(ApproveTask("x")).then_refused(*wrong)


def test_a_refusal_that_nobody_expected_fails_whatever_comes_next():
    for go_on in Scenario.then, lambda s: s.task, lambda s: s.when(CreateTask("More")):
        with pytest.raises(AssertionError, match=r"refused \(task_not_found\)"):
            go_on(cancelled().when(ApproveTask("x")))
    with pytest.raises(AssertionError, match="refused"):
        Scenario().given(ApproveTask("x"))


def test_the_actor_time_and_policy_reach_the_rules():
    scenario = Scenario().when(CreateTask("Shop"), by="system", at=5, policy=Policy(auto_decompose=False))
    assert scenario.facts[0].actor.kind == "system"
    assert (scenario.given(CreateTask("More")).task.status, scenario.task.created_at) == ("draft", 5)


def test_the_invariants_are_checked_after_every_command():
    def nothing_is_cancelled(step):
        return [f"{task.title} is cancelled" for task in step.tasks() if task.status == "cancelled"]

    scenario = Scenario(invariants=[nothing_is_cancelled]).given(CreateTask("Shop"))
    with pytest.raises(AssertionError, match="nothing_is_cancelled: Shop is cancelled"):
        scenario.when(CancelTask(scenario.answer))
    scenario = Scenario().given(CreateTask("Shop", checks=("make test",)))
    with pytest.raises(AssertionError, match="what_is_approved_was_checked"):
        scenario.given(ReviewReached(scenario.answer, None), ApproveTask(scenario.answer))
