import os

import pytest

from tests.web.browser import install
from tests.web.browser.board import TOKEN, Board


@pytest.fixture
def board(tmp_path, project, request):
    """An indirect parameter adds keys to the configuration."""
    served = Board(tmp_path / "home", project, **getattr(request, "param", {}))
    yield served
    served.close()


@pytest.fixture(scope="module")
def browser_name():
    return os.environ.get("TEST_BROWSER", "chromium")


# Module scope, not session scope: while Playwright is open, this thread has an event loop and `asyncio.run` fails.
@pytest.fixture(scope="module")
def browser(browser_name):
    from playwright.sync_api import expect, sync_playwright

    program = install.firefox() if browser_name == "firefox" else install.chromium()
    assert program, f"{browser_name} {install.MISSING}"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        # Neither browser can resolve a host name, so each reaches only the test's own server.
        if browser_name == "firefox":
            offline = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0}
            # This channel drives an ordinary Firefox, over WebDriver BiDi.
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=program, firefox_user_prefs=offline)
        else:
            yield playwright.chromium.launch(executable_path=program, args=install.CHROMIUM_OFFLINE)


@pytest.fixture
def problems():
    """What has gone wrong in the test's tabs. A test that causes a problem on purpose takes it out."""
    found = []
    yield found
    assert not found


@pytest.fixture
def tab(browser, problems):
    """Yield a page. ``tab.context.new_page()`` opens a second tab of the same browser.

    The test fails if any tab throws, violates its security policy, opens an alert or calls another host.
    """
    context = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    context.set_default_timeout(60_000)
    context.on("weberror", lambda thrown: problems.append(thrown.error))
    context.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    context.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    context.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url))
    yield context.new_page()
    context.close()


@pytest.fixture
def visit(board, tab):
    def go(path, tab=tab):
        tab.goto(f"{board.url}{path}{'&' if '?' in path else '?'}token={TOKEN}")
        tab.locator("html[data-live=yes]").wait_for()
        return tab

    return go
