"""Measures the board page at 200 and at 10,000 tasks, and how long a change takes to reach 50 listeners.

Each home is served by a real ``worksworn serve``, runner included. A quarter of its tasks are in each column, and every
tenth task is a follow-up. Another process changes a task before every fetch, because a browser fetches the page in
response to a change. Requests alternate between the two servers.
"""

import http.client
import json
import os
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import worksworn as ww
from benchmarks.measuring import report, seconds

SIZES, LISTENERS, ROUNDS = (200, 10_000), 50, 60
PATHS = ("/", "/api/state", "/?search=number+7")
EVIDENCE = ww.Evidence("Done.", (ww.Verification("tests", "ok", True),), (ww.Verdict("a1", "pass"),))


def fill(engine: ww.Engine, workspace: Path, tasks: int) -> str:
    """Create the tasks, and return the id of a draft to edit later. No work is left, so the runners stay idle."""
    done: list[str] = []
    for number in range(tasks):
        column = ("done", "review", "in-progress", "todo")[number % 4]
        command = ww.CreateTask(
            f"Task number {number}",
            description="Export the orders of one month as CSV. " * 10,
            acceptance=("It works",),
            workspace=str(workspace),
            git=False,
            confirm=True,
            planner=False,
            final_check=False,
            auto_decompose=column != "todo",
            parents=(done[-1],) if number % 10 == 9 else (),
        )
        task = engine.send(command).id
        if lease := engine.claims.take("benchmark", task=task):
            blocker = ww.ReportBlocker(lease.ticket, "Which month?")
            engine.send(blocker if column == "in-progress" else ww.SubmitEvidence(lease.ticket, EVIDENCE))
            engine.send(ww.EndWork(lease.ticket))
        if column == "done":
            done.append(engine.send(ww.ApproveTask(task)).id)
    assert [column.total for column in engine.board().columns] == [tasks // 4] * 4
    return task


class Server:
    def __init__(self, engine: ww.Engine, draft: str, url: str, token: str) -> None:
        self._engine, self._draft = engine, draft
        self._host, self._token = urlsplit(url).netloc, token

    def change(self) -> None:
        self._engine.send(ww.UpdateContract(self._draft, title=f"Changed at {self._engine.position}"))

    def fetch(self, path: str) -> None:
        connection = http.client.HTTPConnection(self._host)
        connection.request("GET", path, headers={"Authorization": f"Bearer {self._token}"})
        response = connection.getresponse()
        assert (response.status, b"Task number" in response.read()) == (200, True)
        connection.close()

    def listen(self) -> socket.socket:
        host, port = self._host.split(":")
        listener = socket.create_connection((host, int(port)))
        request = f"GET /api/events HTTP/1.1\r\nHost: {self._host}\r\nAuthorization: Bearer {self._token}\r\n\r\n"
        listener.sendall(request.encode())
        return listener


@contextmanager
def served(folder: Path, tasks: int) -> Iterator[Server]:
    folder.mkdir()
    command = [sys.executable, "-m", "worksworn", "serve", "--port", "0", "--json"]
    environment = {**os.environ, "WORKSWORN_HOME": str(folder / "home")}
    with ww.open_engine(folder / "home") as engine:
        draft = fill(engine, folder, tasks)
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            try:
                address = json.loads(process.stdout.readline())
                yield Server(engine, draft, address["url"], address["token"])
            finally:
                process.terminate()


def wait_for_all_listeners(listeners: list[socket.socket], text: bytes) -> None:
    heard = dict.fromkeys(listeners, b"")
    with selectors.DefaultSelector() as waiting:
        for listener in listeners:
            waiting.register(listener, selectors.EVENT_READ, listener)
        while waiting.get_map():
            ready = waiting.select(30)
            assert ready, "a listener did not receive the event"
            for listener in (key.data for key, _ in ready):
                heard[listener] += listener.recv(1 << 16)
                if text in heard[listener]:
                    waiting.unregister(listener)


def delays(server: Server) -> list[float]:
    """Return, for each change, the seconds from the start of the write until the last listener receives it."""
    with ExitStack() as stack:
        listeners = [stack.enter_context(server.listen()) for _ in range(LISTENERS)]
        wait_for_all_listeners(listeners, b"retry:")
        found = []
        for round in range(ROUNDS):
            # Vary the pause, so that the changes fall at different points of the server's polling interval.
            time.sleep(0.05 + round % 10 / 200)
            found.append(
                seconds(server.change) + seconds(partial(wait_for_all_listeners, listeners, b"contract_updated"))
            )
        return found


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        servers = {tasks: stack.enter_context(served(Path(scratch, str(tasks)), tasks)) for tasks in SIZES}
        first = {tasks: seconds(partial(server.fetch, "/")) for tasks, server in servers.items()}
        times: dict[tuple[int, str], list[float]] = {(tasks, path): [] for path in PATHS for tasks in SIZES}
        for _ in range(ROUNDS):
            for (tasks, path), found in times.items():
                servers[tasks].change()
                found.append(seconds(partial(servers[tasks].fetch, path)))
        heard = delays(servers[SIZES[-1]])
    for tasks in SIZES:
        each = ", ".join(f"{path} {median(times[tasks, path]) * 1000:.1f}" for path in PATHS)
        print(f"Milliseconds at {tasks:,} tasks: {each}; the first page after the start {first[tasks] * 1000:.0f}")
    print(f"Milliseconds until all {LISTENERS} listeners have a change, at worst: {max(heard) * 1000:.0f}")
    small, large = (median(times[tasks, "/"]) for tasks in SIZES)
    report("The board page at 10,000 tasks, over the page at 200", large / small, at_most=1.5)
    report(
        f"Milliseconds until all {LISTENERS} listeners have a change, at the median", median(heard) * 1000, at_most=200
    )


if __name__ == "__main__":
    main()
