"""Which of a session's requests are allowed, denied, or put to the user."""

import pytest
from attrs import evolve

from tests.domain.story import BASE, task
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.session_permissions import screen_request
from worksworn.domain.value_objects.git_facts import Base

COMMAND = PermissionRequest("Run", "make")
EDIT = PermissionRequest("Edit", paths=("a.py",), edits=True)
OWN_FOLDER = "a read-only session wants to run a command in your own folder"


def screen(role, request, gate_says=None, base=BASE):
    t = task(*["A"] * (role == "worker"), base=base)
    session = t.session(t.claim(role, "A" if role == "worker" else None))
    return screen_request(t.world, session, request, {request: gate_says}.__getitem__)


@pytest.mark.parametrize("asked", [EDIT, evolve(EDIT, paths=()), evolve(EDIT, command="touch a")])
def test_QU4_a_read_only_sessions_edit_is_denied(asked):
    assert screen("planner", asked) is False


def test_QU4_a_read_only_sessions_command_goes_to_the_user_unless_its_checkout_is_disposable():
    assert screen("planner", COMMAND, base=Base()) == evolve(COMMAND, reason=OWN_FOLDER)
    assert screen("planner", COMMAND) is True
    assert screen("planner", COMMAND, "It deletes.") == evolve(COMMAND, reason="It deletes.")


@pytest.mark.parametrize("base", [BASE, Base()])
@pytest.mark.parametrize("asked", [COMMAND, EDIT])
def test_QU4_the_gate_judges_a_writing_sessions_commands_and_edits(asked, base):
    assert screen("worker", asked, base=base) is True
    assert screen("worker", asked, "It deletes.", base) == evolve(asked, reason="It deletes.")


@pytest.mark.parametrize("asked", [PermissionRequest("Fetch"), evolve(EDIT, paths=()), evolve(EDIT, edits=False)])
def test_QU4_a_request_that_the_gate_cannot_judge_goes_to_the_user_unchanged(asked):
    assert screen("worker", asked) is asked
