"""Runs 36 subtasks of 10 s each on three machines with four slots each, through Temporal and with local runners.

Both runs use real PostgreSQL, real git through an exchange repository, and a command agent. Times come from the log.
The benchmark needs the servers that ``make test-all`` installs.
"""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import sleeper
from benchmarks.measuring import report
from tests.cluster import temporal
from tests.cluster.fleet import Fleet
from tests.postgres import server as postgres
from tests.support import eventually

SUBTASKS, SECONDS, MACHINES, SLOTS = 36, 10, 3, 4
IDEAL_S = SUBTASKS * SECONDS / (MACHINES * SLOTS)

CONFIG = sleeper.config(SECONDS, MACHINES * SLOTS)


def measure(folder: Path, url: str, *options: str) -> tuple[float, list[float]]:
    """Return the seconds from start to review, and how long each later session took to fill a freed slot."""
    with Fleet(folder, url, {}, CONFIG, MACHINES) as fleet, fleet.machines[0].engine() as engine:
        for number in range(MACHINES):
            fleet.start(number, "--slots", str(SLOTS), *options)
        # A warm-up task fills every slot once, so that the timing excludes the runners' start-up.
        for count in MACHINES * SLOTS, SUBTASKS:
            position, task = engine.position, engine.send(sleeper.task(str(fleet.machines[0].folder), count)).id
            eventually(lambda: time.sleep(0.5) or engine.task(task).status != "in-progress", 300)  # noqa: B023
        times = {
            kind: [event.at for event in engine.events(after=position) if event.type == kind]
            for kind in ("task.started", "task.review_reached", "slots.taken", "slots.freed")
        }
    waits = [
        taken - freed
        for freed, taken in zip(times["slots.freed"], times["slots.taken"][MACHINES * SLOTS :], strict=False)
    ]
    return times["task.review_reached"][0] - times["task.started"][0], waits


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = stack.enter_context(postgres.Server())
        address = stack.enter_context(temporal.Server(folder / "temporal")).start().address
        totals = {}
        for name, options in ("Temporal", ("--temporal", address)), ("local runners", ()):
            (folder / name).mkdir(exist_ok=True)
            totals[name], waits = measure(folder / name, database.new_database(), *options)
            due_to_started = f"median {median(waits) * 1000:.0f} ms, worst {max(waits) * 1000:.0f} ms"
            print(f"With {name}: {totals[name]:.1f} s in all; from due to started, {due_to_started}", flush=True)
    report(f"Through Temporal, over the ideal {IDEAL_S:g} s", totals["Temporal"] / IDEAL_S, at_most=1.25)


if __name__ == "__main__":
    main()
