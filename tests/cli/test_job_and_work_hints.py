"""What the command line offers for a merge job, and says of a cancelled task's work, agrees with the board."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import worksworn as ww
from tests.engine.agents import hang, step
from tests.support import commit, eventually, write
from tests.web.browser.conftest import board  # noqa: F401
from worksworn.interfaces.cli.commands.cancel_archive import cancel
from worksworn.interfaces.cli.id_argument import completions
from worksworn.interfaces.cli.render.job import show_job


@pytest.fixture
def served(board, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("WORKSWORN_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(board.project)
    return board


def test_completion_offers_to_retry_only_a_worktrees_latest_job(served):
    commit(served.project, {"worksworn.toml": '[checks]\ntests = "test ! -e broken"\n'})
    tree = served.engine.worktrees.create("cart", repo=served.project, into="worksworn/side", confirm=True)

    def merge(files, state):
        write(tree.path, files)
        job = served.engine.worktrees.merge(tree.id, drain=False, confirm=True).job_id
        eventually(lambda: served.engine.queue.job(job).state == state)
        return job, [item.value for item in completions("queue retry", "")]

    for text in "first", "second":
        job, offered = merge({"broken": text}, "failed")
        assert offered == [job]
    Path(tree.path, "broken").unlink()
    assert merge({"cart": ""}, "succeeded")[1] == []


def test_the_user_is_not_sent_to_a_conflict_that_an_agent_will_repair_and_is_told_where_the_work_is(served, capsys):
    served.agents.acts |= {"left": {"same.txt": "left"}, "right": {"same.txt": "right"}, "repair": hang}
    task = served.reaches(served.create(subtasks=(step("left"), step("right")), budget=ww.Budget(2)), "blocked")
    (job,) = served.engine.queue.list(ended=0).jobs

    def shown():
        show_job(served.engine.queue.job(job.job_id))
        text = capsys.readouterr().out
        assert "queue resolve" not in text
        return text

    page = served.html("/queue")
    assert ("An agent will repair" in page, job.integration_worktree in page) == (True, False)
    assert "An agent will repair" in shown()

    served.engine.send(ww.RaiseBudget(task.id, ww.Budget(9)))
    eventually(lambda: served.agents.of("repair"))
    assert f"worksworn watch {task.id}" in shown()

    said = CliRunner().invoke(cancel, [task.id, "--yes"], catch_exceptions=False).output
    assert task.integration_branch in said
    assert job.integration_worktree in said


def test_work_that_git_ignores_is_found_after_cancelling(served):
    async def build(session):
        write(session.directory, {"build/data.csv": "1"})
        await hang(session)

    commit(served.project, {".gitignore": "build/\n"})
    served.agents.acts["Export"] = build
    task = served.create()
    eventually(lambda: any((each.directory / "build/data.csv").exists() for each in served.agents.of("Export")))
    served.engine.send(ww.CancelTask(task))
    eventually(lambda: not served.engine.kept_work(task).is_stopping)

    (place,) = served.engine.kept_work(task).places
    assert Path(place.name, "build/data.csv").read_text() == "1"
