"""The log's behaviour when the server goes down, a reply is lost or a writer freezes."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

import worksworn as ww
from tests.engine.agents import hand_in, step
from tests.postgres.lossy_proxy import LossyProxy
from tests.support import write
from worksworn.adapters.log.postgres import PostgresLog
from worksworn.adapters.log.postgres_recorder import Recorder
from worksworn.adapters.postgres import Database, PostgresFiles, database
from worksworn.domain.errors import StorageFault
from worksworn.testing.contracts.base import refusing
from worksworn.testing.contracts.samples import note, put, request, version

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("database_url")]


@pytest.fixture
def short_reconnect_timeout(monkeypatch):
    monkeypatch.setattr(database, "REACH_WAIT_S", 0.2)


@pytest.fixture
def proxy(postgres):
    with LossyProxy(postgres.port) as proxy:
        yield proxy


@pytest.fixture
def log(database_url):
    with closing(PostgresLog(Database(database_url))) as log:
        yield log


@pytest.fixture
def remote(proxy, database_url):
    with closing(PostgresLog(Database(proxy.url(database_url)))) as log:
        yield log


def test_a_running_task_rides_out_a_crash_of_the_server(
    postgres, engine, create, agents, caplog, short_reconnect_timeout
):
    task = create(engine, step("one"), step("two", "one"), final_check=False)

    async def through_an_outage(session):
        await session.output("before, ")
        await asyncio.to_thread(postgres.stop, crash=True)
        speaking = asyncio.ensure_future(session.output("during, "))
        while "Work resumes" not in caplog.text:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await asyncio.to_thread(postgres.start)
        await speaking
        await session.output("after")
        write(session.directory, {"one.txt": "done"})
        await hand_in(session)

    async def work():
        async with engine.runner(), asyncio.timeout(120):
            return await engine.wait_for(task, "review", "blocked")

    agents.acts["one"] = through_an_outage

    assert asyncio.run(work()).status == "review"
    (session,) = agents.of("one")
    assert engine.transcript(session.id)[0] == "before, during, after"
    assert postgres.password not in caplog.text


def test_a_server_that_is_down_is_named_without_its_password_until_it_is_back(
    postgres, start, create, short_reconnect_timeout
):
    engine = start()
    task = create(engine, git=False)
    postgres.stop()

    for call in start, engine.board, lambda: engine.send(ww.CancelTask(task)):
        with refusing("storage_unreachable", StorageFault) as caught:
            call()
        assert f"127.0.0.1:{postgres.port}" in caught.value.message
        assert postgres.password not in str(caught.getrepr(style="short"))
    postgres.start()

    engine.send(ww.CancelTask(task))
    assert engine.task(task).status == "cancelled"


def test_a_server_that_stops_answering_is_given_up_on(remote, proxy, short_reconnect_timeout, monkeypatch):
    monkeypatch.setattr(database, "ANSWER_WAIT_S", 0.2)
    proxy.silent = True

    with refusing("storage_unreachable", StorageFault) as caught:
        remote._database.run(lambda connection: connection.execute("SELECT 1"), wait_s=0)

    assert "no answer" in caught.value.message
    monkeypatch.undo()
    proxy.silent = False
    assert remote.head() == 0


def test_an_append_whose_answer_was_lost_applies_once_and_is_reported_as_stored(remote, log, proxy):
    put(remote, "first")
    proxy.lose_answer_to(b"COMMIT", then=lambda: put(log, "meanwhile", note("a", 2)))

    head = put(remote, "r", note("a", 1), read={"session/a": 0})

    assert (proxy.lost, version(log, "a")) == (1, 2)
    assert log.request("r") == (request("r"), head)


def test_an_append_that_was_cut_off_before_its_commit_is_checked_and_made_again(remote, log, proxy):
    put(remote, "first")
    proxy.lose_answer_to(b"session/cut")

    assert put(remote, "r", note("cut", 1), read={"session/a": 0}) == log.head()
    assert (proxy.lost, version(log, "cut")) == (1, 1)


def test_an_append_in_doubt_says_so_and_its_request_can_be_sent_again(
    start, proxy, database_url, project, short_reconnect_timeout
):
    engine, command = start(database_url=proxy.url(database_url)), ww.CreateTask("Once", workspace=str(project))
    engine.send(ww.CreateTask("First", workspace=str(project)))
    proxy.lose_answer_to(b"COMMIT", then=lambda: setattr(proxy, "down", True))

    with refusing("storage_unreachable", StorageFault) as caught:
        engine.send(command, request_id="r1")
    proxy.down = False

    assert "'r1' may have been stored" in caught.value.message
    assert engine.task(engine.send(command, request_id="r1").id).title == "Once"
    assert [event.type for event in engine.events()].count("task.created") == 2


def test_output_whose_answer_was_lost_is_in_the_transcript_once(remote, proxy, tmp_path):
    files = PostgresFiles(remote._database, tmp_path)
    proxy.lose_answer_to(b"said once")

    files.append_transcript("s1", "said once")

    assert (proxy.lost, files.read_transcript("s1")) == (1, ("said once", 9))


def test_a_writer_that_freezes_loses_the_lock_and_then_meets_its_conflict(database_url, log, monkeypatch):
    monkeypatch.setattr(database, "FROZEN_WRITER_S", 0.5)
    frozen, thawed, insert = threading.Event(), threading.Event(), Recorder.insert

    def freezing(self, rows):
        positions = insert(self, rows)
        if not frozen.is_set():
            frozen.set()
            thawed.wait(60)
        return positions

    monkeypatch.setattr(Recorder, "insert", freezing)
    with closing(PostgresLog(Database(database_url))) as slow, ThreadPoolExecutor() as threads:
        late = threads.submit(put, slow, "late", note("b", 1), read={"session/a": 0})
        assert frozen.wait(60)
        head = put(log, "other", note("a", 1))
        thawed.set()

        assert late.result() is None
    assert (log.head(), version(log, "b")) == (head, 0)


def test_a_lock_that_is_never_released_is_reported_as_busy(database_url, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_S", 0.1)
    with closing(PostgresLog(Database(database_url))) as log, psycopg.connect(database_url) as holder:
        holder.execute("LOCK worksworn.stored_events IN EXCLUSIVE MODE")

        with refusing("storage_busy", StorageFault):
            put(log, "r")
        assert log.head() == 0


@pytest.mark.parametrize("gap", [0, 1, 5000])
def test_a_gap_in_positions_hides_no_other_commit_from_the_cache(start, create, sql, gap):
    other = start()
    mine, theirs = create(other, git=False), create(other, git=False)
    log = other._deps.log

    class Overtaken:
        def __getattr__(self, name):
            return getattr(log, name)

        def append(self, *transaction):
            other.send(ww.CancelTask(theirs))
            sql(f"SELECT nextval('worksworn.stored_events_notification_id_seq') FROM generate_series(1, {gap})")
            return log.append(*transaction)

    engine = start(log=Overtaken())
    assert engine.task(theirs).status != "cancelled"
    engine.send(ww.CancelTask(mine))

    assert [engine.task(task).status for task in (mine, theirs)] == ["cancelled", "cancelled"]
