"""Facts about git, as they reach the rules."""

from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.ids import CommitId, RepoId, TaskId


@frozen
class Repo:
    """``id`` is the same from every checkout of a repository; ``path`` is the one the user was in."""

    id: RepoId
    path: str


@frozen
class Source:
    """The commit that a task starts from, and the branch that it will land on."""

    repo: Repo
    commit: CommitId
    target_branch: str | None = None
    ref: str | None = None
    """The name that ``commit`` was resolved from, to resolve again when the base is mended."""
    uncommitted: bool = False
    carries: TaskId | None = None
    """The parent whose approved commit this is, if it had not landed."""
    merges: CommitId | None = None
    """The target's tip, if the parent could not land on it and this task must merge it."""

    @property
    def compared_with(self) -> CommitId:
        """What a reviewer compares the work with: the target's own changes are not this task's."""
        return self.merges or self.commit


@frozen
class Base:
    """What the engine found in a task's workspace. Without git there is no source."""

    source: Source | None = None
    recipe: Recipe = Recipe()


@frozen
class Change:
    path: str
    kind: Literal["added", "modified", "deleted", "renamed"]
    insertions: int = 0
    deletions: int = 0
    old_path: str | None = None


@frozen
class DiffStat:
    files: int = 0
    insertions: int = 0
    deletions: int = 0


def diff_stat(changes: Sequence[Change]) -> DiffStat:
    return DiffStat(len(changes), sum(c.insertions for c in changes), sum(c.deletions for c in changes))
