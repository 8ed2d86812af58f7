"""The test kit: tools for verifying the rules, the engine and your own adapters.

- ``Scenario`` tests the rules alone, in given/when/then style.
- ``explore`` searches every state that the rules can reach within given bounds.
- ``simulate`` runs the real engine in virtual time, with injected faults.
- ``check_log`` replays an event log and checks the invariants.
- ``fakes`` has in-memory implementations of the ports.
- ``contracts`` has a pytest suite for each port, to run on your own adapters.
- ``strategies`` and ``machine`` have Hypothesis strategies and a Hypothesis state machine.

``contracts``, ``strategies`` and ``machine`` need the ``testing`` extra. The rest needs no additional packages.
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
    """Replay an event log and check the invariants after each command, as ``worksworn verify`` does.

    Returns an ``Audit``, whose ``problems`` describe any violations. No events are appended to the log.
    """
    return fake_engine(log=log).verify(invariants)
