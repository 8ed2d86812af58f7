"""While the server is down, a running session that needs the log waits for it and is not restarted."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, hang, step
from tests.postgres.lossy_proxy import LossyProxy
from tests.support import commit, eventually, write
from worksworn.adapters.postgres import Database, database
from worksworn.domain.errors import StorageFault

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("database_url")]

PUSH = ww.PermissionRequest("Push", command="git push origin main")


class Outage:
    """Stops the server and counts the failed calls. The test restarts it, because an agent can be cancelled."""

    def __init__(self, server):
        self.server, self.failed_calls, self.began = server, 0, asyncio.Event()

    async def begin(self):
        await asyncio.to_thread(self.server.stop, crash=True)
        self.began.set()

    async def restart_once_calls_have_failed(self):
        await self.began.wait()
        # The runner and the session each have a few calls in progress. After 12 failures, all of those have failed.
        await until(lambda: self.failed_calls >= 12)
        await asyncio.to_thread(self.server.start)


@pytest.fixture
def outage(postgres, monkeypatch):
    outage, run = Outage(postgres), Database.run

    def counting(*arguments, **options):
        try:
            return run(*arguments, **options)
        except StorageFault:
            outage.failed_calls += 1
            raise

    monkeypatch.setattr(database, "REACH_WAIT_S", 0.1)
    monkeypatch.setattr(Database, "run", counting)
    yield outage
    postgres.start()


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


def work(engine, task, meanwhile):
    async def running():
        async with engine.runner(), asyncio.timeout(90):
            _, found = await asyncio.gather(meanwhile(), engine.wait_for(task, "review", "blocked"))
            return found

    return asyncio.run(running())


def endings(engine):
    return [event.data["ending"] for event in engine.events() if event.type == "session.ended"]


async def finish(session):
    write(session.directory, {"one.txt": "done"})
    await hand_in(session)


async def wakes_its_supervisor(session, outage):
    await outage.begin()
    # Any report from a session makes its supervisor read the log, as it does just after the agent has started.
    session.report_usage(ww.Usage())
    await until(lambda: outage.server.process)
    session.report_usage(ww.Usage(tokens=7))
    await finish(session)


async def reports_usage(session, outage):
    await outage.begin()
    session.report_usage(ww.Usage(tokens=7))
    await until(lambda: outage.server.process)
    await finish(session)


async def hands_in(session, outage):
    await outage.begin()
    await finish(session)
    session.report_usage(ww.Usage(tokens=7))


async def ends(session, outage):
    await finish(session)
    await outage.begin()
    session.report_usage(ww.Usage(tokens=7))


@pytest.mark.parametrize("act", [wakes_its_supervisor, reports_usage, hands_in, ends])
def test_a_session_outlasts_a_crash_of_the_server_and_is_counted(engine, create, agents, outage, act):
    async def worker(session):
        agents.acts["one"] = finish
        await act(session, outage)

    agents.acts["one"] = worker

    task = work(engine, create(engine, step("one"), final_check=False), outage.restart_once_calls_have_failed)

    assert (task.status, task.spent.tokens, endings(engine)) == ("review", 7, ["finished"])


def test_a_permission_request_is_still_open_after_a_crash_of_the_server(engine, create, agents, outage):
    answers = []

    async def worker(session):
        agents.acts["one"] = finish
        answers.append(await session.ask_permission(PUSH))
        await finish(session)

    async def answer_afterwards():
        await until(engine.inbox)
        (asked,) = engine.inbox()
        await outage.begin()
        await outage.restart_once_calls_have_failed()
        engine.send(ww.DecideApproval(asked.id, True))

    agents.acts["one"] = worker

    task = work(engine, create(engine, step("one"), final_check=False), answer_afterwards)

    assert (task.status, answers, endings(engine)) == ("review", [True], ["finished"])


def test_usage_whose_answer_was_lost_in_an_outage_is_counted_once(
    postgres, database_url, start, create, agents, outage
):
    async def worker(session):
        agents.acts["one"] = finish
        proxy.lose_answer_to(b"COMMIT", then=lambda: setattr(proxy, "down", True))
        session.report_usage(ww.Usage(tokens=7))
        await until(lambda: proxy.lost and outage.failed_calls >= 12 and not proxy.down)
        await finish(session)

    async def reconnect():
        await until(lambda: outage.failed_calls >= 12)
        proxy.down = False

    with LossyProxy(postgres.port) as proxy:
        engine = start(database_url=proxy.url(database_url))
        agents.acts["one"] = worker

        task = work(engine, create(engine, step("one"), final_check=False), reconnect)

        assert (task.status, task.spent.tokens, endings(engine)) == ("review", 7, ["finished"])


def test_a_session_is_stopped_once_the_server_has_been_down_for_longer_than_a_heartbeat_lasts(
    start, create, agents, outage
):
    engine, stopped = start(lease_s=2), asyncio.Event()

    async def worker(session):
        agents.acts["one"] = finish
        await outage.begin()
        session.report_usage(ww.Usage())
        try:
            await hang(session)
        finally:
            stopped.set()

    async def restart_afterwards():
        await stopped.wait()
        await asyncio.to_thread(outage.server.start)

    agents.acts["one"] = worker

    task = work(engine, create(engine, step("one"), final_check=False), restart_afterwards)

    assert (task.status, endings(engine)) == ("review", ["lost", "finished"])


def test_a_merge_in_the_callers_thread_renews_its_heartbeat_after_a_crash(
    start, project, outage, tmp_path, monkeypatch
):
    died, begun, go = [], tmp_path / "begun", tmp_path / "go"
    monkeypatch.setattr(threading, "excepthook", died.append)
    commit(project, {"worksworn.toml": f'[checks]\nslow = "touch {begun}; until [ -e {go} ]; do sleep 0.05; done"'})
    engine = start(lease_s=3)
    worktree = engine.worktrees.create("slow", repo=project, confirm=True)
    commit(worktree.path, {"slow.txt": "done"})

    def heartbeat_expiry():
        return max(engine._deps.leases.expiries().values(), default=0)

    with ThreadPoolExecutor() as threads:
        merging = threads.submit(engine.worktrees.merge, worktree.id, confirm=True)
        try:
            eventually(begun.exists)
            outage.server.stop(crash=True)
            eventually(lambda: outage.failed_calls)
            outage.server.start()
            before = heartbeat_expiry()
            eventually(lambda: died or heartbeat_expiry() > before)
        finally:
            go.touch()

    assert (died, merging.result().state) == ([], "succeeded")
