"""A coordinator's task on the board: its plan is open, and each worker is blocked and resumed separately."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.coordinator.support import job
from tests.engine.agents import hand_in, step, titled
from tests.support import eventually
from tests.web.browser.test_workflows import accept, follow, press


async def ask(session):
    if "Use CSV." in session.brief.feedback:
        await hand_in(session)
    else:
        await session.tools["ask_person"].call({"question": "Which format?"})


async def give_up(session):
    await session.tools["report_blocker"].call({"reason": "No network."})


@pytest.fixture
def task_id(board):
    """Return the task of a conversation whose worker `export` has asked the user a question."""
    board.agents.acts |= {"export": ask, "mine": give_up}
    conversation = board.engine.conversation(board.project, confirmed_by=ww.Actor("human"))
    # Playwright may have an event loop on this thread.
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, conversation.tools["delegate"].call(job("export"))).result()
    eventually(board.engine.inbox)
    return conversation.task_id


def test_a_question_marks_its_card_and_the_plan_says_that_it_is_open(board, task_id):
    assert "Needs you" in board.html("/")
    for words in "Question from a worker", "Which format?", "Open plan", "may delegate more", "Close the plan":
        assert words in board.html(f"/tasks/{task_id}/plan")


@pytest.mark.full
def test_each_answer_goes_to_one_worker_and_closing_the_plan_brings_review(board, task_id, visit):
    engine = board.engine
    engine.send(ww.RaiseBudget(task_id, ww.Budget(sessions=1)))
    engine.send(ww.EditSubtasks(task_id, add=(step("mine"),)))
    page = visit(f"/tasks/{task_id}/plan")
    page.get_by_label("Sessions").fill("20")
    press(page, "Raise the limit and continue")
    mine = page.locator(".callout", has_text="No network.")
    mine.wait_for()
    del board.agents.acts["mine"]
    press(mine, "Retry")
    eventually(lambda: titled(engine.task(task_id), "mine").delivery)
    assert len(board.agents.of("export")) == 1

    page.get_by_role("region", name="Question from a worker").get_by_label("Your answer").fill("Use CSV.")
    press(page, "Answer")
    expect(page.locator(".callout")).to_contain_text("All subtasks so far are done")
    press(page, "Close the plan")
    accept(page, "its next delegation will create a new task")
    follow(page, "Open the review")
    expect(page.locator("#subtask-evidence").get_by_text("export")).to_be_visible()
