"""Whatever a program printed is shown once, bounded, in its colours and at its failure, with a way to all of it."""

import re

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.support import commit, eventually, write
from tests.web.browser import install
from tests.web.browser.test_every_page import AUDIT, OVERFLOW
from tests.web.browser.test_workflows import expand

pytestmark = pytest.mark.full

FAILURE = "FAILED test_total - 3 != 4"
# It fails in the middle of LINES lines, if the file `broken` exists.
NOISY = r"""
half=$(( ${1:-800} / 2 ))
seq -f 'case %g of the suite is fine, and takes up some room' $half
[ -e broken ] && printf '10%%\r90%%\r\033[2K\033[1;31mFAILED\033[0m test_total - 3 != 4\n'
seq -f 'later case %g is fine, and takes up some room too' $half
[ ! -e broken ]
"""


def configure(board, toml='[checks]\ntests = "sh noisy.sh"\n', **files):
    commit(board.project, {"noisy.sh": NOISY, "worksworn.toml": toml, **files})


def assert_opens_at_the_failure(box, command="sh noisy.sh"):
    box.scroll_into_view_if_needed()
    row = box.locator(".failure", has_text=FAILURE)
    expect(row).to_be_in_viewport(ratio=0.9)
    assert row.inner_text().strip() == FAILURE
    red, plain = (each.evaluate("e => getComputedStyle(e).color") for each in (row.locator("span"), row))
    assert red != plain
    assert "monospace" in row.evaluate("e => getComputedStyle(e).fontFamily")
    assert box.bounding_box()["height"] < 600
    if command:
        expect(box.locator(".output-command")).to_have_text(command)


def shown_times(page):
    return page.locator("main").inner_text().count(FAILURE)


def test_a_review_opens_a_failing_check_at_its_failure_and_links_the_whole_log(board, visit):
    configure(board, '[checks]\ntests = { run = "sh noisy.sh 80000", when = "final", proof = false }\n')
    board.agents.acts["Export"] = {"broken": ""}
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/review")
    box = page.locator("#checks .output")

    assert_opens_at_the_failure(box, "sh noisy.sh 80000")
    assert shown_times(page) == 1
    # The worker that was sent back got the failure too.
    assert "test_total - 3 != 4" in board.agents.of("Export")[-1].prompt

    box.locator("pre").evaluate("e => e.scrollTop = 0")
    board.create("Another", auto_decompose=False, planner=True)
    expect(page.locator("#waiting")).to_have_text("2")
    assert box.locator("pre").evaluate("e => e.scrollTop") == 0

    page.get_by_role("link", name="Open the whole log").click()
    assert_opens_at_the_failure(page.locator(".output"), "sh noisy.sh 80000")
    expect(page.locator(".pager")).to_contain_text("40,001 to 41,000 of 80,001 lines")
    page.get_by_role("link", name="Previous").click()
    expect(page.locator(".output-row").last).to_contain_text("case 40000 of")
    expect(page.get_by_role("link", name="Go to the failure")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes().count(b"\n") == 80_001


def test_a_blocked_card_is_short_and_the_timeline_shows_each_output_at_its_failure(board, visit):
    configure(board)
    board.agents.acts["Export"] = {"broken": ""}
    task = board.reaches(board.create(), "blocked")

    expect(visit("/").locator(".card > p")).to_have_text(re.compile(r"The check 'tests' failed\.$"))
    for path in "/inbox", f"/tasks/{task.id}/plan", f"/tasks/{task.id}/flow":
        page = visit(path)
        card = page.locator(".callout").first
        assert_opens_at_the_failure(card.locator(".output"))
        assert card.bounding_box()["height"] < 800
        # An earlier attempt's output is another one, which the timeline may open.
        links = page.get_by_role("link", name="Open the whole log").evaluate_all("all => all.map((a) => a.href)")
        assert shown_times(page) == len(set(links)), path

    logs = set()
    for event in page.locator("#timeline .event:has(.failure)").all():
        if event.get_attribute("open") is None:
            event.locator("summary").first.click()
        assert_opens_at_the_failure(event.locator(".output"))
        assert '": ' not in event.inner_text()
        logs.add(event.get_by_role("link", name="Open the whole log").get_attribute("href"))
    assert len(logs) == board.engine.config.max_attempts


def test_a_failed_landing_shows_its_output_once(board, visit):
    configure(board)
    task = board.in_review()
    commit(board.project, {"broken": ""})
    board.engine.send(ww.ApproveTask(task.id))
    job = board.engine.send(ww.LandTask(task.id)).id
    eventually(lambda: board.engine.queue.job(job).state == "failed")

    for path in f"/tasks/{task.id}/review", "/inbox", "/queue":
        page = visit(path)
        if path == "/queue":
            expand(page, "Why it failed")
        assert_opens_at_the_failure(page.locator(".output", has_text=FAILURE))
        assert shown_times(page) == 1, path


def test_a_setup_a_hook_and_an_agent_that_fail_are_shown_in_the_same_way(board, visit):
    async def crash(session):
        raise ww.Refused("agent_unavailable", f"The agent exited. Its last output:\n\x1b[31mFAILED\x1b[m{FAILURE[6:]}")

    def card_of(title):
        task = board.reaches(board.create(title), "blocked")
        page = visit(f"/tasks/{task.id}/plan")
        assert shown_times(page) == 1
        return page.locator(".callout .output")

    def assert_links_its_log(box, command):
        assert_opens_at_the_failure(box, command)
        box.get_by_role("link", name="Open the whole log").click()
        expect(box.page.locator(".crumbs")).to_contain_text("801 lines")

    board.agents.acts |= {"Crash": crash, "Hook": {"broken": ""}}
    assert_opens_at_the_failure(card_of("Crash"), None)

    configure(board, "")
    write(board.project, {".git/hooks/pre-commit": "#!/bin/sh\nsh noisy.sh\n"})
    (board.project / ".git/hooks/pre-commit").chmod(0o755)
    assert_links_its_log(card_of("Hook"), None)

    (board.project / ".git/hooks/pre-commit").unlink()
    configure(board, 'setup = ["sh noisy.sh"]\n[checks]\none = "true"\ntwo = "true"\n', broken="")
    assert_links_its_log(card_of("Setup"), "sh noisy.sh")


def test_every_colour_is_readable_in_both_themes_on_a_card_and_in_the_log(board, visit, tab):
    colours = r"for n in 2 7 30 31 32 33 34 35 36 37 41 47; do printf '\033[%smtext\033[m ' $n; done"
    configure(board, **{"noisy.sh": f"{colours}; echo; {colours}; echo FAILED; exit 1"})
    board.reaches(board.create(), "blocked")
    tab.add_init_script(path=install.AXE)
    tab.set_viewport_size({"width": 390, "height": 900})
    log = visit("/inbox").get_by_role("link", name="Open the whole log").get_attribute("href")

    for path in "/inbox", log:
        expect(visit(path).locator(".ansi-cyan")).to_have_count(2)
        for theme in "light", "dark":
            tab.emulate_media(color_scheme=theme)
            assert (tab.evaluate(AUDIT, None), tab.evaluate(OVERFLOW)) == ([], 0), (path, theme)
