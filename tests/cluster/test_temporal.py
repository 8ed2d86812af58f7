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


def queue_of(machine):
    return f"worksworn/{machine.log.identity}/{shared_id('project')}/sessions"


async def workflow_of(machine, server, session):
    client = await Client.connect(server.address)
    return client.get_workflow_handle(f"{queue_of(machine)}/worker:{session.brief.subtask.id}/1")


def endings(machine):
    return [ended["ending"] for ended in machine.seen("session.ended")]


def test_a_runner_for_one_task_does_no_other(machine, server):
    primary = machine("home", temporal_address=server.address)
    other, task = primary.add(step("one")), primary.add(step("two"))
    item = f"worker:{primary.engine.task(other).subtasks[0].id}"
    asyncio.run(TemporalExecutor(server.address, "default", 30).submit(queue_of(primary), item, item))

    settle(primary.engine, task_id=task)

    assert [primary.engine.task(name).status for name in (other, task)] == ["in-progress", "review"]
    assert not primary.agents.of("one")


def test_a_session_that_only_one_machine_may_run_is_not_starved_by_those_that_any_may(machine, server):
    primary = machine("home", temporal_address=server.address, worker_sessions=1, max_sessions=20)
    primary.agents.acts["kept"] = blocker
    task = primary.add(step("kept"))
    while_running(primary.engine, lambda: endings(primary))

    async def retry_the_other(session):
        if len(primary.agents.sessions) == 2:
            await asyncio.to_thread(primary.engine.send, ww.RetryBlocked(task))
        await asyncio.sleep(0.3)
        await hand_in(session)

    titles = ["kept", *map(str, range(8))]
    primary.agents.acts = dict.fromkeys(titles, retry_the_other)
    primary.add(*map(step, titles[1:]))
    while_running(primary.engine, lambda: len(primary.agents.of("kept")) == 2)

    assert [session.brief.subtask.title for session in primary.agents.sessions].index("kept", 1) <= 3


def test_cancelling_a_workflow_calls_off_its_attempt_and_the_work_is_due_again(machine, server):
    primary = machine("home", temporal_address=server.address, lease_s=3)

    async def cancel_it(session):
        primary.agents.acts.clear()
        await (await workflow_of(primary, server, session)).cancel()
        await hang(session)

    primary.agents.acts["one"] = cancel_it
    primary.until(primary.add(step("one")), "review")

    assert endings(primary) == ["released", "finished"]


def test_a_session_outlives_a_workflow_that_temporal_has_lost_and_nothing_is_printed(machine, server, caplog):
    primary = machine("home", temporal_address=server.address, lease_s=3)

    async def lose_it(session):
        await (await workflow_of(primary, server, session)).terminate()
        await asyncio.sleep(2.5)
        await hand_in(session)

    primary.agents.acts["one"] = lose_it
    primary.until(primary.add(step("one")), "review")

    assert (endings(primary), caplog.text) == (["finished"], "")


def test_a_temporal_that_hangs_holds_up_no_cancellation(machine, server):
    primary, took = machine("home", temporal_address=server.address), []

    async def cancel_meanwhile(session):
        stack.enter_context(server.frozen())
        await asyncio.to_thread(primary.add, step("two"))
        await asyncio.sleep(0.3)
        await asyncio.to_thread(primary.engine.send, ww.CancelTask(task))
        began = time.monotonic()
        try:
            await hang(session)
        finally:
            took.append(time.monotonic() - began)

    primary.agents.acts["one"] = cancel_meanwhile
    task = primary.add(step("one"))
    with ExitStack() as stack:
        while_running(primary.engine, lambda: took, stack.close)

    assert took[0] < 3


def test_a_missing_namespace_is_named_once_by_a_machine_and_by_doctor(cli, server, tmp_path):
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
