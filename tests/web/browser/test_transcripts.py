"""Choosing a node changes the panel in place, and a running transcript follows its end for a reader who is there."""

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import hand_in, step
from tests.support import eventually
from tests.web.browser.test_flow_graph import node
from tests.web.browser.test_steering import directed

pytestmark = pytest.mark.full

GAP = "(log) => log.scrollHeight - log.scrollTop - log.clientHeight"
COPIED = """(log) => {
  getSelection().selectAllChildren(log);
  const text = getSelection().toString();
  getSelection().removeAllRanges();
  return text;
}"""
FIRST_IN_SIGHT = """(log) => {
  const { top, left } = log.getBoundingClientRect();
  const { offsetNode, offset } = document.caretPositionFromPoint(left + 20, top + 20);
  return offsetNode.data.slice(offset, offset + 30);
}"""


def lines(name, characters):
    return "".join(f"{name} {number:05} {'.' * 40}\n" for number in range(characters // 50)) + f"end of {name}\n"


def say(order, log, name, characters):
    order(lambda session: session.output(lines(name, characters)))
    expect(log).to_contain_text(f"end of {name}")


def scroll_up(log):
    log.hover()
    log.page.mouse.wheel(0, -2000)
    expect(log.page.get_by_role("button", name="Go to the end")).to_be_visible()


def test_clicking_a_node_brings_its_transcript_on_screen_without_a_reload_and_back_returns(board, visit):
    async def talk(session):
        await session.output(lines(session.brief.subtask.title, 5000))
        await hand_in(session)

    board.agents.acts |= {"one": talk, "two": talk}
    task = board.in_review(subtasks=(step("one"), step("two", "one")), final_check=False)
    page = visit(f"/tasks/{task.id}/flow")
    page.evaluate("window.isSameDocument = true")
    log = page.locator("#transcript pre")

    for title, width in ("one", 1280), ("two", 390):
        page.set_viewport_size({"width": width, "height": 700})
        page.evaluate("scrollTo(0, 0)")
        node(page, title).click()
        expect(log).to_contain_text(f"end of {title}")
        expect(log).to_be_in_viewport(ratio=1)
        expect(page.locator("#transcript")).to_be_focused()
        assert log.evaluate(GAP) < 8
    page.go_back()
    expect(log).to_contain_text("end of one")
    expect(node(page, "one")).to_have_attribute("aria-current", "true")
    page.go_back()
    expect(node(page, "Review")).to_have_attribute("aria-current", "true")
    assert page.evaluate("window.isSameDocument")


def test_the_flow_follows_the_transcript_of_the_node_that_it_picks_unless_the_reader_has_scrolled_up(board, visit):
    first, second = directed(board, "one"), directed(board, "two")
    second(lambda session: session.output(lines("early", 3000)))
    task = board.create(subtasks=(step("one"), step("two", "one")))
    page = visit(f"/tasks/{task}/flow")
    log = page.locator("#transcript pre")
    say(first, log, "one", 100)

    first(hand_in)
    expect(log).to_contain_text("end of early")
    assert log.evaluate(GAP) < 8
    for name in "past 40,000", "past 80,000":
        say(second, log, name, 38_000)
        assert log.evaluate(GAP) < 8

    scroll_up(log)
    reading = log.evaluate(FIRST_IN_SIGHT)
    say(second, log, "much more", 200_000)
    second(hand_in)
    board.reaches(task, "review")
    expect(node(page, "Review")).to_contain_text("Needs you")
    log.hover()
    assert log.evaluate(FIRST_IN_SIGHT) == reading
    page.get_by_role("button", name="Go to the end").click()
    assert log.evaluate(GAP) < 8


def test_a_sessions_page_follows_at_a_cost_that_does_not_grow_and_stays_when_the_session_ends(board, visit):
    order = directed(board, "one")
    task = board.create(subtasks=(step("one"),))
    (session,) = eventually(lambda: board.agents.of("one"))
    page = visit(f"/sessions/{session.id}")
    log = page.locator(".transcript pre")
    expect(log).to_have_text("No output yet.")

    said = ""
    for name in "a", "b", "c":
        say(order, log, name, 35_000)
        said += lines(name, 35_000)
        assert log.evaluate(GAP) < 8
    order(lambda session: session.output("<b>é\x1b[2J half"))
    order(lambda session: session.output(" a line"))
    expect(log).to_contain_text("half a line")
    assert log.text_content() == log.evaluate(COPIED) == said + "<b>é\\x1b[2J half a line"

    say(order, log, "huge", 1_000_000)
    assert len(log.text_content()) < 200_000
    page.reload()
    expect(log).to_be_in_viewport(ratio=1)
    sizes = []
    page.on(
        "response", lambda response: "/sessions/" in response.url and sizes.append(response.headers["content-length"])
    )
    order(lambda session: session.report_usage(ww.Usage(tokens=12_400)))
    expect(page.locator("main header")).to_contain_text("12,400 tokens")
    say(order, log, "little", 100)
    assert log.evaluate(GAP) < 8
    assert max(map(int, sizes)) < 20_000

    scroll_up(log)
    reading = log.evaluate(FIRST_IN_SIGHT)
    order(lambda session: session.output("last words"))
    order(hand_in)
    board.reaches(task, "review")
    expect(page.locator("main header")).to_contain_text("Finished")
    expect(log).to_contain_text("last words")
    assert log.evaluate(FIRST_IN_SIGHT) == reading
    page.get_by_role("link", name="Read from the start").click()
    expect(log).to_contain_text("a 00000")
    expect(page.get_by_role("link", name="Next")).to_be_in_viewport()
