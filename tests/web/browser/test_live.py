"""Live updates: a page follows the engine without losing the user's typing, focus or scroll position."""

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.web.browser.test_workflows import hear_of_round

pytestmark = pytest.mark.full

INPUT_STATE = """() => {
  const field = document.activeElement;
  return [field.ariaLabel, field.value, field.selectionStart, field.selectionEnd, scrollY];
}"""


def test_a_dropped_connection_is_shown_and_the_page_catches_up(board, visit):
    page = visit("/")

    board.server.end()
    expect(page.locator("#connection")).to_contain_text("Disconnected")
    board.create("Made meanwhile", auto_decompose=False)
    board.serve()

    expect(page.locator("#column-todo")).to_contain_text("Made meanwhile")
    expect(page.locator("#connection")).to_be_empty()
    board.create("Made afterwards", auto_decompose=False)
    expect(page.locator("#column-todo")).to_contain_text("Made afterwards")


def test_an_action_whose_answer_was_lost_is_not_done_twice(board, visit):
    page = visit("/new")
    page.route("**/api/action", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_label("Title").fill("Only once")

    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did not respond")
    page.keyboard.press("Enter")

    expect(page.get_by_role("heading", level=1)).to_have_text("Only once")
    assert sum(column.total for column in board.engine.board().columns) == 1


def test_a_refusal_and_the_connection_notice_show_code_spans(visit):
    page = visit("/new")
    error = {"code": "invalid_task", "message": "Run `make <b>` <i>first</i>."}
    page.route("**/api/action", lambda route: route.fulfill(status=400, json={"error": error}))
    page.get_by_label("Title").fill("Refused")

    page.keyboard.press("Enter")

    expect(page.get_by_role("alert")).to_have_text("Run make <b> <i>first</i>.")
    expect(page.get_by_role("alert").locator("*")).to_have_text(["make <b>"])
    page.context.clear_cookies()
    page.keyboard.press("Enter")
    expect(page.locator("#connection code")).to_have_text("worksworn serve")


def test_a_live_update_keeps_typing_focus_selection_scroll_and_folds(board, visit):
    board.agents.acts["Export"] = {"a.txt": "short\n", "b.txt": "".join(f"line {n}\n" for n in range(200))}
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/changes")
    page.locator("summary", has_text="a.txt").click()
    page.locator(".rejecting > summary").click()
    expect(page.get_by_label("What should change?")).to_be_focused()
    page.keyboard.type("Half a thou")
    page.get_by_label("Comment on line 120", exact=True).press("Enter")
    page.keyboard.type("Why this line?")
    page.keyboard.press("Shift+ArrowLeft")
    before = page.evaluate(INPUT_STATE)

    board.engine.send(ww.RaiseMaxRounds(task.id, 5))
    board.create("Another", auto_decompose=False)
    expect(page.locator(".crumbs")).to_contain_text("Round 1 of 5")
    expect(page.locator("#waiting")).to_have_text("2")

    assert page.evaluate(INPUT_STATE) == before
    assert (before[:4], before[4] > 1000) == (["Comment on b.txt:120", "Why this line?", 13, 14], True)
    expect(page.locator("[data-path='a.txt']")).to_be_hidden()
    expect(page.get_by_label("What should change?")).to_be_visible()
    page.reload()
    expect(page.get_by_label("What should change?")).to_have_value("Half a thou")
    expect(page.get_by_label("Comment on b.txt:120")).to_have_value("Why this line?")

    board.engine.send(ww.ApproveTask(task.id))
    expect(page.locator("#toasts pre")).to_have_text("Half a thou")


def test_a_sent_comment_does_not_come_back_in_the_next_round(board, visit):
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/review")

    def answer_late(route):
        response = route.fetch()
        board.reaches(task.id, "review", 2)
        hear_of_round(page, 2)
        route.fulfill(response=response)

    page.route("**/api/action", answer_late)
    page.locator(".rejecting > summary").click()
    page.get_by_label("What should change?").fill("Again.")
    page.get_by_role("button", name="Reject task").click()

    page.get_by_role("link", name="Open the review").click()
    page.locator("html[data-live=yes]").wait_for()
    expect(page.get_by_label("What should change?")).to_have_value("")


def test_search_narrows_the_board_as_it_is_typed_and_focus_follows_a_card(board, visit):
    moving = board.create("Apples", auto_decompose=False)
    board.create("Pears", auto_decompose=False)
    page = visit("/")

    page.keyboard.press("/")
    page.keyboard.type("app")
    expect(page.locator(".card h3")).to_have_text(["Apples"])
    page.keyboard.type("les")
    expect(page).to_have_url(f"{board.url}/?search=apples")

    page.get_by_role("link", name="Apples").focus()
    board.engine.send(ww.CancelTask(moving))
    expect(page.locator("#column-done").get_by_role("link", name="Apples")).to_be_focused()


def test_only_what_is_new_since_opting_in_is_notified(board, visit, tab):
    tab.context.grant_permissions(["notifications"])
    tab.add_init_script("""window.notified = [];
        window.Notification = class extends Notification {
          constructor(title, options) { super(title, options); notified.push(`${title}: ${options.body}`); }
        };""")
    page = visit("/settings")
    board.in_review("Before")
    expect(page.locator("#waiting")).to_have_text("1")

    page.get_by_label("Notify me").check()
    expect(page.locator("#toasts")).to_contain_text("Notifications are on")
    board.in_review("After")

    page.wait_for_function("() => notified.length")
    assert page.evaluate("notified") == ["Ready for review: After is ready for review"]
