"""Chooses where our branches go. Git cannot create ``worksworn/x`` in a repository that has a branch ``worksworn``."""

from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import OUR_PREFIXES, BranchPrefix, prefix_of
from worksworn.ports import Repositories


def free_prefix(repositories: Repositories, repo: Repo, among: tuple[BranchPrefix, ...] = OUR_PREFIXES) -> BranchPrefix:
    """Return the first prefix that no branch of the user's is in the way of. Refuses with ``invalid_branch``."""
    for prefix in among:
        if repositories.tip(repo, prefix.removesuffix("/")) is None:
            return prefix
    branch = among[0].removesuffix("/")
    raise Refused(
        "invalid_branch",
        f"Cannot create branches under {among[0]} in {repo.path}: the branch {branch!r} is in the way."
        f" Run `git branch -m {branch} NEW-NAME`.",
    )


def require_free_prefix(repositories: Repositories, repo: Repo, task: Task) -> None:
    """Refuse with ``invalid_branch`` if a branch of the user's is in the way of the task's branch."""
    if task.integration_branch:
        free_prefix(repositories, repo, (prefix_of(task.integration_branch),))
