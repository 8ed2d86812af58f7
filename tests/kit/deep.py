"""``make verify-deep``: the long run, on every core. Pass ``explore`` or ``simulate`` to run only that part."""

import sys
from concurrent.futures import ProcessPoolExecutor

from tests.kit.bounds import DEEP, QUICK
from worksworn.testing import explore, simulate

STATES, SEEDS = 1_000_000, 20_000


def explore_all(pool):
    everything, total, clean = QUICK | DEEP, 0, True
    for name, found in zip(everything, pool.map(explore, everything.values()), strict=True):
        print(f"{name}: {found}", flush=True)
        total, clean = total + found.states, clean and found.problem is None
    print(f"Explored {total:,} states.")
    return clean and total >= STATES


def simulate_all(pool):
    events, troubles, failed = 0, 0, 0
    for run in pool.map(simulate, range(SEEDS), chunksize=100):
        events, troubles, failed = events + run.events, troubles + len(run.troubles), failed + bool(run.problems)
        if run.problems:
            print(run, flush=True)
    print(f"Simulated {SEEDS:,} seeds, with {events:,} events and {troubles:,} injected faults. {failed} failed.")
    return not failed


if __name__ == "__main__":
    parts = {"explore": explore_all, "simulate": simulate_all}
    with ProcessPoolExecutor() as pool:
        outcomes = [parts[part](pool) for part in sys.argv[1:] or parts]
    sys.exit(not all(outcomes))
