"""The port for reading a worktree's edits while its worker is still at work."""

from typing import Protocol, runtime_checkable

from attrs import frozen

from worksworn.domain.value_objects.git_facts import Change, Repo


@frozen
class DraftDiff:
    """What a commit of a worktree's files as they are now would change."""

    changes: tuple[Change, ...]
    patch: str
    filtered: tuple[str, ...] = ()
    """The changed files that are in neither, because a filter would have to convert them first."""


@runtime_checkable
class DraftDiffs(Protocol):
    """An optional method of a ``Worktrees`` adapter. Without it, no work in progress is shown."""

    def draft_diff(self, repo: Repo, name: str) -> DraftDiff | None:
        """Compare the worktree's files with the commits that it was given. Return None if it is not on this machine.

        What ``collect`` would leave out is left out. Nothing changes in the worktree or the repository, the worker is
        never made to wait, and no program that the repository configures is run.
        """
