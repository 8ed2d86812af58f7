"""A pytest suite for each port, with a test for each promise in its docstrings. Our adapters and fakes pass them.

Subclass one under a name that starts with ``Test``, and supply the fixtures that its docstring names.
Where a suite must set a scene, it asks for one of the ``drivers``.
"""

# ruff: noqa: E402

from pkgutil import iter_modules

import pytest

# This works only on modules that are not imported yet.
pytest.register_assert_rewrite(*(module.name for module in iter_modules(__path__, f"{__name__}.")))

from worksworn.testing.contracts import drivers
from worksworn.testing.contracts.agents import AgentsContract
from worksworn.testing.contracts.checks import ChecksContract
from worksworn.testing.contracts.clock_scheduler_processes import ClockContract, ProcessesContract, SchedulerContract
from worksworn.testing.contracts.files import FilesContract
from worksworn.testing.contracts.integrator import IntegratorContract
from worksworn.testing.contracts.leases import LeasesContract
from worksworn.testing.contracts.log import EventLogContract
from worksworn.testing.contracts.relay_notifier import NotifierContract, RelayContract
from worksworn.testing.contracts.repositories import RepositoriesContract
from worksworn.testing.contracts.views import ViewsContract
from worksworn.testing.contracts.worktrees import WorktreesContract

__all__ = [
    "AgentsContract",
    "ChecksContract",
    "ClockContract",
    "EventLogContract",
    "FilesContract",
    "IntegratorContract",
    "LeasesContract",
    "NotifierContract",
    "ProcessesContract",
    "RelayContract",
    "RepositoriesContract",
    "SchedulerContract",
    "ViewsContract",
    "WorktreesContract",
    "drivers",
]
