"""A cancelled task says where its work is, and each command that it offers leads to that work."""

import shutil
import subprocess

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import hang, step
from tests.support import eventually, git, write
from tests.web.browser.test_workflows import accept, press

pytestmark = pytest.mark.full


async def write_and_hang(session):
    write(session.directory, {"draft.txt": "half of it\n"})
    await hang(session)


def has_written(board, name):
    return eventually(lambda: [s.directory for s in board.agents.of(name) if (s.directory / "draft.txt").exists()])[0]


def run(place, then=""):
    command = place.locator(".command").inner_text() + then
    return subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True).stdout


def test_merged_and_uncommitted_work_is_found_after_cancelling_and_after_archiving(board, visit):
    board.agents.acts |= {"second": write_and_hang, "idle": hang}
    task = board.create(subtasks=(step("first"), step("second", "first"), step("idle")))
    has_written(board, "second")
    page = visit(f"/tasks/{task}/flow")
    places = page.locator("#kept-work li")

    press(page, "Cancel task")
    accept(page, "will say where")
    expect(places.last).to_contain_text("The work on “second”: uncommitted changes")
    expect(places).to_have_count(2)
    branch = board.engine.task(task).integration_branch
    expect(places.first).to_contain_text(f"On the branch {branch}")
    assert "+++ b/first.txt" in run(places.first)
    assert run(places.last, " && cat draft.txt") == "half of it\n"

    git(board.project, "branch", "-D", branch)
    page.reload()
    expect(places.first).to_contain_text("its branch no longer has")
    assert "+++ b/first.txt" in run(places.first)

    press(page, "Archive")
    accept(page, "read-only")
    expect(places.last).to_contain_text("refs/worksworn/rescue/")
    expect(places.first).to_contain_text(f"On the branch {branch}")
    expect(places).to_have_count(2)
    assert "+half of it" in run(places.last)

    git(board.project, "update-ref", "-d", places.last.locator("p code").inner_text())
    page.reload()
    expect(places).to_have_count(1)
    shutil.move(board.project, board.project.with_name("moved"))
    page.reload()
    expect(page.locator("#kept-work")).to_contain_text("This list may be incomplete")


def test_a_task_without_git_names_its_folder_and_one_that_never_started_has_no_work(board, visit, tmp_path):
    (folder := tmp_path / "it's mine").mkdir()
    board.agents.acts["Notes"] = write_and_hang
    notes, draft = board.create("Notes", workspace=str(folder), git=False), board.create("Draft", auto_decompose=False)
    has_written(board, "Notes")
    for task in notes, draft:
        board.engine.send(ww.CancelTask(task))

    assert run(visit(f"/tasks/{notes}").locator("#kept-work li"), " && cat draft.txt") == "half of it\n"
    expect(visit(f"/tasks/{draft}").locator("#kept-work")).to_contain_text("there is no work to keep")
