"""Where a task's checks run, and what the user and the agents are told of it."""

from attrs import evolve

from tests.domain.generate import prompt
from tests.domain.story import LINT, SOURCE, in_review, task
from worksworn.domain.check_selection import checks_for_review
from worksworn.domain.commands import UpdateContract
from worksworn.domain.start_warnings import start_warnings
from worksworn.domain.value_objects.checks import Check, Recipe
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.folders import script_in
from worksworn.domain.value_objects.git_facts import Base
from worksworn.projections.tasks import task_view

IN_API = Base(SOURCE, started_in="api")


def codes(flags):
    return [flag.code for flag in flags]


def test_CO6_a_check_that_was_given_in_a_subfolder_is_a_warning_until_a_folder_is_named():
    t = task(base=IN_API, checks=("make",))
    assert codes(start_warnings(t.state)) == ["checks_at_top"]

    t.do(UpdateContract(t.id, base=evolve(IN_API, folder=".")))

    assert codes(start_warnings(t.state)) == []


def test_CO6_only_a_warning_that_limits_the_evidence_is_a_flag_at_review():
    t = in_review("A", base=Base(SOURCE, warnings=(Flag("not_copied", ""), Flag("config_not_used", ""))))

    view = task_view(t.world, t.state, 0, t.policy)

    assert codes(view.start_warnings) == ["not_copied", "config_not_used"]
    assert codes(view.flags) == ["config_not_used"]


def test_CH8_the_tasks_folder_applies_only_to_its_own_checks_that_name_none():
    base = Base(SOURCE, Recipe((LINT,)), folder="api")
    t = task(base=base, checks=("make", Check("web", "make", folder="web"), Check("top", "make", folder="./")))

    commands = [check.run for check in checks_for_review(t.state).checks]

    assert commands == [LINT.run, script_in("api", "make"), script_in("web", "make"), "make"]


def test_BR7_a_session_is_told_where_the_user_was_and_which_folder_they_named():
    t = task("A", base=evolve(IN_API, folder="web"))

    text = prompt(t, "worker", "A")

    assert "The user was in `api`" in text
    assert "The user named `web`" in text
