"""Gives the commands that a ``Checks`` is to run, and tells what they did."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from shlex import quote
from threading import Event
from typing import Protocol

import psutil

from worksworn.domain.value_objects.checks import Check


class CommandDriver(Protocol):
    def expects(self, path: str, line: str) -> str:
        """A command that passes if the file is that one line, and prints both if not."""

    def makes(self, path: str, line: str) -> str:
        """A command that writes that one line to the file."""

    def leaves_a_process(self) -> str:
        """A command that starts a process in the background, and passes."""

    def hangs(self, stop: Event) -> str:
        """A command that runs until it is stopped, and then exits as if it had passed."""

    def runs(self) -> int:
        """How many of these commands have begun."""

    def is_running(self) -> bool:
        """Whether one of them, or a process that it started, is alive."""


class ShellCommands:
    """For a POSIX shell that can write to the folder ``scratch``."""

    def __init__(self, scratch: Path) -> None:
        scratch.mkdir(parents=True, exist_ok=True)
        self._runs, self._pids = scratch / "runs", scratch / "pids"
        self._runs.touch()
        self._pids.touch()
        self._count = f"echo >> {quote(str(self._runs))}"
        self._spawn = f"sleep 600 & echo $! >> {quote(str(self._pids))}"

    def expects(self, path: str, line: str) -> str:
        path, line = quote(path), quote(line)
        return f'{self._count}; test "$(cat {path})" = {line} || {{ echo {path} {line}; exit 1; }}'

    def makes(self, path: str, line: str) -> str:
        return f"{self._count}; echo {quote(line)} > {quote(path)}"

    def leaves_a_process(self) -> str:
        return f"{self._spawn}; {self._count}"

    def hangs(self, stop: Event) -> str:
        return f"trap 'exit 0' TERM; {self._spawn}; {self._count}; wait"

    def runs(self) -> int:
        return len(self._runs.read_text())

    def is_running(self) -> bool:
        return any(is_alive(int(pid)) for pid in self._pids.read_text().split())


def is_alive(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class FakeCommands:
    """For ``FakeChecks(git, commands.passes, commands.made)``."""

    def __init__(self) -> None:
        self.made: dict[str, Mapping[str, str]] = {}
        self._commands: dict[str, Callable[[Mapping[str, str]], bool]] = {}
        self._begun = self._ended = 0

    def passes(self, check: Check, files: Mapping[str, str]) -> bool:
        self._begun += 1
        passed = self._commands[check.run](files)
        self._ended += 1
        return passed

    def expects(self, path: str, line: str) -> str:
        return self._add(f"expect {path} {line}", lambda files: files.get(path) == f"{line}\n")

    def makes(self, path: str, line: str) -> str:
        self.made[f"make {path} {line}"] = {path: f"{line}\n"}
        return self._add(f"make {path} {line}", lambda _: True)

    def leaves_a_process(self) -> str:
        return self._add("pass", lambda _: True)

    def hangs(self, stop: Event) -> str:
        return self._add("hang", lambda _: stop.wait(600))

    def runs(self) -> int:
        return self._begun

    def is_running(self) -> bool:
        return self._begun > self._ended

    def _add(self, command: str, decide: Callable[[Mapping[str, str]], bool]) -> str:
        self._commands[command] = decide
        return command
