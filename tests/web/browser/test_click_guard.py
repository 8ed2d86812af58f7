"""A click or a key decides only what the user aimed at."""

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import hang
from tests.support import eventually
from tests.web.browser.test_workflows import press

pytestmark = pytest.mark.full

IGNORED = "That click was ignored"


@pytest.fixture
def page(tab):
    """A page whose clock a test can stop, so that a second click comes at once however slow the machine is."""
    tab.clock.install()
    return tab


def stop_time(page):
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 5)


def centre(button):
    box = button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def put_at(element, place):
    """Give an element the place that it can have in a window of another size."""
    move = "(it, [x, y]) => Object.assign(it.style, {position: 'fixed', left: `${x - 9}px`, top: `${y - 9}px`})"
    element.evaluate(move, list(place))


def pass_time_until(page, condition):
    def holds():
        page.clock.run_for(50)
        return condition()

    eventually(holds)


def asking(board):
    async def ask(session):
        await session.ask_permission(ww.PermissionRequest("Clean", "rm -rf build"))
        await hang(session)

    board.agents.acts |= {"A": ask, "B": ask}
    for title in "AB":
        board.create(title)


def approved(board):
    for title in "AB":
        board.engine.send(ww.ApproveTask(board.in_review(title, final_check=False).id))


def unconfirmed(board):
    board.agents.acts |= {"A": hang, "B": hang}
    for title in "AB":
        board.create(title, confirm=False)


def ready(board):
    board.agents.acts |= {"A": hang, "B": hang}
    for title in "AB":
        board.create(title, auto_start=False)


@pytest.mark.parametrize(
    ("waiting", "label"), [(asking, "Allow once"), (approved, "Land"), (unconfirmed, "Confirm"), (ready, "Start")]
)
def test_a_double_click_does_not_decide_the_card_that_slides_under_it(board, visit, page, waiting, label):
    waiting(board)
    eventually(lambda: len(board.engine.inbox()) == 2)
    buttons = visit("/inbox").get_by_role("button", name=label, exact=True)
    stop_time(page)
    place = centre(buttons.first)

    page.mouse.click(*place)
    pass_time_until(page, lambda: buttons.count() == 1)
    assert centre(buttons) == place
    page.mouse.click(*place)

    expect(page.locator("#toasts")).to_contain_text(IGNORED)
    expect(buttons).to_be_disabled()
    assert len(board.engine.inbox()) == 1
    page.clock.resume()
    buttons.click()
    expect(page.locator("main")).to_contain_text("Your inbox is empty")


def test_a_card_that_moves_because_of_another_window_takes_no_click(board, visit, page):
    asking(board)
    eventually(lambda: len(board.engine.inbox()) == 2)
    buttons = visit("/inbox").get_by_role("button", name="Deny")
    stop_time(page)
    place = centre(buttons.first)

    board.engine.send(ww.DecideApproval(page.locator(".callout").first.get_attribute("id"), allow=True))
    pass_time_until(page, lambda: buttons.count() == 1)
    page.mouse.click(*place)

    expect(page.locator("#toasts")).to_contain_text(IGNORED)
    assert len(board.engine.inbox()) == 1
    buttons.press("Enter")
    eventually(lambda: not board.engine.inbox())


def test_a_dialog_that_opens_under_a_double_click_or_a_held_key_is_not_answered(board, visit, page):
    task = board.in_review(final_check=False)
    visit(f"/tasks/{task.id}/review")
    dialog, cancel = page.locator("#confirm"), page.get_by_role("button", name="Cancel task").first
    cancel.focus()
    for _ in range(4):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    expect(dialog).to_be_visible()
    x, y = centre(dialog.locator("[value=yes]"))
    press(dialog, "Go back")

    put_at(cancel, (x, y))
    stop_time(page)
    page.mouse.dblclick(x, y)

    expect(page.locator("#toasts")).to_contain_text(IGNORED)
    expect(dialog).to_be_visible()
    assert board.engine.task(task.id).status == "review"


def test_a_focused_button_whose_subject_changes_takes_no_key(board, visit, page):
    task = board.reaches(board.create(auto_start=False), "ready")
    start = visit("/inbox").get_by_role("button", name="Start")
    start.focus()
    stop_time(page)

    board.engine.send(ww.UpdateContract(task.id, description="Something else."))
    pass_time_until(page, start.is_disabled)
    page.keyboard.press("Enter")

    expect(page.locator("#toasts")).to_contain_text(IGNORED)
    assert board.engine.task(task.id).status == "ready"


def test_a_double_click_does_not_decide_on_the_page_that_its_first_half_opens(board, visit, page):
    task = board.in_review(final_check=False)
    approve = visit(f"/tasks/{task.id}/review").get_by_role("button", name="Approve", exact=True)
    place = centre(approve)
    put_at(visit("/inbox").get_by_role("link", name="Open the review"), place)
    stop_time(page)

    with page.expect_navigation():
        page.mouse.click(*place)
    page.mouse.click(*place)

    expect(page.locator("#toasts")).to_contain_text(IGNORED)
    assert board.engine.task(task.id).status == "review"
