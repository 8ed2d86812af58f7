"""Checks for every page: markup is escaped, axe-core finds no serious problem, and the page fits a phone's width."""

import json
import re

import pytest
from playwright.sync_api import expect
from starlette.routing import compile_path

from tests.web.browser import hostile, install
from tests.web.browser.board import TABS
from worksworn.interfaces.web import pages

pytestmark = pytest.mark.full

EXPAND_ALL = "document.querySelectorAll('details').forEach((fold) => (fold.open = true))"
AUDIT = """async (only) => {
  const { violations, passes } = await axe.run({ resultTypes: ["violations"], ...(only && { runOnly: only }) });
  if (!passes.some((rule) => rule.id === "color-contrast")) return ["no contrast was measured"];
  return violations
    .filter((rule) => ["serious", "critical"].includes(rule.impact))
    .flatMap((rule) => rule.nodes.slice(0, 3).map((node) => `${rule.id}: ${node.html.slice(0, 120)}`));
}"""
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


def test_an_uncaught_error_in_any_tab_would_fail_a_test(visit, tab, problems):
    second = visit("/inbox", tab.context.new_page())
    for mistake in "setTimeout(() => missing())", "setTimeout(() => Promise.reject(new Error('unhandled')))":
        with second.context.expect_event("weberror"):
            second.evaluate(mistake)

    assert [re.search("missing|unhandled", problem.message)[0] for problem in problems] == ["missing", "unhandled"]
    problems.clear()


def test_markup_runs_nothing_and_loads_nothing(board, visit):
    shown = ""
    for path in hostile.fill(board):
        page = visit(path)
        assert page.locator("img, main script, a[href*='script:' i]").count() == 0
        shown += page.locator("main").text_content()
        if path.endswith("/changes"):
            page.locator("[data-line]").first.click()
            page.keyboard.insert_text(hostile.MARKUP)
            expect(page.locator("#line-comments")).to_contain_text(f"{hostile.FILE}:1 \"'></textarea><img")
            page.get_by_role("button", name="Cancel task").click()
            assert page.locator("img").count() == 0

    assert [field for field in hostile.FIELDS if hostile.as_shown(field) not in shown] == []


def test_the_demo_has_tasks_in_every_state_and_accessible_pages(cli, tab, tmp_path):
    assert install.AXE.is_file(), f"axe-core {install.MISSING}"
    cli.env = {"TMPDIR": str(tmp_path)}
    served = json.loads(cli.start("demo", "--serve", "--json").stdout.readline())
    tab.goto(served["link"])
    for column, state in ("todo", "Ready"), ("review", "Review"), ("done", "Not landed"):
        expect(tab.locator(f"#column-{column}")).to_contain_text(state)
    for state in "Blocked", "Needs permission", "In progress":
        expect(tab.locator("#column-in-progress .badge", has_text=state)).to_have_count(1)
    for title, badge in ("CSV", "Proven"), ("price code", "1 flag"):
        expect(tab.locator(".card", has_text=title)).to_contain_text(badge)
    export, prices, search, stock, receipts = (
        tab.get_by_role("link", name=name).get_attribute("href")
        for name in ("CSV", "price code", "Search", "stock", "receipt")
    )
    tab.goto(served["url"] + receipts)
    paths = ["/?select=1", "/?search=nothing", "/inbox", "/queue", "/lineage", "/stats", "/settings", "/new"]
    paths += [*(f"{export}/{name}" for name in TABS), search, f"{stock}/plan", f"{stock}/contract", "/tasks/nothing"]
    paths += [prices, tab.get_by_role("link", name="Open the transcript").get_attribute("href")]
    tab.goto(served["url"] + prices)
    paths.append(tab.locator("a[href^='/logs/']").first.get_attribute("href"))
    unvisited = {
        route for route in pages._VIEWS if not any(compile_path(route)[0].match(p.split("?")[0]) for p in paths)
    }
    assert unvisited == {"/sessions/{session}/text", "/logs/{subject}/{log}/download"}, "Only these are no pages."
    tab.add_init_script(path=install.AXE)
    found = []

    def audit(name):
        tab.emulate_media(color_scheme="light")
        found.extend((name, "light", problem) for problem in tab.evaluate(AUDIT, None))
        # Both themes have the same markup, so check only the colours of the dark one.
        tab.emulate_media(color_scheme="dark")
        found.extend(
            (name, "dark", problem) for problem in tab.evaluate(AUDIT, ["color-contrast", "link-in-text-block"])
        )

    for path in paths:
        tab.goto(served["url"] + path)
        tab.evaluate(EXPAND_ALL)
        if path.endswith("/changes"):
            tab.locator("[data-line]").first.press("Enter")
        audit(path)
        tab.set_viewport_size({"width": 360, "height": 800})
        found += [(path, "wider than a phone")] * (tab.evaluate(OVERFLOW) > 0)
        tab.set_viewport_size({"width": 1280, "height": 800})
    for path, button in ("/new", "Browse"), (export, "Cancel task"), (prices, "Approve and land"):
        tab.goto(served["url"] + path)
        tab.get_by_role("button", name=button).click()
        audit(button)

    assert found == []
    assert not cli.home.exists()
