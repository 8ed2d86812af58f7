"""Builds the real engine on fake ports."""

import secrets
from typing import Any

from worksworn.adapters.clock import AsyncioScheduler
from worksworn.config import Config, with_chosen_agent
from worksworn.engine.api import Engine
from worksworn.engine.dependencies import Dependencies
from worksworn.testing.fakes.agents import ScriptedAgents
from worksworn.testing.fakes.checks import FakeChecks
from worksworn.testing.fakes.clock_processes_notifier import FakeMachine, ManualClock
from worksworn.testing.fakes.code_hosts import FakeCodeHosts
from worksworn.testing.fakes.git import FakeGit
from worksworn.testing.fakes.leases_files import MemoryFiles, MemoryLeases
from worksworn.testing.fakes.log import MemoryLog
from worksworn.testing.fakes.tries import FakeTryCheckouts
from worksworn.testing.fakes.views import MemoryViews


def fake_engine(config: Config | None = None, *, git: FakeGit | None = None, **ports: Any) -> Engine:
    """Return a real engine whose ports are in-memory fakes.

    To replace a port, pass it as a keyword argument with the name that ``open_engine`` uses, such as ``log=``. ``git``
    serves as the ``Repositories``, ``Worktrees`` and ``Integrator`` ports, and holds the files that the default agents,
    checks and code host use. The clock is a ``ManualClock``, but the scheduler is real, so sleeps take real time.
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
        "code_hosts": FakeCodeHosts(git),
        "notifier": None,
    }
    # Like ``open_engine``, this has no try checkouts in the repositories of another adapter.
    fakes["tries"] = None if "repositories" in ports else FakeTryCheckouts(git, ports.get("checks", fakes["checks"]))
    return Engine(Dependencies(config=with_chosen_agent(config), log=log, **fakes | ports))
