"""How the board shows usage limits, an unknown model and the final check's findings."""

import time

import attrs
import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import evidence, hand_in, step
from tests.support import eventually
from tests.web.browser.test_workflows import as_displayed, expand, follow, press

pytestmark = pytest.mark.full


def test_a_long_usage_limit_is_in_the_inbox_and_a_retry_ends_it(board, visit):
    async def limited(session):
        del board.agents.acts["Export"]
        return ww.AgentExit("usage_limit", "Weekly limit", time.time() + 6 * 86_400)

    board.agents.acts["Export"] = limited
    task = board.reaches(board.create(), "blocked")
    page = visit("/inbox")
    expect(page.locator(".callout")).to_contain_text(as_displayed(task.blocked_reason), ignore_case=True)
    expect(page.get_by_role("link", name="Change the agent or folder")).to_be_visible()

    press(page, "Retry")

    assert board.reaches(task.id, "review").subtasks[0].attempt == 1


def test_the_review_and_the_contract_form_have_the_users_words_and_a_failed_verification_is_open(board, visit):
    theirs = "get_bool treats 'off' as False & <b>"

    async def planner(session):
        await session.tools["submit_plan"].call(ww.Plan((step("one"),), (ww.Criterion("get_bool exists", "a1"),)))

    async def final_check(session):
        records = (ww.Verification("read cli.py", "It ignores off.", False),)
        await session.tools["submit_evidence"].call(attrs.evolve(evidence(session.brief), verification=records))

    board.agents.acts = {"planner": planner, "final-check": final_check}
    task = board.reaches(board.create(planner=True, acceptance=(theirs, "It is typed"), auto_start=False), "ready")
    page = visit(f"/tasks/{task.id}/contract")
    expand(page, "Edit the contract")
    expect(page.locator("textarea[name=acceptance]")).to_have_value(f"{theirs}\nIt is typed")

    press(page, "Start")
    board.reaches(task.id, "review")
    follow(page, "Review")

    expect(page.locator(".verdict p").first).to_have_text(theirs)
    expect(page.locator("#flags")).to_contain_text("It ignores off.")
    expect(page.locator("#claims pre")).to_be_visible()


def test_a_short_wait_is_on_the_tasks_page_where_it_is_ended_or_the_task_is_moved(board, visit):
    async def limited(session):
        if session.agent == "other":
            return await hand_in(session)
        return ww.AgentExit("usage_limit", resume_at=time.time() + 3600)

    board.agents.acts["Export"] = limited
    task = board.create(agent="first")
    page = visit(f"/tasks/{task}/flow")
    expect(page.locator("#wait")).to_contain_text("Waiting for first")

    press(page, "Retry now")
    eventually(lambda: [session.ending for session in board.engine.task(task).sessions] == ["usage_limit"] * 2)
    page = visit(f"/tasks/{task}/flow")
    page.get_by_label("Another agent").fill("other")
    press(page, "Switch agent")
    press(page, "Confirm")

    assert board.reaches(task, "review").sessions[-1].agent == "other"


def test_a_model_that_blocks_a_task_is_emptied_in_the_contract(board, visit):
    async def unknown(session):
        raise ww.Refused("unknown_model", "it has no such model")

    board.agents.acts["Export"] = unknown
    task = board.reaches(board.create(model="nope"), "blocked")
    page = visit(f"/tasks/{task.id}/contract")
    expand(page, "Edit the contract")
    page.get_by_label("Model").fill("")
    press(page, "Save the contract")

    eventually(lambda: board.engine.task(task.id).contract.pins.model is None)
