"""Every way to approve or land says what speaks against it, and what lands."""

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import hand_in
from tests.support import commit, eventually, git
from tests.web.browser.test_workflows import accept, expand, press

pytestmark = pytest.mark.full


def declines(page, *texts):
    for text in texts:
        expect(page.locator("#confirm")).to_contain_text(text)
    press(page, "Go back")


def test_every_dialog_names_failing_checks_and_verdicts_the_subject_and_an_unlanded_parent(board, visit):
    async def doubt(session):
        await hand_in(session, "fail")

    board.agents.acts["final-check"] = doubt
    parent = board.in_review("Base")
    board.engine.send(ww.ApproveTask(parent.id))
    slow = ww.Check("slow", "false", when="final")
    task = board.in_review("Top", parents=(parent.id,), acceptance=("it is quick",), checks=(slow,))
    against = "1 failing check and 1 failing verdict", "Check failed slow", "Verdict: fail", "it is quick", "as seen"
    carried = "also lands the files of “Base”, a parent that has not landed on main. “Base” has 1 failing verdict."
    lands = carried, "as a merge commit: Merge Top"

    page = visit("/?select=1")
    page.get_by_label("Select Top").check()
    press(page, "Approve 1")
    declines(page, *against)
    visit(f"/tasks/{task.id}/review")
    press(page, "Approve and land")
    declines(page, *against, *lands)
    press(page, "Approve")
    accept(page, "it is quick")
    press(page, "Land")
    declines(page, *against, *lands)

    card = visit("/inbox").get_by_role("region", name="Top")
    press(card, "Land")
    declines(page, *against, *lands)
    press(card, "Land")
    accept(page, task.commit[:8])
    expand(card, "Land despite failing checks")
    card.get_by_label("Reason").fill("It is always slow.")
    press(card, "Land anyway")
    declines(page, *against[1:], *lands)

    board.engine.send(ww.LandTask(parent.id))
    expect(card).not_to_contain_text("a parent that has not landed")
    press(card, "Land anyway")
    accept(page, "Merge Top")
    eventually(lambda: board.engine.task(task.id).landed_commit)
    assert git(board.project, "log", "-1", "--format=%s") == "Merge Top"


def test_the_inbox_says_that_approved_work_conflicts(board, visit):
    task = board.in_review(final_check=False)
    board.engine.send(ww.ApproveTask(task.id))
    commit(board.project, {"Export.txt": "theirs\n"})

    expect(visit("/inbox").get_by_role("region", name=task.title)).to_contain_text("Conflicts with main in Export.txt")


def test_a_refused_commit_message_is_reported_once(board, visit):
    task = board.in_review(final_check=False)
    hook = board.project / ".git/hooks/commit-msg"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    board.engine.send(ww.ApproveTask(task.id))
    board.engine.send(ww.LandTask(task.id))
    page = visit(f"/tasks/{task.id}/review")

    expect(page.get_by_role("button", name="Retry landing")).to_be_visible()
    expect(page.get_by_text("hook refused the message")).to_have_count(1)
