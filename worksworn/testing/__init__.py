"""The test kit: verify the rules, the engine, and your own adapters.

``contracts``, ``strategies`` and ``machine`` need the extra ``testing``. The rest needs nothing more.
"""

from collections.abc import Iterable

from worksworn.engine.maintenance.verify import Audit
from worksworn.invariants import INVARIANTS, Invariant
from worksworn.ports import EventLog
from worksworn.testing.explorer import Bounds, Exploration, explore
from worksworn.testing.fakes import fake_engine
from worksworn.testing.scenario import Scenario
from worksworn.testing.simulation.postconditions import the_log_says_landed_exactly_when_git_does
from worksworn.testing.simulation.simulator import Run, simulate, simulate_every_moment

__all__ = [
    "INVARIANTS",
    "Bounds",
    "Exploration",
    "Invariant",
    "Run",
    "Scenario",
    "check_log",
    "explore",
    "simulate",
    "simulate_every_moment",
    "the_log_says_landed_exactly_when_git_does",
]


def check_log(log: EventLog, invariants: Iterable[Invariant] = INVARIANTS) -> Audit:
    """Replay any log against the invariants, as ``worksworn verify`` does. Nothing is written to it."""
    return fake_engine(log=log).verify(invariants)
