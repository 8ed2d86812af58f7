"""The real engine, on fakes."""

import secrets
from typing import Any

from attrs import evolve

from worksworn.adapters.clock import AsyncioScheduler
from worksworn.config import Config
from worksworn.engine.api import Engine
from worksworn.engine.dependencies import Dependencies
from worksworn.testing.fakes.agents import ScriptedAgents
from worksworn.testing.fakes.checks import FakeChecks
from worksworn.testing.fakes.clock_processes_notifier import FakeMachine, ManualClock
from worksworn.testing.fakes.git import FakeGit
from worksworn.testing.fakes.leases_files import MemoryFiles, MemoryLeases
from worksworn.testing.fakes.log import MemoryLog
from worksworn.testing.fakes.views import MemoryViews


def fake_engine(config: Config | None = None, *, git: FakeGit | None = None, **ports: Any) -> Engine:
    """An engine with a fake for each port, except for the ``ports`` that you give, named as for ``open_engine``.

    ``git`` is its three git ports, and where its agents and checks find their files. Its scheduler is the real one.
    """
    config, git, log = config or Config(), git or FakeGit(), ports.pop("log", None) or MemoryLog()
    fakes: dict[str, Any] = {
        "clock": ManualClock(),
        "scheduler": AsyncioScheduler(),
        "new_id": log.new_id if isinstance(log, MemoryLog) else lambda: secrets.token_hex(10),
        "views": MemoryViews(),
        "scratch_views": MemoryViews,
        "leases": MemoryLeases(),
        "files": MemoryFiles(),
        "processes": FakeMachine().start(),
        "repositories": git,
        "worktrees": git,
        "integrator": git,
        "checks": FakeChecks(git),
        "agents": ScriptedAgents(git),
        "notifier": None,
    }
    return Engine(Dependencies(config=evolve(config, default_agent=config.chosen_agent), log=log, **fakes | ports))
