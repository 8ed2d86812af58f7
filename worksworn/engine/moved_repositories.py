"""Follows a repository whose folder was renamed or moved. Its id stays the same, so its lanes and worktrees do too."""

from contextlib import suppress
from pathlib import Path

from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import WorkswornError
from worksworn.domain.value_objects.git_facts import Repo, Source
from worksworn.domain.world import World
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


def new_workspace(deps: Dependencies, world: World, task: Task, folder: Path) -> str | None:
    """If the checkout that contains ``folder`` takes the place of the task's own, return its top, or else None."""
    source, repositories = task.source, deps.repositories
    if source is None or not isinstance(repositories, MovableRepositories):
        return None
    # Until its work has started, the task can instead start afresh from whatever that checkout has.
    started = not task.editable or any(subtask.sessions for subtask in world.subtasks(task))
    work = (task.final.commit or source.commit) if started else None
    with suppress(WorkswornError):
        repositories.reconnect(source.repo, folder, task.integration_branch, work)
        found, now = repositories.find(folder), repositories.current(source.repo)
        replaces = found.id == now.id and now != source.repo and (started or _gives_same_base(deps, source, found))
        if replaces or found == source.repo:
            return found.path
    return None


def _gives_same_base(deps: Dependencies, source: Source, checkout: Repo) -> bool:
    """Return whether the task named its base, or the checkout is on the branch that the task started from."""
    return source.ref is not None or deps.repositories.start(checkout, None).branch == source.target_branch
