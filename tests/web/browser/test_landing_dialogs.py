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


def test_every_dialog_names_failing_checks_and_verdicts_the_subject_and_an_unlanded_parent(board, visit, tmp_path):
    async def doubt(session):
        await hand_in(session, "fail")

    broken = tmp_path / "broken"
    commit(board.project, {"worksworn.toml": f'[checks]\nlint = "test ! -e {broken}"\n'})
    parent = board.in_review("Base", final_check=False)
    board.engine.send(ww.ApproveTask(parent.id))
    board.agents.acts["final-check"] = doubt
    task = board.in_review("Top", parents=(parent.id,), acceptance=("it is quick",))
    against = "failing verdict", "Verdict: fail", "it is quick", "as seen"
    lands = "also lands the files of “Base”, a parent that has not landed on main", "as a merge commit: Merge Top"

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

    broken.touch()
    card = visit("/inbox").get_by_role("region", name="Top")
    press(card, "Land")
    declines(page, *against, *lands)
    commit(board.project, {"other.txt": "theirs\n"})
    press(card, "Land")
    accept(page, task.commit[:8])
    expand(card, "Land despite failing checks")
    card.get_by_label("Reason").fill("The linter is down.")
    press(card, "Land anyway")
    declines(page, "Check failed lint", *against[1:], *lands)

    board.engine.send(ww.LandTask(parent.id, override_checks="The linter is down."))
    expect(card).not_to_contain_text("a parent that has not landed")
    press(card, "Land anyway")
    accept(page, "Merge Top")
    eventually(lambda: board.engine.task(task.id).landed_commit)
    assert git(board.project, "log", "-1", "--format=%s") == "Merge Top"


def test_the_inbox_says_that_a_review_conflicts(board, visit):
    task = board.in_review(final_check=False)
    commit(board.project, {"Export.txt": "theirs\n"})

    expect(visit("/inbox").get_by_role("region", name=task.title)).to_contain_text("Conflicts with main in Export.txt")
