"""The port that runs the user's commit hooks, as git would, on work that git commits without them."""

from collections.abc import Collection, Sequence
from pathlib import Path
from threading import Event as Stop
from typing import Protocol

from attrs import frozen

from worksworn.domain.value_objects.checks import CheckResult, Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId


@frozen
class HookRun:
    """A request to run hooks for a commit on ``branch``, in a checkout that is set up as the checks' is."""

    repo: Repo
    branch: str
    recipe: Recipe
    tag: str
    """The tag of every process that the run starts. See ``Processes``."""


@frozen
class Draft:
    """A commit that is about to be made: it has the files of ``commit``, on top of ``parent``."""

    commit: CommitId
    parent: CommitId
    merged: CommitId | None = None
    """The second parent of a merge commit."""


class CommitHooks(Protocol):
    """Runs commit hooks. An engine also works without this, and then leaves them to ``Worktrees.collect``."""

    def installed(self, repo: Repo) -> Collection[str]:
        """Return which of ``COMMIT_HOOKS`` the user's own commit would run. This needs no checkout."""

    def knows_worktrees(self) -> bool:
        """Return whether ``draft`` and ``check_work`` can be used. They cannot with a host's own worktrees."""

    def confines(self) -> bool:
        """Return whether hooks run in a sandbox."""

    def draft(self, repo: Repo, worktree: Path, exclude: Sequence[str]) -> Draft | None:
        """Return the worktree's whole change, or None if it has none. Refuses as ``Worktrees.collect`` does."""

    def check_work(self, run: HookRun, worktree: Path, exclude: Sequence[str], stop: Stop) -> CheckResult | None:
        """Run pre-commit with the worktree's ``draft`` staged, and write what it fixes into the worktree.

        Return the last run's result, or None if there is no change.
        """

    def check_base(self, run: HookRun, commit: CommitId, stop: Stop) -> CheckResult:
        """Run pre-commit on ``commit`` with nothing staged, and drop what it edits."""

    def forget(self, repo: Repo) -> None:
        """Remove the checkouts in which hooks ran, apart from those in use."""

    def check_message(self, run: HookRun, draft: Draft, message: str, stop: Stop) -> tuple[str, CheckResult | None]:
        """Run prepare-commit-msg and commit-msg. Return the message as they left it, and the result of any failure."""
