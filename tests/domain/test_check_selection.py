"""Which checks run on a base, on a merge and on finished work."""

import pytest

from tests.domain.story import LINT, REPO, SOURCE, Story, evidence, result, task
from worksworn.domain.check_selection import (
    CheckSet,
    checks_for_base,
    checks_for_manual_merge,
    checks_for_review,
    checks_for_task_merge,
)
from worksworn.domain.commands import ConfirmCommands, GenerateTaskEvidence
from worksworn.domain.errors import Refused
from worksworn.domain.review import passed_review
from worksworn.domain.value_objects.checks import Check, Recipe
from worksworn.domain.value_objects.git_facts import Base

SLOW = Check("browser", "make e2e", when="final")
RECIPE = Recipe((LINT, SLOW), setup=("make deps",))


@pytest.fixture
def t():
    """A task with a merge check, a final check, and a check of its own that fails on the base."""
    story = task("A", base=Base(SOURCE, RECIPE), checks=("make new",), confirm=True)
    (story.own,) = story.state.options.checks
    return story.check_base(result("lint"), result(story.own.name, "failed"))


def test_CH6_the_base_runs_the_merge_checks_and_the_finished_work_runs_all(t):
    assert checks_for_base(t.state) == CheckSet(RECIPE, (LINT, t.own))
    assert checks_for_review(t.state) == CheckSet(RECIPE, (LINT, SLOW, t.own))


def test_CH6_a_goal_may_fail_in_a_subtasks_merge_and_no_other_check_may(t):
    job = t.queue("A")
    selected = checks_for_task_merge(t.state, t.job(job))

    assert selected == CheckSet(RECIPE, (LINT, t.own), may_fail=(t.own.name,))
    assert selected.blocking([result("lint"), result(t.own.name, "failed")]) == ()
    assert selected.blocking([result("lint", "timed_out"), result(t.own.name)]) == (result("lint", "timed_out"),)


def test_CH6_a_landing_must_pass_every_check_even_a_goal(t):
    job = t.review().approve().land()

    assert t.state.goals == (t.own.name,)
    assert checks_for_task_merge(t.state, t.job(job)) == CheckSet(RECIPE, (LINT, SLOW, t.own))


def test_CH6_a_recheck_reuses_no_pass(t):
    t.review().do(GenerateTaskEvidence(t.id))

    assert (checks_for_review(t.state).reuse, checks_for_base(t.state).reuse) == (False, False)


def test_CH7_a_manual_merge_runs_the_targets_merge_checks_once_they_are_confirmed():
    t = Story()
    job = t.job(t.queue_by_hand())

    with pytest.raises(Refused, match="make deps; make lint; make e2e") as refusal:
        checks_for_manual_merge(t.world, job, RECIPE)
    t.do(ConfirmCommands(REPO, RECIPE))

    assert refusal.value.code == "unconfirmed"
    assert checks_for_manual_merge(t.world, job, RECIPE) == CheckSet(RECIPE, (LINT,))


def test_CH7_a_manual_merge_that_runs_nothing_needs_no_confirmation():
    t, recipe = Story(), Recipe((SLOW,), setup=("make deps",))
    job = t.queue_by_hand()

    assert checks_for_manual_merge(t.world, t.job(job), recipe) == CheckSet(recipe, ())


@pytest.mark.parametrize(
    ("status", "checks", "verdict", "passed"),
    [
        ("review", [True, True], "pass", True),
        ("done", [], None, True),
        ("review", [True, False], "pass", False),
        ("review", [True], "fail", False),
        ("blocked", [True], "pass", False),
    ],
)
def test_FC6_a_review_has_passed_if_no_check_and_no_verdict_failed(status, checks, verdict, passed):
    assert passed_review(status, checks, verdict and evidence("a1", verdict=verdict)) is passed
