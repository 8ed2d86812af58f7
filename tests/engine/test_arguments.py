"""A host's invalid argument is refused by name, before it is stored or waited for."""

import asyncio
from uuid import UUID

import pytest

import worksworn as ww
from tests.support import refused


@pytest.fixture
def engine(tmp_path):
    with ww.open_engine(tmp_path / "home") as opened:
        yield opened


@pytest.mark.parametrize(
    ("code", "cause", "call"),
    [
        ("invalid_command", "not a command", lambda e, *_: e.send("approve")),
        ("invalid_command", "id` must be text", lambda e, t, _: e.send(ww.CancelTask(t), actor=ww.Actor("human", 7))),
        ("invalid_command", "kind` must be one", lambda e, t, _: e.send(ww.CancelTask(t), actor=ww.Actor("person"))),
        ("invalid_request_id", "must be text", lambda e, t, _: e.send(ww.CancelTask(t), request_id=UUID(int=1))),
        ("invalid_arguments", "owner", lambda e, *_: e.claims.take(UUID(int=1))),
        ("invalid_arguments", "owner", lambda e, *_: e.claims.held(7)),
        ("invalid_arguments", "'planer'", lambda e, *_: e.claims.take("host", roles=["planer"])),
        ("invalid_arguments", "'check_tip'", lambda e, *_: e.runner(kinds=["check_tip"])),
        (
            "invalid_arguments",
            "'in_progress'",
            lambda e, t, _: asyncio.run(e.wait_for(t, "decomposing", "in_progress")),
        ),
        ("invalid_command", "origin", lambda e, _, repo: e.worktrees.create("a", repo=repo, origin=["host"])),
        ("invalid_command", "actor", lambda e, _, repo: e.worktrees.create("a", repo=repo, actor=ww.Actor("human", 7))),
    ],
)
def test_a_wrong_argument_is_refused_and_changes_nothing(engine, project, code, cause, call):
    task = engine.send(ww.CreateTask("Count", workspace=str(project), git=False)).id
    before = engine.position

    assert cause in refused(code, call, engine, task, project)
    assert engine.position == before
