"""A program written against a release keeps working."""

import inspect

import pytest

import worksworn as ww
from tests.release.surface import ATTRIBUTES, breaks, recorded, surface, types_within
from worksworn.testing.fakes import FakeGit, fake_engine


@pytest.fixture(scope="module")
def current():
    return surface()


def test_all_that_was_promised_is_still_there(current):
    assert list(breaks(recorded(), current)) == []


def test_all_that_is_public_was_meant_to_be(current):
    assert current == recorded(), (
        "The public surface has changed. To support the additions in every later release, run `make surface`."
    )


def test_the_attributes_that_were_promised_are_there():
    git = FakeGit()
    with fake_engine(git=git) as engine:
        samples = engine.conversation(git.init("/", {"README": ""}).path), engine.inbox(), ww.WorkswornError("a", "b")

    assert {type(s).__name__: tuple(filter(dir(s).count, ATTRIBUTES[type(s).__name__])) for s in samples} == ATTRIBUTES


def test_what_the_engine_returns_can_be_named():
    with fake_engine() as engine:
        parts = engine, engine.claims, engine.queue, engine.worktrees
    members = (member for part in parts for member in inspect.getmembers(type(part), inspect.isfunction))
    results = (method.__annotations__["return"] for name, method in members if name[0] != "_")
    returned = {kind for result in results for kind in types_within(result)}
    ours = {kind for kind in returned if getattr(kind, "__module__", "").startswith("worksworn")}

    assert ours - {getattr(ww, name) for name in ww.__all__} == set()


@pytest.mark.parametrize(
    ("thing", "member", "becomes", "is_break"),
    [
        ("module worksworn", "open_engine", None, True),
        ("def Engine.send", "request_id", "keyword_only!", True),
        ("def Engine.send", "priority", "keyword_only!", True),
        ("def Engine.send", "priority", "keyword_only", False),
        ("new RejectTask", "comment", "positional_or_keyword 2!", True),
        ("new RejectTask", "comment", "positional_or_keyword 1", False),
        ("class TaskView", "status=review", None, True),
        ("class SubtaskView", "session_ids", None, True),
        ("class Integrator", "rebase", "!", True),
        ("worksworn run", "--accept", "value", True),
        ("worksworn queue drain", "--into", None, True),
        ("POST /api/action", "body.approve_task.commit", None, True),
        ("GET /api/state", "answer.columns.cards.title", None, True),
        ("host tool delegate", ".brief.mood", "!", True),
        ("file config.toml", "agents.command", None, True),
        ("error codes", "task_not_found", None, True),
        ("error codes", "task_too_dull", "", False),
        ("review flags", "flaky", None, True),
        ("event task.created@1", "contract.pins.colour", "str!", True),
        ("event task.created@1", "contract.pins.colour", "str", False),
    ],
)
def test_a_break_is_told_from_an_addition(current, thing, member, becomes, is_break):
    members = {**current[thing], member: becomes}
    changed = {**current, thing: {name: what for name, what in members.items() if what is not None}}

    assert bool(list(breaks(current, changed))) == is_break
