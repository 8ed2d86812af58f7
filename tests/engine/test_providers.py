"""A runner whose agent's provider fails, and whose agent's adapter does."""

import asyncio
import sys
import time
from itertools import pairwise
from math import inf, nan

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, hang, settle, step
from worksworn.engine.sessions import supervisor

SIX_DAYS = 6 * 86_400


def failing(*exits, then=hand_in):
    left = list(exits)

    async def act(session):
        return left.pop(0) if left else await then(session)

    return act


def test_an_outage_is_waited_out_by_a_worker_and_by_the_final_check(start, create, agents):
    agents.acts = {name: failing(*[ww.AgentExit("outage", "529")] * 3) for name in ("one", "final-check")}
    engine = start(usage_backoff_s=0.05)
    task = create(engine, step("one"))
    settle(engine)

    view = engine.task(task)
    assert (view.status, view.flags, view.subtasks[0].attempt, view.spent.sessions) == ("review", (), 1, 2)
    assert [session.ending for session in view.sessions] == ["outage", "outage", "outage", "finished"] * 2
    gaps = [later.started_at - earlier.started_at for earlier, later in pairwise(view.sessions[:4])]
    assert all(gap >= wait_s for gap, wait_s in zip(gaps, (0.05, 0.1, 0.2), strict=True))


@pytest.mark.parametrize("unit", [1, 1000], ids=["seconds", "milliseconds"])
def test_a_long_limit_puts_every_task_of_the_agent_in_the_inbox_until_it_is_cleared_or_moved(
    engine, create, agents, unit
):
    agents.acts["one"] = failing(ww.AgentExit("usage_limit", "Weekly limit", (time.time() + SIX_DAYS) * unit))
    first = create(engine, step("one"), agent="x")
    settle(engine)
    stays, moves = create(engine, agent="x"), create(engine, agent="x")
    settle(engine)
    assert [(item.task_id, item.kind) for item in engine.inbox()] == [(t, "blocked") for t in (first, stays, moves)]
    assert (len(agents.sessions), engine.needs_runner()) == (1, False)

    engine.send(ww.UpdateContract(moves, agent="y"))
    engine.send(ww.ConfirmPermission(moves))
    settle(engine)
    assert [engine.task(t).status for t in (first, stays, moves)] == ["blocked", "blocked", "review"]

    engine.send(ww.RetryBlocked(first))
    settle(engine)
    assert [engine.task(t).status for t in (first, stays)] == ["review", "review"]
    assert engine.task(first).subtasks[0].attempt == 1


def test_a_long_limit_ends_by_itself_after_a_day(start, create, agents):
    class Clock:
        ahead_s = 0

        def now(self):
            return time.time() + self.ahead_s

    agents.acts["one"] = failing(ww.AgentExit("usage_limit", resume_at=inf))
    engine = start(clock=(clock := Clock()))
    task = create(engine, step("one"))
    settle(engine)
    assert engine.task(task).blocked_code == "usage_limit"

    clock.ahead_s = 86_400
    settle(engine)

    assert engine.task(task).status == "review"


def raising(error):
    async def act(session):
        raise error

    return act


async def exits(session):
    sys.exit(1)


async def cancels_itself(session):
    asyncio.current_task().cancel()
    await hang(session)


async def refuses_after_spending(session):
    session.report_usage(ww.Usage(tokens=5))
    raise ww.Refused("no_credit", "it has no credit left")


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        (raising(AttributeError("usage")), "AttributeError: usage"),
        (raising(ww.Fault("broken", "the pipe broke")), "the pipe broke"),
        (raising(asyncio.CancelledError()), "CancelledError"),
        (raising(BaseExceptionGroup("several", [asyncio.CancelledError()])), "several"),
        (exits, "SystemExit"),
        (cancels_itself, "cancelled its own session"),
        (refuses_after_spending, "no credit"),
        (failing("done"), "What the adapter returned is not valid"),
        (failing(ww.AgentExit("crashed")), "ending` must be one of"),
        (failing(ww.AgentExit(detail=None)), "detail` must be text"),
        (failing(ww.AgentExit("usage_limit", resume_at="soon")), "resume_at` must be a number"),
    ],
)
def test_a_session_is_counted_and_ended_however_its_adapter_fails(engine, create, agents, act, reason):
    agents.acts["one"] = act
    task = create(engine, step("one"))
    settle(engine)

    view = engine.task(task)
    assert ([session.ending for session in view.sessions], view.spent.sessions) == (["failed"], 1)
    assert reason in view.blocked_reason


def test_sessions_that_crash_after_their_result_keep_to_the_budget(engine, create, agents):
    async def planner(session):
        await session.tools["submit_plan"].call(ww.Plan((step("one"),), (ww.Criterion("it works"),)))
        raise AttributeError("usage")

    agents.acts["planner"] = planner
    task = create(engine, budget=ww.Budget(sessions=1))
    settle(engine)

    assert (engine.task(task).blocked_code, len(agents.sessions)) == ("budget_spent", 1)


def test_an_adapter_that_ignores_its_cancellation_is_left_behind_with_its_worktree(start, create, agents, monkeypatch):
    async def stubborn(session):
        agents.acts["one"] = None
        try:
            await hang(session)
        except asyncio.CancelledError:
            await hang(session)

    monkeypatch.setattr(supervisor, "STOPPING_S", 0.05)
    agents.acts["one"] = stubborn
    engine = start(silence_timeout_s=0.5)
    task = create(engine, step("one"), final_check=False)
    settle(engine)

    first, second = agents.of("one")
    assert (engine.task(task).status, first.directory != second.directory) == ("review", True)


@pytest.mark.parametrize("cost", [nan, inf, -5.0, None])
def test_a_cost_that_is_no_amount_is_left_out_and_the_budget_still_holds(engine, create, agents, caplog, cost):
    async def costly(session):
        session.report_usage(ww.Usage(tokens=7, cost=cost))
        session.report_usage(ww.Usage(cost=2))
        await hang(session)

    agents.acts["one"] = costly
    task = create(engine, step("one"), budget=ww.Budget(cost=1))
    settle(engine)

    view = engine.task(task)
    assert (view.blocked_code, view.spent.tokens, view.spent.cost) == ("budget_spent", 7, 2)
    assert "is not counted" in caplog.text
