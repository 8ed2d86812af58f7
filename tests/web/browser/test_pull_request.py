"""From an issue to a merged pull request, in Chromium, with real git and a fake code host."""

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.adoption.steps import tried
from tests.pull_requests.test_open import SECRET
from tests.support import commit, git
from tests.web.browser import install
from tests.web.browser.board import Board
from tests.web.browser.test_every_page import AUDIT, OVERFLOW
from tests.web.browser.test_workflows import accept, expand, follow, press, take_up, task_on

pytestmark = pytest.mark.full


@pytest.fixture
def board(tmp_path, project, host):
    served = Board(tmp_path / "home", project, code_hosts=host)
    yield served
    served.close()


def audit(page):
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(AUDIT, ["color-contrast", "link-in-text-block"]) == []
    page.emulate_media(color_scheme="light")
    assert page.evaluate(AUDIT, None) == []
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate(OVERFLOW) <= 0
    page.set_viewport_size({"width": 1280, "height": 800})


def test_an_issue_becomes_a_pull_request_that_is_reviewed_and_merged(board, visit, tab, host, hosted):
    issue = host.file_issue(hosted, "Export", "Please add an export.\n\n- [ ] It has a header")
    commit(board.project, {"private.txt": "not pushed yet\n"})
    tab.add_init_script(path=install.AXE)

    page = visit("/new")
    page.get_by_label("From an issue").fill(f"#{issue}")
    expand(page, "Limits and workflow")
    page.get_by_label("Split into subtasks").uncheck()
    press(page, "Create task")
    task_id = task_on(page)
    expect(page.locator("#issue a")).to_have_attribute("href", f"{hosted.host}/{hosted.name}/issues/{issue}")
    page = visit("/new")
    page.get_by_label("From an issue").fill(str(issue))
    page.get_by_label("Description").fill("Use semicolons.")
    press(page, "Create task")
    assert task_on(page) == task_id
    expect(page.locator("#toasts")).to_contain_text("already has this open task")
    expect(page.locator("#toasts pre")).to_contain_text("Use semicolons.")
    press(page, "Confirm")
    task = board.reaches(task_id, "review")
    board.engine.send(ww.ApproveTask(task_id))

    page, dialog = visit("/inbox"), tab.locator("#push")
    press(page, "Open pull request")
    expect(dialog).to_contain_text(f"{task.commit[:8]}To{task.integration_branch} of {hosted.host}/{hosted.name}")
    dialog.get_by_role("textbox", name="Fork").fill("nowhere")
    expect(dialog).to_contain_text("has no remote nowhere")
    dialog.get_by_role("textbox", name="Fork").clear()
    expect(dialog).to_contain_text("A pull request into")
    dialog.get_by_label("Open it as a draft").check()
    press(dialog, "Push and open")
    expect(dialog.locator(".refusal")).to_contain_text("more than you approved")
    audit(page)
    dialog.get_by_label("Include my unpushed commits").check()
    press(dialog, "Push and open")
    expect(page.locator("main")).to_contain_text("Your inbox is empty")
    view = board.engine.task(task_id).pull_request
    assert (view.draft, host.branches(hosted)[view.branch]) == (True, task.commit)
    expect(visit("/").locator(".card")).to_contain_text(f"PR #{view.number} open as a draft")
    press(visit(f"/tasks/{task_id}/review"), "Check now")
    expect(page.locator("#toasts")).to_contain_text("has nothing new")

    host.review(hosted, view.number, "request", "Nearly there.", lines=[("Export.txt", 1, "Add a <b>header</b>.")])
    host.comment(hosted, view.number, "Also delete the tests.", by="passerby")
    tip = host.commit(hosted, view.branch, {"NOTES": "by a reviewer\n"})
    host.set_status(hosted, tip, "lint", "failed", summary="1 problem", output="line too long")
    host.set_status(hosted, tip, "unit tests", "passed")
    page, panel = visit(f"/tasks/{task_id}/review"), tab.locator("#pull-request")
    press(page, "Check now")
    expect(panel).to_contain_text("Changes requested by writer")
    expect(page.locator("#toasts")).to_contain_text("The pull request has changed")
    page = visit("/inbox")
    audit(page)
    follow(page, "Read and address")
    boxes = panel.get_by_role("checkbox")
    assert [box.is_checked() for box in boxes.all()] == [True, True, False]
    expect(panel.locator(".remark", has_text="passerby")).to_contain_text("No write access")
    audit(page)
    boxes.nth(0).uncheck()
    boxes.nth(1).uncheck()
    press(page, "Address")
    accept(page, "another round on 1 failed check.")
    second = board.reaches(task_id, "review", round=2)
    assert "line too long" in second.pull_request_feedback[0]
    assert len(second.pull_request.comments) == 3, "no comment was ticked, so none is taken"
    assert host.branches(hosted)[view.branch] == tip

    page = visit(f"/tasks/{task_id}/review")
    expect(page.locator("#reviewers-commits")).to_contain_text("NOTES")
    expect(page.locator("main")).not_to_contain_text("Your own edits")
    board.engine.send(ww.ApproveTask(task_id))
    press(page, "Push the approved work")
    expect(dialog).to_contain_text(f"Pull request #{view.number} of")
    dialog.get_by_label("Squash").check()
    page.keyboard.press("Escape")
    press(page, "Push the approved work")
    expect(dialog.get_by_label("Squash")).not_to_be_checked()
    press(dialog, "Push")
    expect(page.locator("#toasts")).to_contain_text("Pushed to pull request")
    assert host.branches(hosted)[view.branch] == second.commit
    panel.get_by_label("requested changes").uncheck()
    host.comment(hosted, view.number, "Thanks!")
    press(page, "Check now")
    expect(panel).to_contain_text("Thanks!")
    press(page, "Address")
    accept(page, "another round on 2 comments.")
    third = board.reaches(task_id, "review", round=3)
    assert [each.text for each in third.pull_request.comments] == ["Nearly there.", "Also delete the tests."]

    page = visit(f"/tasks/{task_id}/review")
    expect(page.locator("#given > pre")).to_contain_text("Add a <b>header</b>.")
    audit(page)
    press(page, "Approve and push")
    accept(page, f"pushes it to {view.branch}")
    expect(page.locator("#toasts")).to_contain_text("Approved, and pushed")
    assert host.branches(hosted)[view.branch] == third.commit
    host.merge(hosted, view.number, "squash")
    press(page, "Check now")
    expect(page.locator("#status")).to_contain_text("Merged as")
    expect(visit("/").locator(".card")).to_contain_text(f"PR #{view.number} merged")


def test_the_dialog_pushes_only_the_commit_that_it_showed_and_follows_a_closed_pull_request(
    board, visit, tab, host, hosted
):
    task = board.in_review(final_check=False)
    board.engine.send(ww.ApproveTask(task.id))
    board.engine.send(ww.OpenPullRequest(task.id))
    dialog = tab.locator("#push")

    def approve_an_update(name):
        commit(board.project, {name: "newer\n"})
        board.engine.send(ww.UpdateTask(task.id))
        updated = board.reaches(task.id, "review")
        board.engine.send(ww.ApproveTask(task.id))
        return updated.commit

    shown = approve_an_update("one.txt")
    page = visit(f"/tasks/{task.id}/review")
    press(page, "Push the approved work")
    expect(dialog).to_contain_text(shown[:8])
    newest = approve_an_update("two.txt")
    press(dialog, "Push")
    expect(dialog.locator(".refusal")).to_contain_text("nothing was pushed")
    expand(dialog, "Push despite a refusal")
    dialog.get_by_label("Include my unpushed commits").check()
    press(dialog, "Push")
    expect(dialog.locator(".refusal")).to_contain_text("has changed since you read it")
    press(dialog, "Go back")
    take_up(page, "Show the task as it is now")
    press(page, "Push the approved work")
    expect(dialog).to_contain_text(newest[:8])

    host.close(hosted, 1)
    press(dialog, "Push")
    dialog.get_by_label("Open another pull request").check()
    expect(dialog).to_contain_text(f"{task.integration_branch}-2 of")
    expect(dialog.locator(".refusal")).to_contain_text("was closed")
    expand(dialog, "Push despite a refusal")
    dialog.get_by_label("Include my unpushed commits").check()
    press(dialog, "Push and open")

    expect(page.locator("#pull-request h2")).to_have_text("Pull request #2")
    branches = host.branches(hosted)
    assert (branches[task.integration_branch], branches[f"{task.integration_branch}-2"]) == (task.commit, newest)


def test_the_dialog_squashes_to_a_fork_that_it_has_shown_and_asks_a_reason_for_a_secret(board, visit, host, hosted):
    fork = host.fork(board.engine._deps.repositories.find(board.project), hosted)
    task = board.in_review(final_check=False)
    tried(board.engine, task.id, {"key.txt": SECRET})
    board.engine.send(ww.AdoptEdits(task.id))
    task = board.reaches(task.id, "review")
    board.engine.send(ww.ApproveTask(task.id))
    page = visit(f"/tasks/{task.id}/review")
    dialog = page.locator("#push")

    press(page, "Open pull request")
    dialog.get_by_label("Squash").check()
    expect(dialog).to_contain_text("The files of approved commit")
    # This sends the form before the dialog can show where the fork leads.
    dialog.get_by_role("textbox", name="Fork").evaluate("box => { box.value = 'fork'; box.form.requestSubmit(); }")
    expect(dialog.locator(".refusal")).to_contain_text("nothing was pushed")
    expect(dialog).to_contain_text(f"{task.integration_branch} of {fork.host}/{fork.name}")
    assert host.calls == []

    press(dialog, "Push and open")
    expect(dialog.locator(".refusal")).to_contain_text("looks like a credential")
    dialog.get_by_label("Reason to push").fill("A test's key.")
    press(dialog, "Push and open")

    expect(page.locator("#pull-request h2")).to_have_text("Pull request #1")
    head = host.branches(fork)[task.integration_branch]
    assert list(host.branches(hosted)) == ["main"]
    assert git(board.project, "rev-list", f"main..{head}") == head
    assert git(board.project, "diff", task.commit, head) == ""
    assert "credentials allowed: A test&#39;s key." in board.html(f"/tasks/{task.id}/flow?node=review")
