import asyncio
import tracemalloc
from contextlib import aclosing

import pytest

import worksworn as ww
from worksworn.adapters.log import SqliteLog
from worksworn.interfaces.web import sse


class Log(SqliteLog):
    """The real log, which counts its reads and can be made to fail."""

    reads = 0
    broken = False

    def records(self, *arguments):
        self.reads += 1
        return super().records(*arguments)

    def head(self):
        if self.broken:
            raise ww.StorageFault("storage_failed", "the disk is gone")
        return super().head()


@pytest.fixture
def write(start, project):
    """Return a function that appends one event per call, through a separate engine."""
    writer = start()

    def write(description="", times=1):
        fields = {"description": description, "git": False, "permission": "read-only", "auto_decompose": False}
        return [writer.send(ww.CreateTask("Task", workspace=str(project), **fields)).id for _ in range(times)]

    return write


def subjects(events):
    return [event["subject"] for event in events]


def test_a_listener_sees_what_another_process_writes_from_now_on(api, cli, write):
    write()
    listener = api.listen()

    task = cli("add", "From the terminal")

    (event,) = listener.take(1)
    assert (event["type"], event["task_id"], event["actor"]) == ("task.created", task["id"], "human")


def test_a_listener_resumes_with_nothing_lost_or_repeated(api, write):
    revision, staying = api.get("/api/state")["revision"], api.listen()
    tasks = write(times=4)
    seen = staying.take(4)

    from_id = api.listen(f"/api/events?after={revision}", {"Last-Event-ID": str(seen[1]["position"])})
    from_view = api.listen(f"/api/events?after={revision}")
    from_another_log = api.listen(headers={"Last-Event-ID": "999999"})
    tasks += write()

    assert subjects(from_id.take(3)) == tasks[2:]
    assert subjects(from_view.take(5)) == tasks
    assert subjects(from_another_log.take(1)) == subjects(staying.take(1)) == tasks[4:]
    assert api.refusal("GET", "/api/events", headers={"Last-Event-ID": "soon"}) == (400, "invalid_event_id")


def test_fifty_listeners_cost_the_reads_of_one(serve, start, write, tmp_path):
    log = Log(tmp_path / "home")
    api = serve(start(log=log))
    listeners = [api.listen() for _ in range(50)]

    tasks = write()

    assert [subjects(listener.take(1)) for listener in listeners] == [tasks] * 50
    assert log.reads <= 2


def test_a_listener_that_does_not_read_costs_little_and_later_gets_everything(engine, write):
    async def drain(frames, count):
        found = 0
        while found < count:
            found += (await anext(frames)).count(b"\ndata: ")
        return found

    async def listen():
        shared = sse.EventBroadcaster(engine)
        async with aclosing(shared.listen(0)) as slow, aclosing(shared.listen(0)) as quick:
            await anext(slow)
            tracemalloc.start()
            for _ in range(20):
                await asyncio.to_thread(write, "é" * 32_000, 4)
                await drain(quick, 4)
            held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, sse.__file__)])
            tracemalloc.stop()
            assert sum(trace.size for trace in held.traces) < 4_000_000, "of the 15 MB that were sent"
            assert await drain(slow, 80) == 80
        await asyncio.sleep(0)
        assert all(task.cancelling() for task in asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(listen())


def test_a_quiet_stream_shows_that_it_is_alive(api, monkeypatch):
    monkeypatch.setattr(sse, "KEEPALIVE_S", 0.01)

    assert api.listen().response.readline().startswith(b":")


def test_only_a_listener_that_asks_for_heartbeats_gets_them(api, write, monkeypatch):
    monkeypatch.setattr(sse, "HEARTBEAT_S", 0.01)
    plain, asking = api.listen(), api.listen("/api/events?heartbeat=true")

    assert [asking.response.readline() for _ in range(6)] == [b"event: heartbeat\n", b"data: {}\n", b"\n"] * 2
    assert write() == subjects(plain.take(1))


def test_a_log_that_cannot_be_read_ends_the_stream_until_it_is_fixed(serve, start, write, tmp_path):
    log = Log(tmp_path / "home")
    api = serve(start(log=log))
    listener = api.listen()

    log.broken = True
    assert listener.response.read() == b": storage_failed\n\n"
    assert api.refusal("GET", "/api/events") == (500, "storage_failed")
    tasks = write()
    log.broken = False

    assert subjects(api.listen(headers={"Last-Event-ID": str(listener.first_id)}).take(1)) == tasks
