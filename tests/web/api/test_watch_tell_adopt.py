"""Watching and steering over HTTP, and the pages' part of it that needs no browser."""

from contextlib import closing

import worksworn as ww
from tests.engine.agents import hang, step
from tests.support import commit, eventually, write
from tests.web.browser.board import TOKEN
from tests.web.browser.conftest import board  # noqa: F401
from tests.web.client import Client
from worksworn.ports import Context


def test_a_running_worker_is_watched_allowed_and_told(board):  # noqa: F811
    async def worker(session):
        session.report_context(Context("conversation", prompted=True))
        await session.output("[edit] notes.txt\n")
        if not session.brief.feedback:
            write(session.directory, {"long.txt": "".join(f"line {n}\n" for n in range(1, 501))})
            (session.directory / "README.md").rename(session.directory / "read me.md")
        await session.ask_permission(ww.PermissionRequest("Clean", "rm -rf build"))
        await session.tools["update_progress"].call({"note": f"Told {len(session.brief.feedback)} times"})
        await hang(session)

    board.agents.acts["one"] = worker
    task = board.create(subtasks=(step("one"),))
    (request,) = eventually(lambda: board.engine.inbox(task_id=task))
    with closing(Client(board.url, TOKEN)) as api:
        (subtask,) = api.get(f"/api/tasks/{task}/activity")["subtasks"]
        assert (subtask["state"], subtask["running"]["latest"]) == ("asking", "[edit] notes.txt")
        assert api.refused_act("decide_approval", approval_id=request.id, allow=False, for_task=True)[0] == 400
        api.act("decide_approval", approval_id=request.id, allow=True, for_task=True)
        assert api.refused_act("tell_workers", task_id=task, text=" ") == (400, "invalid_comment")
        told = api.act("tell_workers", task_id=task, text="Be brief.", subtask_ids=[subtask["id"]], interrupt=True)
        eventually(lambda: "Told 1 times" in board.html(f"/tasks/{task}/flow").partition('id="graph"')[0])

        view = api.get(f"/api/tasks/{told['task_id']}")
        assert [each["command"] for each in view["allowed_commands"]] == ["rm -rf build"]
        assert view["instructions"] == [{"text": "Be brief.", "subtask_ids": [subtask["id"]], "unread_by": []}]
        (draft,) = api.get(f"/api/tasks/{task}/work-in-progress", subtask_id=subtask["id"])["subtasks"]
        assert [file["path"] for file in draft["files"]] == ["long.txt", "read me.md"]
        assert api.refusal("GET", f"/api/tasks/{task}/work-in-progress?subtask_id=s1") == (404, "subtask_not_found")

    first, second = board.engine.task(task).sessions
    for path in f"/tasks/{task}/flow", f"/sessions/{second.id}":
        assert f'Continues <a href="/sessions/{first.id}">' in board.html(path), path
    changes = f"/tasks/{task}/changes"
    assert "too long to show here" in board.html(changes)
    second_page = board.html(f"{changes}?subtask={subtask['id']}&file=long.txt&page=2")
    assert ("line 500" in second_page, "line 399" in second_page) == (True, False)
    assert "No work in progress" in board.html(f"{changes}?subtask={subtask['id']}&file=undone.txt")
    assert "Nothing has changed" in board.html(f"{changes}?since=base")
    for path in f"/tasks/{task}/contract", "/stats":
        assert board.html(path).count("not reported") == 2, path


def test_a_failing_check_is_shown_once_as_text_and_opens_at_its_last_line(board):  # noqa: F811
    check = "seq -f 'line %g.' 60; echo '<b>bro''ken'; exit 1"
    commit(board.project, {"worksworn.toml": f'[checks]\ntests = "{check}"\n'})
    task = board.reaches(board.create(), "blocked")

    for path in "/inbox", f"/tasks/{task.id}/plan":
        page = board.html(path)
        assert (page.count("data-start>&lt;b&gt;broken"), page.count("line 20.")) == (1, 1), path


def test_the_users_edits_are_listed_adopted_and_marked(board):  # noqa: F811
    task = board.in_review().id
    with closing(Client(board.url, TOKEN)) as api:
        assert api.get(f"/api/tasks/{task}/edits")["edits"] is None
        assert api.refused_act("adopt_edits", task_id=task) == (409, "nothing_to_adopt")
        with board.engine.try_out(task) as checkout:
            write(checkout.path, {"mine.txt": "by hand\n"})
        assert [file["path"] for file in api.get(f"/api/tasks/{task}/edits")["edits"]["files"]] == ["mine.txt"]
        for path in "/", "/inbox", f"/tasks/{task}/review":
            assert "Edits to adopt" in board.html(path), path

        api.act("adopt_edits", task_id=task)
        (adoption,) = board.reaches(task, "review").adopted
        assert "+by hand" in api.get(f"/api/tasks/{task}/adopted/diff", commit=adoption.commit)["patch"]
        assert api.refusal("GET", f"/api/tasks/{task}/adopted/diff?commit=HEAD") == (409, "nothing_to_adopt")

    review = board.html(f"/tasks/{task}/review")
    assert ("Edited by you" in review, "Edits to adopt" in review) == (True, False)
    assert "by hand" in board.html(f"/tasks/{task}/changes?adopted={adoption.commit}&file=mine.txt")
    board.html(f"/tasks/{task}/changes?adopted=HEAD", 404)
