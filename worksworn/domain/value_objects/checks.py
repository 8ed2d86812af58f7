"""Checks, which are commands that the engine runs itself, and their results."""

import re
from collections.abc import Iterable, Iterator, Sequence
from math import isfinite
from shlex import quote
from typing import Literal

from attrs import frozen

from worksworn.domain import limits
from worksworn.domain.value_objects.case_results import JUnitReport
from worksworn.domain.value_objects.folders import TOP, folder_problems
from worksworn.domain.value_objects.ids import CommitId, derive_id

RECIPE_FILE = "worksworn.toml"
SPARSE_NOTE = (
    "It ran in a sparse checkout. If it needs files outside the sparse patterns, the user can widen them, or set"
    " `full_checkouts = true` in config.toml."
)
OUTPUT_REF = re.compile(r"checks/output/[\w.:-]+\.log")
"""The form of the ``output_ref`` of a command that worksworn's own shell ran."""

Outcome = Literal["passed", "failed", "timed_out", "cannot_start"]
LandingStyle = Literal["merge", "squash"]


@frozen
class Check:
    """A named shell command that must exit with status 0."""

    name: str
    run: str
    timeout_s: float | None = None
    """The time limit in seconds. None uses the configured ``check_timeout_s``."""
    when: Literal["merge", "final"] = "merge"
    """A ``merge`` check runs on the base and for every merge. A ``final`` check runs only before review and landing."""
    folder: str | None = None
    """The folder to run in, as a path from the top of the repository. None means the task's folder, or else the top."""
    report: str | None = None
    """The JUnit XML file that the command writes, as a path or glob from its folder. pytest and Node.js need none."""
    proof: bool | None = None
    """Whether the check is run again for the proof. None means yes, unless it looks like a linter or a build."""


def command_line(check: Check) -> str:
    """Return the check as a user would type it at the top of the repository."""
    return check.run if check.folder in (None, TOP) else f"cd {quote(str(check.folder))} && {check.run}"


def check_problems(checks: Sequence[Check]) -> Iterator[str]:
    """Yield a sentence for each problem with checks that are to run together."""
    for check in checks:
        yield from limits.text_problems("A check's command", check.run, limits.COMMENT)
        if check.timeout_s is not None and not (check.timeout_s > 0 and isfinite(check.timeout_s)):
            yield f"The time limit of the check {check.name!r} must be a number above 0."
        if check.folder is not None:
            yield from folder_problems(f"The folder of the check {check.name!r}", check.folder)
        if check.report is not None:
            yield from report_problems(f"The report of the check {check.name!r}", check.report)
    if len({check.name for check in checks}) < len(checks):
        yield "Two checks have the same name. Give each a different name."


def report_problems(name: str, report: str) -> Iterator[str]:
    """Yield a sentence for each problem with a check's ``report``. ``name`` starts the sentence."""
    yield from limits.text_problems(name, report, limits.ITEM)
    if report.startswith("/") or not {"..", ".git"}.isdisjoint(report.split("/")) or "\0" in report:
        yield f"{name} must be a path from the check's folder, such as report.xml, without `..` or `.git`."


@frozen
class AgentSettings:
    """A repository's own MCP servers, hooks and skills for agent programs."""

    fingerprint: str
    """A hash of all their files."""
    summary: tuple[str, ...]
    """The lines that describe them to the user."""
    commit: CommitId | None = None
    """The commit that they were read from. A task that builds on unmerged work keeps its parent's commit."""


@frozen
class Recipe:
    """A repository's configuration: its ``worksworn.toml``, and its settings for agent programs."""

    checks: tuple[Check, ...] = ()
    setup: tuple[str, ...] = ()
    """The shell commands that prepare a new worktree."""
    copy: tuple[str, ...] = ()
    """The git-ignored files, such as ``.env``, to copy from the user's checkout into each new one."""
    submodules: bool = True
    """Whether a new worktree gets the repository's submodules."""
    agent_settings: AgentSettings | None = None
    folder: str | None = None
    """The folder that a checkout is prepared for, whose own ``.venv`` is preferred. It is set for each use."""
    all_submodules: bool = False
    """Whether it also gets the submodules that the user has not checked out."""
    work: tuple[str, ...] = ()
    """The paths that are committed even if they do not look like work."""
    proof: bool = True
    """Whether the tests of a change are measured before its review."""
    test_paths: tuple[str, ...] = ()
    """Patterns for test files, in addition to the usual ones."""
    protected: tuple[str, ...] | None = None
    """Patterns for files whose change is flagged, in addition to CI workflows. An empty tuple protects nothing."""
    landing: LandingStyle = "merge"
    """Whether a task lands as a merge commit, or as one ordinary commit."""
    untrusted: bool = False
    """Whether the commands run for an untrusted task, and must get no code host's token. It is set for each use."""

    @property
    def commands(self) -> tuple[str, ...]:
        """The setup commands, followed by the checks' commands."""
        return (*self.setup, *map(command_line, self.checks))

    @property
    def fingerprint(self) -> str:
        """A hash of this exact list of commands, which the user must confirm before any of them runs."""
        return derive_id("f", len(self.setup), *self.commands)


@frozen
class CheckResult:
    """The result of one check on one commit."""

    name: str
    outcome: Outcome
    commit: CommitId | None = None
    output: str = ""
    """An excerpt of the output."""
    output_ref: str | None = None
    """The file that has the whole output, relative to worksworn's home."""
    duration_s: float = 0.0
    reused: bool = False
    """True if the check was not run, because it had already passed on the same files."""
    flaky: bool = False
    """True if the check failed once, and then passed on the same commit."""
    confined: bool | None = None
    """Whether the check ran in a sandbox, or None if that is not known."""
    sparse: bool = False
    """True if the check ran in a sparse checkout, like the user's, and so saw only some of the commit's files."""
    report: JUnitReport | None = None
    """The JUnit report that the run wrote, or None if it wrote none."""
    command: str = ""
    """The command line that ran. It is empty if that is not known."""

    @property
    def passed(self) -> bool:
        """Whether the outcome is ``passed``."""
        return self.outcome == "passed"


def failure_report(results: Iterable[CheckResult]) -> str:
    """Describe each check that did not pass, with its output. Return "" if all passed."""
    return "\n\n".join(_describe_failure(result) for result in results if not result.passed)


def _describe_failure(result: CheckResult) -> str:
    outcome = "could not start" if result.outcome == "cannot_start" else result.outcome.replace("_", " ")
    output = result.output.rstrip()
    report = f"The check {result.name!r} {outcome}" + (f":\n{output}" if output else ", with no output.")
    return f"{report}\n{SPARSE_NOTE}" if result.sparse else report
