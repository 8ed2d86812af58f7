"""Watching and telling running workers, the limit on waiting reviews, and commands that stay allowed, in Chromium."""

import asyncio
from queue import SimpleQueue

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import hand_in, hang, step
from tests.support import eventually, files_at, write
from tests.web.browser.hostile import MARKUP, SHOWN
from tests.web.browser.test_workflows import accept, expand, follow, press

pytestmark = pytest.mark.full


def directed(board, title):
    """Return a function that has the worker ``title`` call a function of its session, and waits for nothing."""
    orders = SimpleQueue()

    async def worker(session):
        while True:
            while orders.empty():  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            if asyncio.iscoroutine(result := (order := orders.get())(session)):
                await result
            if order is hand_in:
                return

    board.agents.acts[title] = worker
    return orders.put


def test_a_workers_activity_and_files_follow_it_without_any_event(board, visit):
    order = directed(board, "one")
    task = board.create(subtasks=(step("one"), step("two", "one")))
    (session,) = eventually(lambda: board.agents.of("one"))
    page = visit(f"/tasks/{task}")
    one, two = (page.locator(f"#activity-{subtask.id}") for subtask in board.engine.task(task).subtasks)
    for words in "Working", str(session.directory), "tokens and cost not reported":
        expect(one).to_contain_text(words)
    expect(two).to_contain_text("Waiting for one")

    position = board.engine.position
    order(lambda session: session.output(f"[execute] `make` {MARKUP}\n"))
    expect(one.locator(".latest")).to_contain_text("[execute] `make` \"'></textarea><img", timeout=15_000)
    follow(one.page, "Work in progress")
    expect(page.locator(".empty")).to_contain_text("No work in progress on “one”")
    order(lambda session: write(session.directory, {"README.md": f"{MARKUP}\n", 'a "é" b/c.py': "x = 1\n"}))
    expect(page.locator("tr.added td:last-child")).to_have_text([SHOWN, "x = 1"], timeout=15_000)
    assert (board.engine.position, page.locator("img, [data-line]").count()) == (position, 0)

    order(lambda session: session.report_usage(ww.Usage(tokens=12_400, cost=0.004)))
    order(hand_in)
    board.reaches(task, "review")
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_visible()
    expect(page.locator(".file b")).to_have_text(["README.md", 'a "é" b/c.py', "two.txt"])
    assert "12,400 tokens, cost 0.0040" in board.html(f"/sessions/{session.id}")


def test_messages_reach_the_task_or_one_worker_and_typing_is_never_lost(board, visit):
    order, board.agents.acts["two"] = directed(board, "one"), hang
    task = board.create(subtasks=(step("one"), step("two")))
    eventually(lambda: len(board.agents.sessions) == 2)
    order(lambda session: write(session.directory, {"draft.txt": "kept"}))
    page = visit(f"/tasks/{task}")
    other = page.context.new_page()
    other.goto(page.url)
    one, two = (f"#activity-{subtask.id}" for subtask in board.engine.task(task).subtasks)
    other.locator(f"{two} summary").click()
    other.get_by_label("Message to “two”").fill("Half a thou")
    other.locator(two).get_by_label("Now (interrupt)").check()

    box = page.get_by_label("Message to the workers")
    box.fill("x" * 8001)
    press(page.locator("#messages"), "Send")
    expect(page.get_by_role("alert")).to_contain_text("Cannot send the message")
    expect(box).to_have_value("x" * 8001)
    box.fill("Use <b>tabs</b>.")
    box.press("Control+Enter")
    expect(box).to_have_value("")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(other.locator(".instruction")).to_contain_text("Not read yet Use <b>tabs</b>. Waiting for “one”, “two”.")
    order(lambda session: session.tools["update_progress"].call({"note": "Indenting"}))
    expect(other.locator(one)).to_contain_text("Indenting")
    expect(other.locator(".instruction")).to_contain_text("Waiting for “two”.")

    expect(other.locator(two).get_by_label("Now (interrupt)")).to_be_checked()
    expect(other.get_by_label("Message to “two”")).to_have_value("Half a thou")
    press(other.locator(two), "Send")
    expect(page.locator(".instruction .badge")).to_have_text(["Read", "Read"])
    expect(page.locator(".instruction").last).to_contain_text("To “two”")
    expect(page.locator(two)).to_contain_text("Started afresh")
    (restarted,) = eventually(lambda: board.agents.of("two")[1:])
    assert restarted.brief.feedback == ("Use <b>tabs</b>.", "Half a thou")
    assert len(board.agents.of("one")) == 1

    del board.agents.acts["one"], board.agents.acts["two"]
    other.get_by_label("Message to the workers").fill("Too late")
    follow(page, "Plan")
    for title in "one", "two":
        subtask = page.get_by_role("region", name=title, exact=True)
        expand(subtask, "Reject this subtask")
        subtask.get_by_label("What should change?").fill("Finish.")
        press(subtask, "Redo")
        accept(page, "Its worker's files are kept.")
        expect(subtask).to_contain_text("round 2")
    assert files_at(board.project, board.reaches(task, "review").commit)["draft.txt"] == "kept"
    expect(other.locator("#toasts pre")).to_have_text("Too late")
    follow(page, "Review")
    expect(page.locator("#comments")).to_contain_text("Half a thou")


@pytest.mark.parametrize("board", [{"max_waiting_reviews": 1}], indirect=True)
def test_a_held_task_follows_the_other_tasks_and_a_command_stays_allowed(board, visit):
    answers = []

    async def ask_twice(session):
        request = ww.PermissionRequest("Clean", f"rm -rf {MARKUP}")
        answers.extend([await session.ask_permission(request), await session.ask_permission(request)])
        await hang(session)

    board.agents.acts["Held"] = ask_twice
    first, held = board.in_review("First"), board.create("Held")
    cards = visit("/")
    page = cards.context.new_page()
    page.goto(f"{board.url}/tasks/{held}")
    why = "1 task is in review or on its way there, and max_waiting_reviews is 1"
    expect(cards.locator(f"#card-{held}")).to_contain_text(why)
    expect(page.locator("#held")).to_contain_text(why)

    board.engine.send(ww.ApproveTask(first.id))
    expect(cards.locator(f"#card-{held}")).not_to_contain_text("max_waiting_reviews")
    expect(page.locator("#held")).to_have_count(0)
    expect(page.locator("#activity .badge")).to_have_text("Needs permission")
    press(page, "Allow for this task")

    expect(page.locator("#allowed pre")).to_have_text(f"rm -rf {SHOWN}")
    assert eventually(lambda: answers) == [True, True]
