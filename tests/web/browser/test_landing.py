"""The Landing panel and updates, tested in Chromium."""

import pytest
from attrs import evolve
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import evidence
from tests.support import commit, git, write
from tests.web.browser.test_workflows import accept, follow, press, take_up

pytestmark = pytest.mark.full

HOSTILE = "#1 \"'></textarea><img src=x onerror=alert(1)>\n\n<script>alert(1)</script> &amp; `more`"


def proposing(message):
    async def propose(session):
        await session.tools["submit_evidence"].call(evolve(evidence(session.brief), commit_message=message))

    return propose


def test_an_untouched_message_follows_the_style_and_is_not_the_users(board, visit):
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/review")
    message = page.get_by_label("Commit message")
    expect(page.locator("[name=style]:checked")).to_have_value("merge")
    expect(message).to_have_value("Merge Export")
    message.fill("Mine")
    press(page, "Undo my edits")
    page.get_by_label("Squash").check()
    expect(message).to_have_value("Export")

    follow(page, "Changes")
    press(page, "Approve and land")
    accept(page, "It lands as one commit: Export")

    expect(page.locator("#status")).to_contain_text("Landed as")
    assert git(board.project, "log", "-1", "--format=%P %s").split()[1:] == ["Export"]
    (queued,) = (event.data for event in board.engine.events(task.id) if event.type == "task.landing_queued")
    assert (queued["style"], queued["message"]) == ("squash", None)


def test_an_edit_survives_live_updates_and_landings_that_are_refused_or_fail(board, visit):
    board.agents.acts["final-check"] = proposing(HOSTILE)
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/review")
    message, mine = page.get_by_label("Commit message"), f"Mine {HOSTILE}"
    expect(message).to_have_value(HOSTILE)
    message.fill(f"{mine}\u202e")
    board.engine.send(ww.ApproveTask(task.id))
    press(page, "Land")
    expect(page.locator("#landing .refusal")).to_contain_text("control character")
    expect(message).to_have_value(f"{mine}\u202e")

    message.fill(mine)
    write(board.project, {"Export.txt": "in the way"})
    press(page, "Land")
    expect(page.locator("#landing")).to_contain_text("written by you")
    expect(message).to_have_value(mine)
    (board.project / "Export.txt").unlink()
    press(page, "Retry landing")

    expect(page.locator("#status")).to_contain_text("Landed as")
    assert git(board.project, "log", "-1", "--format=%B") == f"{mine}\n\nWorksworn-Task: {task.id}"
    expect(page.locator("#toasts")).not_to_contain_text("no longer applies")


def test_a_message_that_changes_during_the_confirmation_does_not_land(board, visit):
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/review")
    press(page, "Approve and land")
    board.agents.acts["final-check"] = proposing("Something else")
    board.engine.send(ww.GenerateTaskEvidence(task.id))
    expect(page.locator("#superseded")).to_contain_text("has a new review")

    accept(page, "Merge Export")

    expect(page.locator("#toasts")).to_contain_text("has changed since you read it")
    assert board.engine.task(task.id).status == "review"
    take_up(page)
    expect(page.locator("#landing textarea")).to_have_value("Something else")


def test_a_failed_landing_is_updated_from_the_inbox_and_opens_on_the_repair(board, visit):
    board.agents.acts |= {"Export": {"CHANGES": "ours\n", "export.py": "pass\n"}, "repair": {"CHANGES": "both\n"}}
    task = board.in_review()
    commit(board.project, {"CHANGES": "theirs\n"})
    page = visit(f"/tasks/{task.id}/review")
    expect(page.locator("#mergeability")).to_have_text("Conflicts with main in CHANGES")
    expect(page.locator("#landing").get_by_role("button", name="Update from main")).to_be_visible()
    press(page, "Approve and land")
    accept(page, "update it first")
    expect(page.get_by_role("button", name="Retry landing")).to_be_visible()

    page = visit("/inbox")
    press(page, "Update from main")
    accept(page, "Your approval is withdrawn")
    expect(page.locator("#status")).to_contain_text("Review")
    expect(page.locator("#graph")).to_contain_text("Update from main")
    follow(page, "Changes")

    expect(page.locator(".file > summary b")).to_have_text(["CHANGES"])
    follow(page, "Whole task")
    expect(page.locator(".file > summary b")).to_have_text(["CHANGES", "export.py"])
    expect(page.locator("#mergeability")).to_have_text("Up to date with main")


def test_a_window_that_shows_the_commit_before_an_update_cannot_approve_it(board, visit):
    task = board.in_review()
    commit(board.project, {"other.txt": "theirs\n"})
    page = visit(f"/tasks/{task.id}/changes")
    press(page, "Approve and land")
    board.engine.send(ww.UpdateTask(task.id))
    expect(page.locator("#superseded")).to_contain_text("has a new review")

    accept(page, f"approves commit {task.commit[:8]}")

    expect(page.locator("#toasts")).to_contain_text("the commit under review is")
    assert board.engine.task(task.id).status == "review"
    take_up(page)
    expect(page.locator("#tab")).to_contain_text("merged cleanly, and no agent changed anything")
