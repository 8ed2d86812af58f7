"""Drivers for ``ChecksContract``."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from shlex import quote
from threading import Event
from typing import Protocol, runtime_checkable
from xml.sax.saxutils import quoteattr

import psutil

from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.checks import Check


class CommandDriver(Protocol):
    """Gives ``ChecksContract`` commands for the adapter to run, and reports what those commands did."""

    def expects(self, path: str, line: str) -> str:
        """Return a command that passes if the file contains only ``line``, and otherwise prints both arguments."""

    def makes(self, path: str, line: str) -> str:
        """Return a command that writes ``line`` to the file."""

    def leaves_a_process(self) -> str:
        """Return a command that starts a background process, and then passes."""

    def hangs(self, stop: Event) -> str:
        """Return a command that runs until it is stopped, and then exits with success."""

    def runs(self) -> int:
        """Return how many times these commands have been started."""

    def is_running(self) -> bool:
        """Return whether any of these commands, or any process that one started, is alive."""


@runtime_checkable
class ReportCommands(Protocol):
    """An optional method of a ``CommandDriver``. Without it, the tests of ``CaseResults`` are skipped."""

    def reports(self, path: str, line: str) -> str:
        """Return a command like ``expects`` that also writes ``report.xml``, with one test that is named ``line``."""


class ShellCommands:
    """The ``CommandDriver`` for a POSIX shell. The commands must be able to write to the folder ``scratch``."""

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

    def reports(self, path: str, line: str) -> str:
        """See ``ReportCommands``."""
        report = quote(f"<testsuite><testcase name={quoteattr(line)}>%s</testcase></testsuite>")
        failure = f"""$(test "$(cat {quote(path)})" = {quote(line)} || echo '<failure/>')"""
        return f'printf {report} "{failure}" > report.xml; {self.expects(path, line)}'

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
    """The ``CommandDriver`` for ``FakeChecks``.

    Use it as ``FakeChecks(git, commands.passes, commands.made, commands.cases)``. The last argument is optional.
    """

    def __init__(self) -> None:
        self.made: dict[str, Mapping[str, str]] = {}
        """Maps each command from ``makes`` to the files that it writes."""
        self._commands: dict[str, Callable[[Mapping[str, str]], bool]] = {}
        self._tests: dict[str, str] = {}
        self._begun = self._ended = 0

    def passes(self, check: Check, files: Mapping[str, str]) -> bool:
        """Run one of this driver's commands on ``files``, and return whether it passed."""
        self._begun += 1
        passed = self._commands[check.run](files)
        self._ended += 1
        return passed

    def expects(self, path: str, line: str) -> str:
        return self._add(f"expect {path} {line}", lambda files: files.get(path) == f"{line}\n")

    def reports(self, path: str, line: str) -> str:
        """See ``ReportCommands``."""
        self._tests[f"report {path} {line}"] = line
        return self._add(f"report {path} {line}", self._commands[self.expects(path, line)])

    def cases(self, check: Check, files: Mapping[str, str]) -> list[CaseResult] | None:
        """Return the test of a command from ``reports``, or None for any other command."""
        if (name := self._tests.get(check.run)) is None:
            return None
        return [CaseResult(name, name, "passed" if self._commands[check.run](files) else "failed")]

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
