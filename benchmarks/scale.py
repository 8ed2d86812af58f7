"""Measures the cost of a long history: 10,000 finished tasks (a million events), compared with 200 and 1,000.

The real engine writes the logs, which takes minutes. Pass a folder as the argument to keep them for the next run.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import psutil

import worksworn as ww
from benchmarks.history import complete_task
from benchmarks.measuring import WORKSWORN, interleaved, report, seconds

SMALL, MIDDLE, LARGE = 200, 1_000, 10_000
IDLE_S = 30


def write_logs(folder: Path) -> None:
    done = 0
    for tasks in SMALL, MIDDLE, LARGE:
        with ww.open_engine(folder / "growing") as engine:
            for number in range(done, done := tasks):
                complete_task(engine, folder, number, lambda command: engine.send(command).id)
        shutil.copytree(folder / "growing", folder / str(tasks))
    shutil.rmtree(folder / "growing")


def start(home: Path, *arguments: str) -> psutil.Popen:
    environment = {**os.environ, "WORKSWORN_HOME": str(home)}
    return psutil.Popen([WORKSWORN, *arguments], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def run(home: Path, *arguments: str) -> tuple[float, float]:
    """Run a command, and return its duration in seconds and its peak memory in megabytes."""
    began, process = time.perf_counter(), start(home, *arguments)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr.read()
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def measure_rebuild(homes: dict[int, Path]) -> None:
    before, (large, megabytes), after = (run(homes[tasks], "rebuild") for tasks in (MIDDLE, LARGE, MIDDLE))
    print(f"Seconds to rebuild: {before[0]:.1f} and {after[0]:.1f} at {MIDDLE:,} tasks, {large:.1f} at {LARGE:,}")
    report("Rebuilding views from a million events, over 100,000", 2 * large / (before[0] + after[0]), at_most=12)
    report("Megabytes for that", megabytes, at_most=200)


def measure_idle_runner(home: Path) -> None:
    runner = start(home, "work")
    try:
        time.sleep(5)
        before = sum(runner.cpu_times()[:4])
        lasted = seconds(partial(time.sleep, IDLE_S))
        spent = sum(runner.cpu_times()[:4]) - before
        assert runner.poll() is None, runner.stderr.read()
    finally:
        runner.terminate()
        runner.wait()
    report(f"Percent of a core for an idle runner at {LARGE:,} tasks", 100 * spent / lasted, at_most=2)


def one_command(engine: ww.Engine, home: Path) -> float:
    times = []

    def send(command: ww.Command) -> str:
        began, receipt = time.perf_counter(), engine.send(command)
        times.append(time.perf_counter() - began)
        return receipt.id

    complete_task(engine, home, 0, send)
    return sum(times) / len(times)


def a_board_page(engine: ww.Engine, home: Path) -> float:
    """Time one board query, including the views' catch-up on a whole new task."""
    one_command(engine, home)
    return seconds(engine.board)


def finding_due_work(engine: ww.Engine, home: Path) -> float:
    task = engine.send(ww.CreateTask("Due", workspace=str(home), git=False, permission="read-only")).id
    began, lease = time.perf_counter(), engine.claims.take("benchmark")
    took = time.perf_counter() - began
    assert lease
    engine.claims.release(lease.ticket)
    engine.send(ww.CancelTask(task))
    return took


def a_cold_board(engine: ww.Engine, home: Path) -> float:
    engine.board()
    return run(home, "board")[0]


def measure_common_operations(homes: dict[int, Path]) -> None:
    actions: list[Callable[[ww.Engine, Path], float]] = [one_command, a_board_page, finding_due_work, a_cold_board]
    with ExitStack() as stack:
        sides = [(stack.enter_context(ww.open_engine(homes[tasks])), homes[tasks]) for tasks in (SMALL, LARGE)]
        for action in actions:
            small, large = map(median, interleaved(21, *(partial(action, *side) for side in sides)))
            what = f"{action.__name__.replace('_', ' ').capitalize()} ({small * 1000:.1f} ms at {SMALL} tasks)"
            report(f"{what}, at {LARGE:,} over that", large / small, at_most=1.5)


def main(keep: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        logs = Path(keep or Path(scratch, "logs"))
        if not (logs / str(LARGE)).exists():
            write_logs(logs)
        homes = {tasks: Path(scratch, str(tasks)) for tasks in (SMALL, MIDDLE, LARGE)}
        for tasks, home in homes.items():
            shutil.copytree(logs / str(tasks), home)
        os.sync()
        measure_rebuild(homes)
        measure_idle_runner(homes[LARGE])
        measure_common_operations(homes)


if __name__ == "__main__":
    main(*sys.argv[1:])
