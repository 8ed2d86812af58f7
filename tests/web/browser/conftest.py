import pytest

from tests.web.browser import install
from tests.web.browser.board import TOKEN, Board


@pytest.fixture
def board(tmp_path, project, request):
    """An indirect parameter adds keys to the configuration."""
    served = Board(tmp_path / "home", project, **getattr(request, "param", {}))
    yield served
    served.close()


# Module scope, not session scope: while Playwright is open, this thread has an event loop and `asyncio.run` fails.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    assert install.chromium(), f"Chromium {install.MISSING}"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        # The browser can resolve no host except the test's own server.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=install.chromium(), args=offline)


@pytest.fixture
def tab(browser):
    """Yield a page. ``tab.context.new_page()`` opens a second tab of the same browser.

    The test fails if any tab throws, violates its security policy, opens an alert or calls another host.
    """
    context = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    context.set_default_timeout(60_000)
    problems = []
    context.on("weberror", lambda thrown: problems.append(thrown.error))
    context.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    context.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    context.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url))
    yield context.new_page()
    context.close()
    assert not problems


@pytest.fixture
def visit(board, tab):
    def go(path, tab=tab):
        tab.goto(f"{board.url}{path}{'&' if '?' in path else '?'}token={TOKEN}")
        tab.locator("html[data-live=yes]").wait_for()
        return tab

    return go
