"""Edits of a contract through the Python API, as a worker and the disk see them."""

import pytest

import worksworn as ww
from tests.engine.agents import settle
from tests.engine.test_resuming import RememberingAgents, ask, news
from tests.support import make_repo, refused


@pytest.fixture
def agents():
    return RememberingAgents()


def test_a_worker_that_continues_its_conversation_is_told_each_new_title(engine, create, agents):
    agents.acts = {"Export": ask, "Import": ask}
    task = create(engine, title="Export", planner=False, git=False)
    settle(engine)
    for old, new in ("Export", "Import"), ("Import", "Export"):
        engine.send(ww.UpdateContract(task, title=new))
        engine.send(ww.RetryBlocked(task))
        settle(engine)
        told = news(agents.sessions[-1])
        assert (f"Objective: {new}" in told, f"Your subtask: {new}" in told, old in told) == (True, True, False)


def test_a_folder_may_start_with_a_tilde_but_cannot_be_emptied(engine, create, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.parent))
    other = make_repo(project.parent / "other", {"api/file": ""})
    task = create(engine, workspace="~/project", auto_decompose=False)
    assert engine.task(task).contract.pins.workspace == str(project)

    engine.send(ww.UpdateContract(task, workspace="~/other", folder="~/other/api"))
    assert "needs a folder" in refused("invalid_task", engine.send, ww.UpdateContract(task, workspace=""))
    refused("workspace_missing", engine.send, ww.UpdateContract(task, workspace="~\0"))
    assert (engine.task(task).contract.pins.workspace, engine.task(task).folder) == (str(other), "api")
    assert [card.id for column in engine.board(workspace="~/other").columns for card in column.cards] == [task]
