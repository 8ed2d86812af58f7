"""Follows a repository whose folder was renamed or moved. Its id stays the same, so its lanes and worktrees do too."""

from contextlib import suppress
from pathlib import Path

from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import WorkswornError
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.engine.dependencies import Dependencies
from worksworn.ports.user_checkout import MovableRepositories


def current(deps: Dependencies, repo: Repo) -> Repo:
    """Return the repository with the path that it has now. Faults with ``repo_unreachable``."""
    return deps.repositories.current(repo) if isinstance(deps.repositories, MovableRepositories) else repo


def last_known(deps: Dependencies, repo: Repo) -> Repo:
    """Return what ``current`` does, or ``repo`` itself if it cannot be found."""
    with suppress(WorkswornError):
        return current(deps, repo)
    return repo


def workspace_now(deps: Dependencies, task: Task) -> str:
    """Return the folder in which the task's workspace is now. Faults with ``repo_unreachable``."""
    return current(deps, task.source.repo).path if task.source else task.contract.pins.workspace


def new_workspace(deps: Dependencies, task: Task, folder: Path) -> str | None:
    """If the task's own checkout is now the one that contains ``folder``, return its top. Otherwise return None."""
    if task.source is None or not isinstance(deps.repositories, MovableRepositories):
        return None
    with suppress(WorkswornError):
        deps.repositories.reconnect(task.source.repo, folder, task.integration_branch)
        if (found := deps.repositories.find(folder)) == current(deps, task.source.repo):
            return found.path
    return None
