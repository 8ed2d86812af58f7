"""Drivers for ``ProcessesContract``."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Protocol

from attrs import frozen

from worksworn.adapters.processes import LocalProcesses
from worksworn.domain.aggregates.work_claim import Owner
from worksworn.testing.fakes import FakeMachine, FakeProcesses

_RUNNER = """
import attrs, json, pathlib, sys
from worksworn.adapters.processes import LocalProcesses
print(json.dumps(attrs.asdict(LocalProcesses(pathlib.Path(sys.argv[1])).me())), flush=True)
sys.stdin.read()
"""


class HostDriver(Protocol):
    """Starts and kills the processes that ``ProcessesContract`` asks the adapter about."""

    def start_runner(self) -> Owner:
        """Start another process that uses the adapter, and return the result of its ``me()``."""

    def kill(self, runner: Owner) -> None:
        """Kill that process, and return when it has ended."""

    def start_under(self, tag: str) -> Callable[[], bool]:
        """Start a process under ``tag``, as another runner would. Return a function that checks if it is alive."""


class LocalHost:
    """The ``HostDriver`` for ``LocalProcesses(home)``, which starts real processes. Call ``close`` after use."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._children: dict[int | None, Popen[bytes]] = {}

    def start_runner(self) -> Owner:
        child = Popen([sys.executable, "-c", _RUNNER, self._home], stdin=PIPE, stdout=PIPE)
        self._children[child.pid] = child
        assert child.stdout
        return Owner(**json.loads(child.stdout.readline()))

    def kill(self, runner: Owner) -> None:
        with self._children.pop(runner.pid) as child:
            child.kill()

    def start_under(self, tag: str) -> Callable[[], bool]:
        another = LocalProcesses(self._home)
        child = Popen(["sleep", "600"], env=another.environment(tag, {}), start_new_session=True)
        self._children[child.pid] = child
        another.record(tag, child.pid)
        return lambda: child.poll() is None

    def close(self) -> None:
        """Kill the processes that this driver started and that are still running."""
        for child in self._children.values():
            with child:
                child.kill()


@frozen
class FakeHost:
    """The ``HostDriver`` for the processes of a ``FakeMachine``."""

    machine: FakeMachine

    def start_runner(self) -> Owner:
        return self.machine.start().me()

    def kill(self, runner: Owner) -> None:
        self.machine.kill(FakeProcesses(self.machine, runner))

    def start_under(self, tag: str) -> Callable[[], bool]:
        self.machine.running[tag] = True
        return lambda: tag in self.machine.running
