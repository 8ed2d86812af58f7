"""What a page says when its server is frozen or slow, and when one of its own scripts fails."""

import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.full

RECORD_NOTICES = """() => {
  const notice = document.getElementById("connection");
  window.notices = [];
  new MutationObserver(() => notices.push(notice.textContent)).observe(notice, { childList: true });
}"""
COUNT_HEARTBEATS = """() => {
  window.heartbeats = 0;
  new EventSource("/api/events?heartbeat=true").addEventListener("heartbeat", () => heartbeats++);
}"""
FAULTS = {
    "rendering": 'document.addEventListener("rendering", () => { throw new TypeError("Broken on purpose"); })',
    "rendered": 'document.addEventListener("rendered", async () => { throw new TypeError("Broken on purpose"); })',
    "patch": 'Node.prototype.isEqualNode = () => { throw new TypeError("Broken on purpose"); }',
}


@contextmanager
def frozen(board):
    """Stop the server's event loop. As with a stopped process, the kernel still accepts its connections."""
    thaw, stopped = threading.Event(), threading.Event()
    board.server._loop.call_soon_threadsafe(lambda: (stopped.set(), thaw.wait()))
    try:
        assert stopped.wait(60)
        yield
    finally:
        thaw.set()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_script_error_is_reported_as_that_and_updates_go_on(board, visit, problems, fault):
    page = visit("/")
    page.evaluate(RECORD_NOTICES)
    page.evaluate(f"() => {{ {FAULTS[fault]} }}")

    for title in "First", "Second":
        board.create(title, auto_decompose=False)
        expect(page.locator("#column-todo")).to_contain_text(title)

    expect(page.locator("#toasts p")).to_contain_text(["A script on this page failed"])
    expect(page.locator("#toasts pre")).to_have_text(["TypeError: Broken on purpose"])
    assert page.evaluate("notices") == []
    page.close()
    assert {error.message for error in problems} == {"Broken on purpose"}
    problems.clear()


def test_a_frozen_server_brings_a_notice_ends_a_waiting_action_and_is_noticed_when_it_is_back(board, visit):
    page = visit("/new")
    page.get_by_label("Title").fill("Only once")

    with frozen(board):
        page.keyboard.press("Enter")
        # Until the page's own requests time out, after two minutes, only the missing heartbeat can show this.
        expect(page.locator("#connection")).to_contain_text("the server is not responding", timeout=20_000)
        expect(page.get_by_role("alert")).to_contain_text("did not respond", timeout=20_000)
        expect(page.locator("form[aria-busy]")).to_have_count(0)

    expect(page.locator("#connection")).to_be_empty()
    page.get_by_label("Title").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Only once")
    assert sum(column.total for column in board.engine.board().columns) == 1


def test_a_slow_page_of_a_live_server_is_not_called_disconnected(board, visit, monkeypatch):
    page = visit("/")
    page.evaluate(RECORD_NOTICES)
    proceed, workspaces = threading.Event(), board.engine.workspaces
    monkeypatch.setattr(board.engine, "workspaces", lambda: proceed.wait() and workspaces())

    try:
        board.create("Worth the wait", auto_decompose=False)
        page.evaluate(COUNT_HEARTBEATS)
        # That is longer than the silence after which a server counts as frozen.
        page.wait_for_function("() => heartbeats >= 5")
        expect(page.locator(".card")).to_have_count(0)
    finally:
        proceed.set()

    expect(page.locator("#column-todo")).to_contain_text("Worth the wait")
    expect(page.locator("#connection")).to_be_empty()
    assert not [notice for notice in page.evaluate("notices") if "Disconnected" in notice]
