"""The port for the checkouts in which the user tries a task's work, and edits it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from attrs import frozen

from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.left_out import LeftOut


@frozen
class CheckoutState:
    """What a try checkout holds."""

    base: CommitId
    """The newest of the task's commits that the checkout was given."""
    head: CommitId
    commit: CommitId
    """A commit on ``head`` with the uncommitted edits, or ``head`` itself if there are none."""
    left_out: tuple[LeftOut, ...] = ()
    """The edits that ``commit`` lacks, because they do not belong in a commit."""
    unfinished: str = ""
    """The git operation that is in progress, such as ``rebase``, if any."""


class TryCheckouts(Protocol):
    """Keeps one detached checkout for each name. No method discards an edit."""

    def path(self, name: str) -> Path:
        """Return the checkout's folder, whether or not it exists."""

    def using(self, repo: Repo, name: str, at: CommitId, recipe: Recipe) -> AbstractContextManager[object]:
        """Create the checkout at ``at`` if it is missing, and keep it from being removed until the block ends."""

    def follow(self, repo: Repo, name: str, commit: CommitId) -> bool:
        """Move the checkout to ``commit`` with its edits, unless that would lose any. Return whether it has it now."""

    def set_up(self, repo: Repo, name: str, recipe: Recipe, starting: Callable[[], object]) -> Mapping[str, str]:
        """Give the checkout what a check's has, and return the variables for commands in it.

        ``starting`` is called if the setup must run. What that leaves is no edit. Faults with ``setup_failed``.
        """

    def variables(self, repo: Repo, name: str, recipe: Recipe) -> Mapping[str, str]:
        """Return what ``set_up`` would, for a checkout whose setup has failed."""

    def state(self, repo: Repo, name: str, reports: Sequence[str], message: str = "") -> CheckoutState | None:
        """Return what the checkout holds, or None if there is none. The checkout and the refs do not change.

        New files that match ``reports`` are the output of tests. Without a ``message``, the commit of the uncommitted
        edits is only for comparison.
        """

    def commit(self, repo: Repo, name: str, state: CheckoutState) -> None:
        """Make the state's commit the checkout's HEAD, without touching a file. Refuses with ``stale_adoption``."""

    def remove(self, repo: Repo, name: str, kept_in: CommitId) -> bool:
        """Remove the checkout unless it is in use, and return whether it is gone.

        Whatever ``kept_in`` lacks is saved first, and ``saved`` says where.
        """

    def saved(self, repo: Repo, name: str) -> Sequence[str]:
        """Return the git ref and the folder that hold what was saved from the checkout, as far as they exist."""
