"""Compares the log's worktrees with git, and marks those whose folder has vanished. It never removes anything."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.commands import MarkVanished
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import derive_id
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.moved_repositories import current
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.write.ledger import Ledger
from worksworn.projections.rows import Query


@contextmanager
def being_created(deps: Dependencies, repo: Repo, name: str) -> Iterator[None]:
    """A worktree is recorded before its folder exists. Mark it meanwhile, so that it is not taken for vanished."""
    key = _prefix(repo, name) + deps.new_id()
    deps.leases.renew([key], deps.clock.now() + 2 * deps.config.git_merge_timeout_s)
    try:
        yield
    finally:
        deps.leases.drop(key)


def _prefix(repo: Repo, name: str) -> str:
    return f"making/{derive_id('w', repo.id, name)}/"


def reconcile_all(deps: Dependencies, ledger: Ledger, index: ViewIndex) -> None:
    for row in index.rows(Query("worktree", "kept")):
        reconcile(deps, ledger, ledger.now().worktree(row["id"]))


def reconcile(deps: Dependencies, ledger: Ledger, worktree: Worktree) -> Worktree:
    spec = worktree.spec
    if deps.topology.could_be_elsewhere(worktree):
        return worktree
    if not worktree.usable or worktree.status == "vanished" or spec.scene_of or _exists(deps, worktree):
        return worktree
    awaited = any(until > deps.clock.now() for until in deps.leases.expiries(_prefix(spec.repo, spec.name)).values())
    # If the whole repository is unreachable, as on an unmounted disk, the worktree has not vanished.
    if not awaited and not _exists(deps, worktree) and is_reachable(deps, worktree):
        ledger.send(MarkVanished(worktree.id))
    return ledger.now().worktree(worktree.id)


def is_reachable(deps: Dependencies, worktree: Worktree) -> bool:
    repo = worktree.spec.repo
    try:
        return _exists(deps, worktree) or deps.repositories.find(Path(current(deps, repo).path)).id == repo.id
    except (Refused, Fault):
        return False


def _exists(deps: Dependencies, worktree: Worktree) -> bool:
    try:
        return deps.worktrees.exists(worktree.spec.repo, worktree.id)
    except (Refused, Fault):
        return False
