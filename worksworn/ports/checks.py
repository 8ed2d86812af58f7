"""The port that runs setup commands and checks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Event as Stop
from typing import Protocol, runtime_checkable

from attrs import frozen

from worksworn.domain.value_objects.case_results import CaseResult, JUnitReport
from worksworn.domain.value_objects.checks import Check, CheckResult, Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId


@frozen
class CheckRun:
    """A request to run checks on ``commit`` of ``repo`` or, for a task without git, in the folder ``workspace``."""

    workspace: Path
    repo: Repo | None
    commit: CommitId | None
    checks: tuple[Check, ...]
    """Each starts at the top of the checkout. The ``run`` of a check with a ``folder`` changes to it by itself."""
    recipe: Recipe
    """The repository configuration, whose setup runs before the checks."""
    tag: str
    """The tag of every process that the run starts. See ``Processes``."""
    reuse: bool = True
    """Whether an earlier pass may be returned instead of running a check again."""
    trial: int | None = None
    """For a run that measures tests: 1, or 2 for the repeat after a failure. An adapter may ignore it.

    With ``reuse``, a trial may return the earlier result of the same trial even if that failed recently, and trial 1
    also that of an ordinary run. An ordinary run never returns the result of trial 2.
    """
    set_up_at: CommitId | None = None
    """The commit whose files the setup sees, if that is not ``commit``. An adapter may ignore it."""


class Checks(Protocol):
    """Runs a repository's setup and check commands. Setting the ``stop`` event interrupts a call.

    The commands run what agents wrote. Give them no token that a ``token_env`` names. If ``recipe.untrusted`` is true,
    give them no code host's token at all, and share no checkout or result with runs for which it is false.
    """

    def run(self, run: CheckRun, stop: Stop) -> tuple[CheckResult, ...]:
        """Run the setup and then the checks on exactly the files of the commit, and return one result for each check.

        A check that was stopped, or whose setup failed, has not passed. With ``reuse``, an earlier pass of the same
        tree, command and setup counts as a pass. No process is left running.
        """

    def set_up(self, repo: Repo, directory: Path, recipe: Recipe, tag: str, stop: Stop) -> Mapping[str, str]:
        """Apply the repository configuration to a worktree, once, and return the environment variables for work in it.

        Raises ``Fault`` with the code ``setup_failed`` and the output of the command that failed.
        """

    def setup_files(self, repo: Repo, directory: Path) -> tuple[str, ...]:
        """Return the paths that ``set_up`` put in the worktree and that git would commit, to pass as ``exclude``."""

    def forget(self, repo: Repo) -> None:
        """Remove the checkouts that were kept for this repository's checks, except those in use."""


@runtime_checkable
class CaseResults(Protocol):
    """An optional method of a ``Checks`` adapter. Without it, the proof has only each check's exit status."""

    def case_results(self, report: JUnitReport) -> Sequence[CaseResult] | None:
        """Return each test's result in a report that ``run`` returned, or None if this machine no longer has them."""


@runtime_checkable
class WholeOutputs(Protocol):
    """An optional method of a ``Checks`` adapter. Without it, the board has only the excerpt in each result."""

    def whole_output(self, output_ref: str) -> str | None:
        """Return the text that a result's ``output_ref`` names, or None if this machine does not have it."""
