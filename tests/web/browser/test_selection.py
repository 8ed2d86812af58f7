"""Ticks stay with what was ticked, and an action on several cards says what it does with each."""

import re

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.support import eventually
from tests.web.browser.test_stale_reviews import comment_on
from tests.web.browser.test_workflows import accept, follow, press

pytestmark = pytest.mark.full


def ticked(page):
    return page.locator("input[type=checkbox]:checked")


def test_a_tick_stays_with_its_card_after_back_and_a_reload_and_ends_with_its_review(board, visit):
    tasks = {title: board.in_review(title, final_check=False) for title in "CBA"}
    page = visit("/?select=1")
    page.get_by_label("Select B").check()
    follow(page, "A")
    press(page, "Approve")
    board.reaches(tasks["A"].id, "done")

    for come_back in page.go_back, page.reload:
        come_back()
        expect(page.locator("#column-done .card")).to_have_count(1)
        expect(ticked(page)).to_have_attribute("aria-label", "Select B")
    press(page, "Approve 1")
    accept(page, f"B ({tasks['B'].commit[:8]})")
    board.reaches(tasks["B"].id, "done")
    assert board.engine.task(tasks["C"].id).status == "review"

    expect(page.locator("#toasts")).to_contain_text("Approved 1 task.")
    page.get_by_label("Select C").check()
    board.engine.send(ww.RejectTask(tasks["C"].id, "Again."))
    second = board.reaches(tasks["C"].id, "review", 2)
    expect(page.locator("#column-review")).to_contain_text(second.commit[:8])
    expect(page.locator("#toasts")).to_contain_text("“C” has changed, so it is no longer selected.")
    expect(ticked(page)).to_have_count(0)


def test_no_form_lets_the_browser_move_an_answer_to_another_card(board, visit):
    async def stuck(session):
        await session.tools["report_blocker"].call({"reason": "Which port?"})

    board.agents.acts |= {"A": stuck, "B": stuck, "C": stuck}
    tasks = {title: board.reaches(board.create(title), "blocked") for title in "ABC"}
    page = visit("/inbox")
    page.get_by_role("region", name="B", exact=True).get_by_label("Your answer").fill("For B.")
    follow(page, "Stats")
    board.engine.send(ww.CancelTask(tasks["A"].id))

    page.go_back()

    for title, answer in ("B", "For B."), ("C", ""):
        expect(page.get_by_role("region", name=title, exact=True).get_by_label("Your answer")).to_have_value(answer)
    for path in "/new", "/settings", "/inbox", "/?select=1", f"/tasks/{tasks['B'].id}/plan":
        forms = re.findall("<form [^>]*>", board.html(path))
        assert forms
        assert [form for form in forms if 'autocomplete="off"' not in form] == []


def test_a_rejection_of_several_cards_sends_line_comments_and_names_what_is_skipped_or_blocked(board, visit):
    poor, last = (board.in_review(t, final_check=False, max_rounds=n) for t, n in (("Poor", 3), ("Last", 1)))
    board.engine.send(ww.CancelTask(board.create("Old", confirm=False)))
    comment_on(visit(f"/tasks/{poor.id}/changes"), "Say more.")
    page = visit("/?select=1")
    for title in "Poor", "Last", "Old":
        page.get_by_label(f"Select {title}").check()
    dialog, toasts = page.locator("#confirm"), page.locator("#toasts")

    press(page, "Approve 2")
    expect(dialog).to_contain_text("discards your 1 line comment")
    press(page, "Go back")
    page.get_by_label("Comment for a rejection").fill("Try harder.")
    press(page, "Reject 2")
    expect(dialog).to_contain_text(f"Poor ({poor.commit[:8]}) starts another round, and gets your 1 line comment")
    expect(dialog).to_contain_text(f"Last ({last.commit[:8]}) is at its round limit of 1, so it will be blocked")
    accept(page, "Skipped, because it is not in review: • Old")

    expect(toasts).to_contain_text("Blocked until you raise the round limit: • Last")
    expect(toasts).to_contain_text("Skipped, because it is not in review: • Old")
    assert board.reaches(poor.id, "review", 2).comments == ("Try harder.\n\nPoor.txt:1\n> round 1\nSay more.",)
    assert eventually(lambda: board.engine.task(last.id).blocked_code) == "round_limit"
    expect(ticked(page)).to_have_attribute("aria-label", "Select Old")
