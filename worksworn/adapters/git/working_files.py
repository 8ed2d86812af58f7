"""Lists a project's files, in the user's checkout or in a commit, for reading what kind of project it is."""

from functools import cache
from pathlib import Path

from worksworn.adapters.git.command import Git
from worksworn.adapters.git.repositories import GitRepositories, checkout_at
from worksworn.adapters.git.worktree.entries import listed
from worksworn.domain.value_objects.file_names import is_generated
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.project_guess import MOST_FILE_BYTES, Project


def committed_project(
    repositories: GitRepositories, repo: Repo, commit: CommitId, *, with_generated: bool = False
) -> Project:
    paths = repositories.list_files(repo, commit, lambda path: with_generated or not is_generated(path))

    def read(path: str) -> bytes:
        return repositories.read_many(repo, commit, [path], MOST_FILE_BYTES).get(path, b"")

    return Project(paths, cache(read))


def unignored_files(git: Git, top: Path) -> list[str]:
    """Return the tracked files, and the others that git does not ignore. Refuses with ``not_a_git_repo``."""
    return listed(checkout_at(git, top), "ls-files", "--cached", "--others", "--exclude-standard", "-z")
