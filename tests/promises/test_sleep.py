"""A sleep of the machine, a stopped runner or a change of the clock is not held against an agent."""

import asyncio
import os
import signal
import time

import pytest

import worksworn as ww
from tests.engine.agents import Agents, hand_in, hang, settle, step
from tests.support import eventually, write
from worksworn.engine.sessions import timing
from worksworn.engine.sessions.supervisor import WAKING_S
from worksworn.engine.work.machine_watch import PAUSE_S
from worksworn.testing.fakes import ManualClock

NIGHT_S = 8 * 3600


class LaptopClock:
    """The system's time, with only the method that the port has always had."""

    moved_s = 0

    def now(self):
        return time.time() + self.moved_s


@pytest.fixture
def clock():
    return LaptopClock()


@pytest.fixture
def start(tmp_path, clock):
    engines = []

    def start(acts, **settings):
        config = ww.Config(sandbox="off", **settings)
        engines.append(ww.open_engine(tmp_path / "home", config, agents=Agents(acts), clock=clock))
        return engines[-1]

    yield start
    assert engines[0].verify().problems == ()
    for engine in engines:
        engine.close()


def create(engine, project, *titles, **options):
    options = {"subtasks": tuple(map(step, titles)), "confirm": True, "final_check": False, **options}
    return engine.send(ww.CreateTask("Task", workspace=str(project), **options)).id


def endings(engine):
    return [event.data["ending"] for event in engine.events() if event.type == "session.ended"]


async def until(condition):
    await asyncio.to_thread(eventually, condition, 20)


def has_paused(engine, sessions=1):
    return sum(event.type == "session.paused" for event in engine.events()) >= sessions


@pytest.mark.parametrize("moved_s", [NIGHT_S, -NIGHT_S])
def test_sessions_keep_their_time_budget_and_claims_beside_a_second_runner(start, project, clock, moved_s):
    started = []

    async def work(session):
        started.append(session)
        await until(lambda: len(started) >= 2)
        clock.moved_s = moved_s
        session.report_usage(ww.Usage(tokens=1))
        await until(lambda: has_paused(engine, 2))
        await asyncio.sleep(WAKING_S + 0.5)
        session.report_usage(ww.Usage(tokens=1))
        write(session.directory, {session.brief.subtask.title: "done"})
        await hand_in(session)

    engine, other = start({"a": work, "b": work}), start({})
    task = create(engine, project, "a", "b", budget=ww.Budget(agent_time_s=600))

    async def both():
        async with other.runner(kinds=["tidy"]), engine.runner() as runner:
            await runner.until_idle()

    asyncio.run(both())

    assert (engine.task(task).status, endings(engine)) == ("review", ["finished", "finished"])
    assert 2 * WAKING_S < engine.task(task).spent.agent_time_s < 600


@pytest.mark.parametrize("moved_s", [NIGHT_S, -NIGHT_S])
@pytest.mark.parametrize("answers", [True, False])
def test_the_user_has_the_rest_of_the_time_to_answer_and_silence_is_no_yes(start, project, clock, moved_s, answers):
    allowed = []

    async def work(session):
        asking = asyncio.ensure_future(session.ask_permission(ww.PermissionRequest("Push", "git push --force")))
        await until(engine.inbox)
        clock.moved_s = moved_s
        await until(lambda: has_paused(engine))
        if answers:
            engine.send(ww.DecideApproval(engine.inbox()[0].id, allow=True))
        allowed.append(await asking)
        await hand_in(session)

    engine = start({"a": work}, approval_timeout_s=600 if answers else 3)
    task = create(engine, project, "a")

    async def run():
        async with engine.runner():
            await engine.wait_for(task, "review", "blocked")

    asyncio.run(run())

    assert any(allowed) == answers
    assert engine.task(task).subtasks[0].blocked_code == (None if answers else "approval_expired")


@pytest.mark.parametrize("trouble", ["exits", "crashes", "hangs"])
def test_a_connection_that_broke_costs_no_attempt_but_the_next_failure_does(start, project, clock, trouble):
    async def work(session):
        clock.moved_s = NIGHT_S
        if endings(engine):
            return
        if trouble == "crashes":
            raise ww.Fault("socket", "Connection reset by peer")
        if trouble == "hangs":
            await hang(session)

    engine = start({"a": work}, max_attempts=1, silence_timeout_s=0.5)
    task = create(engine, project, "a")

    settle(engine)

    assert endings(engine) == ["released", "finished"]
    assert engine.task(task).subtasks[0].blocked_code == "no_attempts_left"


def test_a_pause_is_noticed_before_a_runners_first_tick(start, clock):
    async def run():
        async with start({}).runner() as runner:
            await runner.until_idle()
            clock.moved_s = NIGHT_S
            return runner._machine.paused_s()

    assert asyncio.run(run()) >= NIGHT_S


@pytest.mark.parametrize("clock", [ManualClock()])
def test_moving_a_clock_that_stands_still_is_time_that_has_passed(start, project, clock):
    async def work(session):
        clock.time += NIGHT_S
        session.report_usage(ww.Usage(tokens=1))
        await hang(session)

    engine = start({"a": work}, max_attempts=1)
    task = create(engine, project, "a")

    settle(engine)

    assert not has_paused(engine)
    assert "silent" in engine.task(task).subtasks[0].blocked_reason


def test_an_agent_that_has_handed_in_keeps_its_time_to_close(start, project, clock):
    closed = []

    async def work(session):
        await hand_in(session)
        clock.moved_s = NIGHT_S
        await until(lambda: has_paused(engine))
        await asyncio.sleep(0.3)
        closed.append(True)

    engine = start({"a": work})
    create(engine, project, "a")

    settle(engine)

    assert closed == [True]


def test_an_adapter_that_blocks_the_event_loop_is_not_taken_for_a_sleep(start, project, monkeypatch):
    async def work(session):
        if not endings(engine):
            time.sleep(2 * PAUSE_S)  # noqa: ASYNC251

    monkeypatch.setattr(timing, "SLEEP_S", PAUSE_S)
    engine = start({"a": work}, max_attempts=1)
    task = create(engine, project, "a")

    settle(engine)

    assert endings(engine) == ["finished"]
    assert engine.task(task).spent.agent_time_s >= 2 * PAUSE_S


LIMIT_S = 4


def test_a_stopped_runner_blames_no_agent_check_or_git_hook(cli, project, tmp_path):
    def waiting(name):
        return f"touch {tmp_path}/{name}; until [ -e {tmp_path}/go ]; do sleep 0.05; done"

    hook = project / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\nif [ -e hooked ]; then {waiting('hook')}; fi\n")
    hook.chmod(0o755)
    limits = "".join(f"{name}_timeout_s = {LIMIT_S}\n" for name in ("silence", "check", "git", "git_merge"))
    chatter = f"until [ -e {tmp_path}/check -a -e {tmp_path}/hook ]; do echo .; sleep 0.2; done"
    work = {"A": f"{chatter}; {waiting('agent')}", "B": "touch checked", "C": "touch hooked"}
    cli.script({"plan": {"A": [], "B": [], "C": []}, **work}, limits)
    check = f"if [ -e checked ]; then {waiting('check')}; fi"
    runner = cli.start("run", "Task", "--yes", "--json", "--check", check)
    eventually((tmp_path / "agent").exists)

    os.kill(runner.pid, signal.SIGSTOP)
    time.sleep(LIMIT_S + 0.5)
    os.kill(runner.pid, signal.SIGCONT)
    with cli.engine() as engine:
        eventually(lambda: has_paused(engine))
        (tmp_path / "go").touch()
        runner.communicate(timeout=120)
        task = engine.task(next(iter(engine.events())).task_id)

    assert (task.status, task.flags, [subtask.attempt for subtask in task.subtasks]) == ("review", (), [1, 1, 1])
