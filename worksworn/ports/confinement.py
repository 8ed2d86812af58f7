"""The port that tells the gate what a confined session can reach. An engine also works without one."""

from typing import Protocol

from worksworn.domain.value_objects.confinement import SandboxView, WorkFiles
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId


class Confinement(Protocol):
    """Looks at a session's sandbox and worktree, and changes neither."""

    def view(self, tag: str) -> SandboxView | None:
        """Return the sandbox of the processes with this tag, or None if it cannot be seen."""

    def work_files(self, repo: Repo, worktree: str, base: CommitId) -> WorkFiles | None:
        """Return the work in a worktree, or None if there is no such worktree.

        A file is work if git tracks it, or if it is new and neither a cache nor ignored by the rules of ``base``.
        """
