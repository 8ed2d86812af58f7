"""The Flow tab tells the truth about failures, repairs and parents, and its timeline can be read."""

import asyncio
import re
from threading import Event

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import hand_in, step
from tests.support import commit, eventually, write

pytestmark = pytest.mark.full

LONG_FAILURE = "seq 400; echo 'FAILED test_price.py::test_total'; seq 401 800; exit 1"


def node(page, title):
    return page.locator(".node", has=page.locator("b", has_text=re.compile(f"^{title}$")))


def expect_node(page, title, tone, words):
    expect(node(page, title)).to_contain_text(words)
    expect(node(page, title)).to_have_class(f"node {tone}")


async def until(event):
    while not event.is_set():  # noqa: ASYNC110
        await asyncio.sleep(0.02)


async def say_nothing(session):
    await session.output("I give up.")


def test_a_failed_final_check_is_not_a_green_done(board, visit):
    async def fail(session):
        await hand_in(session, "fail")

    for act, tone, words in (
        (fail, "bad", "Failing verdict"),
        (say_nothing, "bad", "No verdict"),
        (None, "good", "Done"),
    ):
        board.agents.acts["final-check"] = act
        task = board.in_review()
        page = visit(f"/tasks/{task.id}/flow?node=final-check")
        expect_node(page, "Final check", tone, words)
        expect(page.locator(".mark")).to_have_text(["2 failed attempts"] * (act is say_nothing))
        assert board.engine.flow(task.id).layers[-2][0].state == "done"


def test_a_failing_check_is_on_the_final_checks_node_and_its_timeline_opens_at_the_failure(board, visit):
    broken = board.project.parent / "broken"
    task = board.in_review(checks=(ww.Check("tests", f"test ! -e {broken} || {{ {LONG_FAILURE}; }}"),))
    broken.touch()
    board.engine.send(ww.GenerateTaskEvidence(task.id))
    eventually(lambda: (now := board.engine.task(task.id)).status == "review" and not now.checks[0].passed, 10)
    page = visit(f"/tasks/{task.id}/flow")

    expect_node(page, "Final check", "bad", "Checks failed")
    node(page, "Final check").click()

    event = page.locator(".event", has_text="1 check failed on the finished work: tests")
    expect(event.locator(".output-row.failure")).to_have_text("FAILED test_price.py::test_total")
    expect(event.locator(".output-row.failure")).to_be_in_viewport()
    expect(event.locator("summary").first).to_be_in_viewport()
    expect(event.get_by_role("link", name="Open the whole log")).to_be_visible()
    sentences = page.locator(".event > summary").all_inner_texts()
    assert [each for each in sentences if re.search(r'[{}"]|task\.', each)] == []
    assert "The final check started." in " ".join(sentences)
    event.get_by_text("Stored event").click()
    expect(event.get_by_text('"outcome": "failed"')).to_be_visible()


def test_failed_attempts_leave_a_mark_that_outlasts_success_and_the_round(board, visit):
    async def fail_once(session):
        del board.agents.acts[session.brief.subtask.title if session.writes else session.brief.role]
        await session.output("I give up.")

    board.agents.acts |= dict.fromkeys(("planner", "one", "triage"), fail_once)
    board.agents.acts["two"] = lambda session: {"two.txt": "bad" if len(board.agents.of("two")) == 1 else "good"}
    task = board.in_review(planner=True, checks=(ww.Check("tests", f"! grep -q bad two.txt || {{ {LONG_FAILURE}; }}"),))
    board.engine.send(ww.RejectTask(task.id, "Again."))
    task = board.reaches(task.id, "review", 2)
    page = visit(f"/tasks/{task.id}/flow")

    for title in "Plan", "one", "two", "Review":
        expect(node(page, title).locator(".mark")).to_have_text("1 failed attempt")
    expect(node(page, "Final check").locator(".mark")).to_have_count(0)
    node(page, "two").click()
    expect(page.locator("#timeline-title")).to_have_text("two")
    expect(page.locator("#timeline .output:visible")).to_have_count(1)
    expect(page.locator("#timeline")).to_contain_text("An attempt at the subtask failed")
    page.get_by_role("link", name="Session 1 failed").click()
    expect(page.locator("#transcript header")).to_contain_text(re.compile("round 1, attempt 1.*Failed attempt", re.S))

    one = task.subtasks[0]
    (planner, _), triage, final = (
        [each.id for each in task.sessions if each.role == role] for role in ("planner", "triage", "final-check")
    )
    for session, role, part, place in (
        (planner, "Planner", "Plan", "Round 1, attempt 1"),
        (one.session_ids[1], "Worker", "one", "Round 1, attempt 2"),
        (one.session_ids[2], "Worker", "one", "Round 2, attempt 1"),
        (triage[0], "Triage", "Review", "Round 2, attempt 1"),
        (final[0], "Final check", "Final check", "Round 1, attempt 1"),
    ):
        visit(f"/sessions/{session}")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"{role} transcript")
        expect(page.locator("#whose")).to_contain_text(place)
        expect(page.locator("#whose a")).to_have_text(["Export", part])
        expect(page.get_by_role("link", name="Export")).to_have_attribute("href", f"/tasks/{task.id}")
    page.locator("#whose").get_by_role("link", name="Final check").click()
    expect(page.locator(f"#output-{final[0]}")).to_be_visible()


def test_a_repair_reads_as_one_and_has_its_transcript(board, visit):
    both_started, may_finish = Event(), Event()

    async def conflict(session):
        if len(board.agents.sessions) == 2:
            both_started.set()
        await until(both_started)
        write(session.directory, {"CHANGES": f"{session.brief.subtask.title}\n"})
        await hand_in(session)

    async def repair(session):
        await session.output(f"Repairing {session.brief.subtask.title}")
        session.report_usage(ww.Usage(tokens=1234))
        await until(may_finish)
        may_finish.clear()
        write(session.directory, {"CHANGES": f"repair {len(board.agents.of('repair'))}\n"})
        await hand_in(session)

    def follow_repair(number):
        title = eventually(lambda: board.agents.of("repair")[number:])[0].brief.subtask.title
        expect_node(page, title, "busy", "Repairing")
        expect(page.locator("#transcript pre")).to_have_text(f"Repairing {title}")
        expect(page.locator("#transcript header")).to_contain_text(f"repair of “{title}”, round 1, attempt 1")
        page.get_by_role("link", name="Transcript of the repair").last.click()
        expect(page.locator("main header")).to_contain_text(re.compile("Repair transcript.*1,234 tokens", re.S))
        expect(page.locator("#whose a")).to_have_text(["Export", title])
        visit(f"/tasks/{task}/flow")
        may_finish.set()
        expect_node(page, title, "good", "Merged")
        board.reaches(task, "review")

    board.agents.acts |= {"one": conflict, "two": conflict, "repair": repair}
    task = board.create(subtasks=(step("one"), step("two")))
    page = visit(f"/tasks/{task}/flow")
    follow_repair(0)

    commit(board.project, {"CHANGES": "theirs\n"})
    board.engine.send(ww.ApproveTask(task))
    board.engine.send(ww.LandTask(task))
    expect_node(page, "Review", "bad", "Landing failed")
    board.engine.send(ww.UpdateTask(task))
    follow_repair(1)
    expect(node(page, "Review").locator(".mark")).to_have_text("1 failed attempt")


@pytest.mark.parametrize("board", [{"max_waiting_reviews": 1}], indirect=True)
def test_the_plan_of_a_held_task_is_not_running(board, visit):
    first = board.in_review("First")
    held = board.create("Second", planner=True)
    page = visit(f"/tasks/{held}/flow")

    expect_node(page, "Plan", "attention", "Held")
    expect(page.locator("#graph")).not_to_contain_text("Running")
    assert board.engine.flow(held).layers[0][0].state == "active"

    board.engine.send(ww.ApproveTask(first.id))
    expect_node(page, "Plan", "good", "Done")


def test_a_follow_up_shows_its_parents_and_what_its_agents_were_told_about_each(board, visit):
    async def partly(session):
        await hand_in(session, "partial")

    board.agents.acts["final-check"] = partly
    parents = [board.in_review(title, acceptance=(f"{title} <b>works</b>",)).id for title in ("Export", "Import")]
    for parent in parents:
        board.engine.send(ww.ApproveTask(parent))
    task = board.in_review("Both", parents=tuple(parents))
    given = board.agents.of("Both")[0].brief.handoffs
    page = visit(f"/tasks/{task.id}/flow")

    for title, text in zip(("Export", "Import"), given, strict=True):
        node(page, title).click()
        expect(page.locator("#handoff h2")).to_have_text(f"Hand-off from {title}")
        expect(page.locator("#handoff")).to_be_in_viewport()
        assert page.locator("#handoff pre").text_content() == text
        assert f"Open gaps: {title} <b>works</b> (partial" in text
    page.get_by_text("Given to 2 sessions").click()
    expect(page.locator("#handoff li a")).to_have_text(["Worker of “Both”", "Final check"])
