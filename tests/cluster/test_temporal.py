"""Which sessions Temporal may deliver to which machine, and what continues while it is down."""

import asyncio
import signal
import time
from contextlib import ExitStack

import pytest
from temporalio.client import Client

import worksworn as ww
from tests.cluster.in_process_machine import blocker
from tests.cluster.temporal import Server
from tests.engine.agents import hand_in, hang, settle, step, while_running
from tests.support import eventually
from worksworn.adapters.git.exchange import shared_id
from worksworn.adapters.temporal import TemporalExecutor
from worksworn.doctor import diagnose

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("shared") / "temporal") as server:
        yield server.start()


def queue_of(worker):
    return f"worksworn/{worker.log.identity}/{shared_id('project')}/sessions"


async def workflow_of(worker, server, session):
    client = await Client.connect(server.address)
    return client.get_workflow_handle(f"{queue_of(worker)}/worker:{session.brief.subtask.id}/1")


def endings(worker):
    return [ended["ending"] for ended in worker.seen("session.ended")]


def test_a_runner_for_one_task_does_no_other(worker, server):
    home = worker("home", temporal_address=server.address)
    other, task = home.add(step("one")), home.add(step("two"))
    item = f"worker:{home.engine.task(other).subtasks[0].id}"
    asyncio.run(TemporalExecutor(server.address, "default", 30).submit(queue_of(home), item, item))

    settle(home.engine, task_id=task)

    assert [home.engine.task(name).status for name in (other, task)] == ["in-progress", "review"]
    assert not home.agents.of("one")


def test_a_session_that_only_one_worker_may_run_is_not_starved_by_those_that_any_may(worker, server):
    home = worker("home", temporal_address=server.address, worker_sessions=1, max_sessions=20)
    home.agents.acts["kept"] = blocker
    task = home.add(step("kept"))
    while_running(home.engine, lambda: endings(home))

    async def retry_the_other(session):
        if len(home.agents.sessions) == 2:
            await asyncio.to_thread(home.engine.send, ww.RetryBlocked(task))
        await asyncio.sleep(0.3)
        await hand_in(session)

    titles = ["kept", *map(str, range(8))]
    home.agents.acts = dict.fromkeys(titles, retry_the_other)
    home.add(*map(step, titles[1:]))
    while_running(home.engine, lambda: len(home.agents.of("kept")) == 2)

    assert [session.brief.subtask.title for session in home.agents.sessions].index("kept", 1) <= 3


def test_cancelling_a_workflow_calls_off_its_attempt_and_the_work_is_due_again(worker, server):
    home = worker("home", temporal_address=server.address, lease_s=3)

    async def cancel_it(session):
        home.agents.acts.clear()
        await (await workflow_of(home, server, session)).cancel()
        await hang(session)

    home.agents.acts["one"] = cancel_it
    home.until(home.add(step("one")), "review")

    assert endings(home) == ["released", "finished"]


def test_a_session_outlives_a_workflow_that_temporal_has_lost_and_nothing_is_printed(worker, server, caplog):
    home = worker("home", temporal_address=server.address, lease_s=3)

    async def lose_it(session):
        await (await workflow_of(home, server, session)).terminate()
        await asyncio.sleep(2.5)
        await hand_in(session)

    home.agents.acts["one"] = lose_it
    home.until(home.add(step("one")), "review")

    assert (endings(home), caplog.text) == (["finished"], "")


def test_a_temporal_that_hangs_holds_up_no_cancellation(worker, server):
    home, took = worker("home", temporal_address=server.address), []

    async def cancel_meanwhile(session):
        stack.enter_context(server.frozen())
        await asyncio.to_thread(home.add, step("two"))
        await asyncio.sleep(0.3)
        await asyncio.to_thread(home.engine.send, ww.CancelTask(task))
        began = time.monotonic()
        try:
            await hang(session)
        finally:
            took.append(time.monotonic() - began)

    home.agents.acts["one"] = cancel_meanwhile
    task = home.add(step("one"))
    with ExitStack() as stack:
        while_running(home.engine, lambda: took, stack.close)

    assert took[0] < 3


def test_a_missing_namespace_is_named_once_by_a_worker_and_by_doctor(cli, server, tmp_path):
    cli.script({}, 'temporal_namespace = "absent"')
    cli("add", "Count", "--no-plan", "--yes")
    with open(tmp_path / "output", "w") as output:
        runner = cli.start("work", "--temporal", server.address, stderr=output)
    eventually(lambda: "absent" in (tmp_path / "output").read_text())
    time.sleep(2.5)
    runner.send_signal(signal.SIGINT)

    assert runner.wait(30) == 130
    assert (tmp_path / "output").read_text().count("Temporal at") == 1
    assert "Traceback" not in (tmp_path / "output").read_text()
    configs = (ww.Config(temporal_address=server.address, temporal_namespace=name) for name in ("default", "absent"))
    assert [next(diagnose(cli.home, config, tmp_path)).level for config in configs] == ["ok", "problem"]
