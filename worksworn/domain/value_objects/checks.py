"""Checks and their results: what the engine runs and sees for itself."""

from collections.abc import Iterable
from typing import Literal

from attrs import frozen

from worksworn.domain.value_objects.ids import CommitId, derive_id

RECIPE_FILE = "worksworn.toml"

Outcome = Literal["passed", "failed", "timed_out", "cannot_start"]


@frozen
class Check:
    """A shell command. One that is ``final`` runs only before review and landing."""

    name: str
    run: str
    timeout_s: float | None = None
    when: Literal["merge", "final"] = "merge"


@frozen
class AgentSettings:
    """A repository's MCP servers, hooks and skills: a hash of all their files, and the lines that a user is shown."""

    fingerprint: str
    summary: tuple[str, ...]
    commit: CommitId | None = None
    """Where they were read. A task that builds on unmerged work keeps its parent's."""


@frozen
class Recipe:
    """What a repository asks for: in its ``worksworn.toml``, and in its settings for agent programs."""

    checks: tuple[Check, ...] = ()
    setup: tuple[str, ...] = ()
    copy: tuple[str, ...] = ()
    submodules: bool = True
    agent_settings: AgentSettings | None = None

    @property
    def commands(self) -> tuple[str, ...]:
        return (*self.setup, *(check.run for check in self.checks))

    @property
    def fingerprint(self) -> str:
        """Names this exact list of commands, which a person must confirm before any of them runs."""
        return derive_id("f", len(self.setup), *self.commands)


@frozen
class CheckResult:
    name: str
    outcome: Outcome
    commit: CommitId | None = None
    output: str = ""
    """An excerpt. The whole output is in the file ``output_ref``, under the home folder."""
    output_ref: str | None = None
    duration_s: float = 0.0
    reused: bool = False
    flaky: bool = False

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


def failure_report(results: Iterable[CheckResult]) -> str:
    """The checks that did not pass, with their output, for whoever must mend them."""
    return "\n\n".join(
        f"The check {result.name!r} {result.outcome.replace('_', ' ')}:\n{result.output}".rstrip()
        for result in results
        if not result.passed
    )
