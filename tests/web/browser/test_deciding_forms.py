"""Every form that decides something names what was on the screen. This reads the HTML, without a browser."""

import json

import attrs

import worksworn as ww
from tests.engine.agents import hang, step
from tests.support import commit, eventually, write
from tests.web.browser.board import TABS
from tests.web.browser.test_rendering import Document
from worksworn.interfaces.web.actions import ACTIONS

# The forms that a script sends as an action that takes `seen`.
SCRIPTED = {"approve", "reject", "land", "add_subtask", "change_subtask"}
# The other forms of scripts. A batch takes `seen` from its cards, and the push dialog from the button that opens it.
EXEMPT = {"batch", "push", "decide"}
DECIDING = SCRIPTED | {name for name, action in ACTIONS.items() if "seen" in attrs.fields_dict(action.body)}


def forms(html):
    """Return the action of each form that has one, and the fingerprint in the form."""
    found = []
    for tag, attributes in Document(html).tags:
        if tag == "form":
            found.append([attributes.get("data-action"), None])
        elif attributes.get("name") == "seen":
            found[-1][1] = json.loads(attributes["value"])
    return [(action, seen) for action, seen in found if action]


def test_every_deciding_form_sends_a_fingerprint(board):
    async def stuck(session):
        await session.tools["report_blocker"].call({"reason": "Which port?"})

    engine = board.engine
    board.agents.acts |= {"Stuck": stuck, "two": hang}
    unlanded, review = (board.in_review(title).id for title in ("Unlanded", "Review"))
    commit(board.project, {"Unlanded.txt": "theirs"})
    engine.send(ww.ApproveTask(unlanded))
    engine.queue.finish(engine.send(ww.LandTask(unlanded)).id)
    tasks = [
        *(unlanded, review, board.reaches(board.create("Stuck"), "blocked").id),
        board.reaches(board.create("Ready", subtasks=(step("one"),), auto_start=False), "ready").id,
        board.reaches(board.create("Open", subtasks=(step("two"),), open_plan=True), "in-progress").id,
        board.create("Draft", description="Export it.", auto_decompose=False),
    ]
    commit(board.project, {"worksworn.toml": '[checks]\nclean = "test ! -e dirt"\n'})
    worktree = engine.worktrees.create("By hand", repo=board.project, into="worksworn/side", confirm=True)
    write(worktree.path, {"dirt": ""})
    engine.worktrees.merge(worktree.id, confirm=True)
    eventually(lambda: any(item.task_id is None for item in engine.inbox()))

    paths = "/?select=1", "/inbox", "/queue", *(f"/tasks/{task_id}/{tab}" for task_id in tasks for tab in TABS)
    found = {(action, seen, path) for path in paths for action, seen in forms(board.html(path))}

    actions = {action for action, _, _ in found}
    assert [(action, path) for action, seen, path in found if action in DECIDING and not seen] == []
    assert actions <= {*ACTIONS, *SCRIPTED, *EXEMPT}
    assert actions >= {*SCRIPTED, "retry_blocked", "waive_subtask", "retry_job", "generate_task_evidence", "close_plan"}
