"""Records the new workspace of each task whose repository has moved."""

from pathlib import Path

from worksworn.domain.commands import FollowRepository
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.moved_repositories import last_known
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.write.ledger import Ledger
from worksworn.ports.user_checkout import MovableRepositories
from worksworn.projections.board import COLUMNS
from worksworn.projections.rows import Query


def follow_repository(deps: Dependencies, ledger: Ledger, index: ViewIndex, folder: Path) -> None:
    """If the repository that contains ``folder`` has moved there, update its tasks that are not archived."""
    repositories = deps.repositories
    moved = repositories.notice_move(folder) if isinstance(repositories, MovableRepositories) else None
    for row in [row for column in COLUMNS for row in index.rows(Query("task", column))] if moved else ():
        source = ledger.now().task(row["id"]).source
        if source and source.repo.id == moved:
            ledger.send(FollowRepository(row["id"], last_known(deps, source.repo).path))
