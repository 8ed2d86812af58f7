"""A link on another site's page opens the board, and that site can do nothing else with it."""

import json

import pytest
from playwright.sync_api import expect

from tests.web.browser.board import TOKEN

pytestmark = pytest.mark.full

# Cookies ignore ports, so another site needs another address.
OTHER_SITE = "http://127.0.0.2:8000/"


@pytest.fixture
def follow_link(browser, board, problems):
    """Yield a function that clicks a link to the board on another site's page, and returns the tab."""
    context = browser.new_context()
    context.on("weberror", lambda error: problems.append(error.error))
    tab = context.new_page()

    def follow(path):
        tab.route(OTHER_SITE, lambda route: route.fulfill(content_type="text/html", body=link(path)), times=1)
        tab.goto(OTHER_SITE)
        with tab.expect_request(f"{board.url}/**") as first:
            tab.get_by_role("link").click()
        assert "cookie" not in first.value.all_headers()
        return tab

    def link(path):
        return f'<a href="{board.url}{path}">The board</a>'

    yield follow
    context.close()


def entries(tab):
    return tab.evaluate("history.length")


def test_a_sign_in_link_and_then_a_plain_link_open_their_pages(board, follow_link):
    path = f"/tasks/{board.create(confirm=False, git=False)}/contract"
    for link in path, "/?token=wrong":
        tab = follow_link(link)
        expect(tab.get_by_role("heading", name="You are signed out")).to_be_visible()

    # Each visit adds the other site's page and the board's to the history, and no entry that has the token.
    before = entries(tab)
    follow_link(f"/?search=Export&token={TOKEN}")
    expect(tab.locator(".card")).to_contain_text("Export")
    assert (entries(tab), tab.url) == (before + 2, f"{board.url}/?search=Export")

    follow_link(f"{path}#main")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("Export")
    assert (entries(tab), tab.url) == (before + 4, f"{board.url}{path}#main")
    assert [cookie["sameSite"] for cookie in tab.context.cookies()] == ["Strict"]


def test_the_other_site_cannot_put_a_decision_under_a_click_that_was_meant_for_it(board, follow_link):
    task_id = board.create(confirm=False, git=False)
    board.reaches(task_id, "ready")
    tab = follow_link(f"/?token={TOKEN}")
    expect(tab.locator(".card")).to_be_visible()
    tab.add_init_script("addEventListener('DOMContentLoaded', () => (window.atFirst = document.body.innerHTML))")
    confirm = follow_link("/inbox").get_by_role("button", name="Confirm")
    tab.locator("html[data-live=yes]").wait_for()
    assert "data-settling" in tab.wait_for_function("() => window.atFirst").json_value()
    expect(confirm).to_be_enabled()

    # It can also load the page behind a window of its own, and close that between two clicks.
    confirm.evaluate("""(button) => {
        dispatchEvent(new Event("focus"));
        button.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 2 }));
    }""")
    expect(tab.locator("#toasts")).to_contain_text("That click was ignored")
    assert board.engine.task(task_id).confirmation
    confirm.click()
    board.reaches(task_id, "review")


def test_the_other_site_still_cannot_use_the_api(board, follow_link):
    tab = follow_link(f"/?token={TOKEN}")
    expect(tab.get_by_role("heading", name="No tasks yet")).to_be_visible()

    expect(follow_link("/api/state").locator("body")).to_contain_text("unauthorized")

    # A plain-text form can send valid JSON, with its "=" inside the title.
    name, value = json.dumps({"type": "create_task", "title": "a=b"}).split("=")
    form = f"""<form method="post" action="{board.url}/api/action" enctype="text/plain">
        <input name='{name}' value='{value}'><button>Send</button></form>"""
    tab.route(OTHER_SITE, lambda route: route.fulfill(content_type="text/html", body=form))
    tab.goto(OTHER_SITE)
    tab.get_by_role("button").click()
    expect(tab.locator("body")).to_contain_text("foreign_origin")
    assert board.engine.position == 0
