"""A tab keeps the review that the user is reading, and decides on no other."""

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.adoption.steps import tried
from tests.engine.agents import hang
from tests.web.browser.test_workflows import accept, expand, follow, hear_of_round, press, take_up

pytestmark = pytest.mark.full


def comment_on(page, text):
    page.get_by_label("Comment on line 1").click()
    page.keyboard.type(text)


def test_a_second_tab_keeps_its_round_until_the_user_takes_up_the_next(board, visit, tab):
    first = board.in_review()
    stale = visit(f"/tasks/{first.id}/changes", tab.context.new_page())
    comment_on(stale, "Say more.")
    page = visit(f"/tasks/{first.id}/review")
    expand(page, "Reject")
    press(page, "Reject task")
    second = board.reaches(first.id, "review", 2)

    notice = stale.locator("#superseded")
    expect(notice).to_contain_text(f"Round 2 has a new review at commit {second.commit[:8]}")
    expect(notice).to_contain_text(f"still reading round 1 at commit {first.commit[:8]}")
    expect(stale.locator("#commit")).to_have_text(first.commit[:8])
    expect(stale.locator("#tab table")).to_contain_text("round 1")
    expect(stale.locator("#decision form button:enabled:not([type=button])")).to_have_count(0)

    take_up(stale, "Show round 2")
    expect(stale.locator("#tab table")).to_contain_text("round 2")
    expect(notice).to_be_hidden()
    press(stale, "Approve and land")
    accept(stale, f"approves commit {second.commit[:8]}")
    expect(stale.locator("#status")).to_contain_text("Landed as")


@pytest.mark.parametrize("git", [True, False])
def test_a_tab_that_has_not_heard_of_the_next_round_can_neither_reject_nor_approve_it(board, visit, tab, git):
    task = board.in_review(git=git)
    pages = [tab, tab.context.new_page()]
    for page in pages:
        visit(f"/tasks/{task.id}/review", page)
        # Its live updates get the old page, as those of a tab that is behind do.
        old = board.html(f"/tasks/{task.id}/review")
        page.route("**/review", lambda route, _, old=old: route.fulfill(body=old, content_type="text/html"))
    board.engine.send(ww.RejectTask(task.id, "Again."))
    board.reaches(task.id, "review", 2)
    rejecting, approving = pages

    expand(rejecting, "Reject")
    rejecting.get_by_label("What should change?").fill("About round 1.")
    press(rejecting, "Reject task")
    expect(rejecting.locator("#reject .refusal")).to_contain_text("has changed since you read it")
    press(approving, "Approve")
    expect(approving.locator("#toasts")).to_contain_text("commit under review" if git else "has changed since you")

    now = board.engine.task(task.id)
    assert (now.status, now.round, now.comments) == ("review", 2, ("Again.",))
    approving.unroute("**/review")
    approving.evaluate("dispatchEvent(new Event('focus'))")
    expect(approving.locator("#superseded")).to_contain_text("still reading round 1")


def test_a_round_that_another_window_starts_while_the_tabs_rejection_is_under_way_is_not_followed(board, visit):
    first = board.in_review()
    page = visit(f"/tasks/{first.id}/review")

    def overtake(route):
        board.engine.send(ww.RejectTask(first.id, "Theirs."))
        board.reaches(first.id, "review", 2)
        hear_of_round(page, 2)
        route.continue_()

    page.route("**/api/action", overtake)
    expand(page, "Reject")
    page.get_by_label("What should change?").fill("Mine.")
    press(page, "Reject task")

    expect(page.locator("#reject .refusal")).to_contain_text("has changed since you read it")
    assert page.locator("#commit").text_content() == first.commit[:8]
    expect(page.locator("#superseded")).to_contain_text("still reading round 1")


def test_an_approved_review_is_kept_too_but_not_after_the_tabs_own_action(board, visit, tab):
    task = board.in_review()
    other = visit(f"/tasks/{task.id}/artifacts", tab.context.new_page())
    board.engine.send(ww.ApproveTask(task.id))
    expect(other.get_by_role("button", name="Land", exact=True)).to_be_enabled()
    tried(board.engine, task.id, {"Export.txt": "mine"})
    page = visit(f"/tasks/{task.id}/review")

    press(page, "Adopt")
    accept(page, "marked as yours")

    adopted = board.reaches(task.id, "review")
    expect(page.locator("#commit")).to_have_text(adopted.commit[:8])
    expect(page.locator("#superseded")).to_have_count(0)
    expect(other.locator("#superseded")).to_contain_text(f"new review at commit {adopted.commit[:8]}")
    expect(other.get_by_role("button", name="Land", exact=True)).to_be_disabled()


def test_a_recheck_from_elsewhere_does_not_take_the_review_away(board, visit):
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/review")
    board.agents.acts["final-check"] = hang

    board.engine.send(ww.GenerateTaskEvidence(task.id))

    expect(page.locator("#superseded")).to_contain_text("round 1 is now in progress")
    expect(page.locator("#acceptance")).to_contain_text("as seen")


def test_unsent_line_comments_are_handed_back_with_the_next_round(board, visit):
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/changes")
    comment_on(page, "Say more.")
    board.engine.send(ww.RejectTask(task.id, "Again."))

    take_up(page, "Show round 2")

    expect(page.locator("#toasts")).to_contain_text("Say more.")
    expect(page.locator("tr.line-comment")).to_have_count(0)


def test_back_says_that_it_shows_a_newer_round_but_not_after_the_tabs_own_rejection(board, visit):
    first = board.in_review()
    page = visit(f"/tasks/{first.id}/review")
    follow(page, "Stats")
    board.engine.send(ww.RejectTask(first.id, "Again."))
    board.reaches(first.id, "review", 2)

    page.go_back()

    expect(page.locator("#decision")).to_contain_text("Round 2 has a new review")
    expect(page.locator("#decision")).to_contain_text(f"round 1 at commit {first.commit[:8]}")
    visit(f"/tasks/{first.id}/review")
    expand(page, "Reject")
    page.get_by_label("What should change?").fill("Once more.")
    with page.expect_navigation():
        press(page, "Reject task")
    board.reaches(first.id, "review", 3)
    expect(visit(f"/tasks/{first.id}/review").locator("#decision")).not_to_contain_text("new review")


def test_one_dialog_asks_about_the_landing_and_the_comments(board, visit):
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/changes")
    comment_on(page, "Say more.")
    press(page, "Approve and land")

    accept(page, "discards your 1 line comment")

    expect(page.locator("#status")).to_contain_text("Landed as")
