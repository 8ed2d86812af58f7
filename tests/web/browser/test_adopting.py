"""The user's own edits on the board: nothing approves or lands past them without a word, and the review marks them."""

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.support import eventually, files_at, write
from tests.web.browser.hostile import FILE
from tests.web.browser.test_workflows import accept, follow, press, take_up

pytestmark = pytest.mark.full


def edit(board, task, files):
    with board.engine.try_out(task.id) as checkout:
        write(checkout.path, files)


def decline(page, question, file):
    expect(page.locator("#confirm h2")).to_have_text(question)
    expect(page.locator("#confirm code")).to_have_text(file)
    press(page, "Go back")


def test_edits_made_after_the_page_loaded_stop_an_approval_and_land_once_they_are_adopted(board, visit):
    task = board.in_review()
    page = visit(f"/tasks/{task.id}")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page.locator("#try"), "Copy")
    expect(page.locator("#toasts")).to_contain_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == f"worksworn try {task.id}"

    edit(board, task, {FILE: "<b>mine</b>\n"})
    press(page, "Approve and land")
    accept(page, "lands it on main")
    decline(page, "Approve without your edits?", FILE)
    assert board.engine.task(task.id).status == "review"
    page.reload()
    for part, words in ("#edits", FILE), ("#decision", "Edits to adopt"), ("#landing", "lands without your edits"):
        expect(page.locator(part)).to_contain_text(words)

    inbox = page.context.new_page()
    inbox.goto(f"{board.url}/inbox")
    expect(inbox.locator(".callout .names")).to_contain_text(FILE)
    press(inbox, "Adopt")
    accept(inbox, "returns to review without a worker")
    take_up(page)
    expect(page.locator("#adopted")).to_contain_text(FILE)
    expect(page.locator("#changed-files li", has_text="Edited by you").locator("code")).to_have_text(FILE)
    expect(page.locator("#edits")).to_have_count(0)
    expect(inbox.get_by_text("Edits to adopt")).to_have_count(0)

    follow(page, "Read these edits")
    expect(page.locator("tr.added td:last-child")).to_have_text(["<b>mine</b>"])
    follow(page, "Whole task")
    expect(page.locator(".file", has_text="Edited by you").locator("summary b")).to_have_text(FILE)
    press(page, "Approve and land")
    accept(page, "lands it on main")
    eventually(lambda: board.engine.task(task.id).landed_commit)
    assert (files_at(board.project, "main")[FILE], len(board.agents.of("Export"))) == ("<b>mine</b>", 1)


def test_a_selection_and_both_land_buttons_ask_before_they_leave_edits_out(board, visit):
    task = board.in_review()
    edit(board, task, {"mine.txt": "mine"})
    page = visit("/?select=1")
    expect(page.locator(".card")).to_contain_text("Edits to adopt")
    page.get_by_label("Select Export").check()
    press(page, "Approve 1")
    accept(page, "Each task is approved")
    decline(page, "Approve without your edits?", "mine.txt")
    board.engine.send(ww.ApproveTask(task.id))

    page = visit(f"/tasks/{task.id}")
    press(page, "Land")
    decline(page, "Land without your edits?", "mine.txt")
    page = visit("/inbox")
    press(page, "Land")
    accept(page, "They stay where they are.")

    eventually(lambda: board.engine.task(task.id).landed_commit)
    assert "mine.txt" not in files_at(board.project, "main")
    page = visit(f"/tasks/{task.id}")
    expect(page.locator("#edits")).to_contain_text("mine.txt")
    expect(page.get_by_role("button", name="Adopt")).to_have_count(0)
