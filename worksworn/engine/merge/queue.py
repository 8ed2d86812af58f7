"""Lists the merge queue, and drains it in the caller's thread for hosts that have no runner."""

from itertools import chain
from pathlib import Path

from attrs import evolve

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.work_claim import Work
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.paths import existing_folder
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.work.chore_runner import ChoreRunner
from worksworn.engine.work.dispatcher import Scope
from worksworn.engine.write.ledger import Ledger
from worksworn.projections.queue import Holder, JobView, Queue, QueuePage, job_view
from worksworn.projections.rows import Query


class MergeQueue:
    """Reads and drains the merge queue. This is ``Engine.queue``.

    ``repo`` is any folder of a repository, and ``into`` is a branch. If one is left out, it matches all.
    """

    def __init__(self, deps: Dependencies, ledger: Ledger, index: ViewIndex, chores: ChoreRunner) -> None:
        self._deps = deps
        self._ledger = ledger
        self._index = index
        self._chores = chores

    def job(self, job_id: str) -> JobView:
        """Return one merge job. Refuses with ``job_not_found``."""
        world = self._ledger.now()
        return self._view(world, world.job(job_id))

    def list(self, *, repo: str | Path | None = None, into: str | None = None, ended: int = 50) -> Queue:
        """Return the latest ``ended`` finished jobs, followed by every job that waits in a lane or holds one."""
        where = self._where(repo, into)
        (_, lanes), (_, over) = self._index.pages(
            Query("lane", where=where), Query("job", "ended", max(ended, 0), newest_first=True, where=where)
        )
        world = self._ledger.now()
        queues = [world.jobs(world.get(Lane, row["id"])) for row in lanes]
        finished = sorted((world.job(row["id"]) for row in reversed(over)), key=lambda job: job.queued_at)
        jobs = {job.id: job for job in chain(finished, *queues)}
        fronts = [queue[0] for queue in queues if queue and queue[0].status != "queued"]
        holders = (Holder(job.order.repo.path, job.order.branch, job.id, job.status) for job in fronts)
        return Queue(tuple(self._view(world, job) for job in jobs.values()), tuple(holders))

    def page(self, *, limit: int = 50, offset: int = 0) -> QueuePage:
        """Return one page of the jobs of all repositories: the unfinished ones, and then the last to end first."""
        live, limit, offset = self.list(ended=0), max(limit, 0), max(offset, 0)
        jobs = {job.job_id: job for job in live.jobs[offset : offset + limit]}
        rest = Query("job", "ended", limit - len(jobs), max(offset - len(live.jobs), 0), newest_first=True)
        ((ended, rows),) = self._index.pages(rest)
        jobs |= {row["id"]: self.job(row["id"]) for row in rows}
        ended_at = {row["id"]: row["at"] for row in rows}
        return QueuePage(len(live.jobs) + ended, len(live.jobs), tuple(jobs.values()), live.holders, ended_at)

    def drain(self, *, repo: str | Path | None = None, into: str | None = None) -> None:
        """Merge jobs until each lane is empty or held by a conflict. Other processes may drain at the same time."""
        for row in self._index.rows(Query("lane", where=self._where(repo, into))):
            while self._chores.try_now(Work("merge", row["id"])):
                pass
        self._clean_up()

    def finish(self, job_id: str) -> JobView:
        """Merge the jobs in this job's lane until this one has ended or a conflict holds the lane, and return it."""
        resolved = False
        while (job := self._ledger.now().job(job_id)).status in ("queued", "applying"):
            resolved = resolved or job.resolving
            if not self._chores.try_now(Work("merge", job.lane)):
                break
        if resolved:
            self._clean_up()
        return self.job(job_id)

    def _clean_up(self) -> None:
        self._chores.do_due(Scope(kinds=("cleanup",)))

    def _where(self, repo: str | Path | None, into: str | None) -> tuple[tuple[str, str], ...]:
        found = None if repo is None else self._deps.repositories.find(existing_folder(repo, "repo_unknown")).id
        return tuple((key, value) for key, value in (("repo", found), ("branch", into)) if value is not None)

    def _view(self, world: World, job: MergeJob) -> JobView:
        current = job.conflict.scene if job.conflict else None
        view = job_view(world, job, self._folder(world, current) if current else None)
        if not job.retries:
            return view
        rows = self._index.rows(Query("worktree", "kept", where=(("conflict_of", job.id),)))
        earlier = (self._folder(world, row["id"]) for row in rows if row["id"] != current)
        return evolve(view, set_aside=tuple(filter(None, earlier)))

    def _folder(self, world: World, worktree_id: str) -> str | None:
        worktree = world.find(Worktree, worktree_id)
        is_here = worktree and not worktree.removed and self._deps.topology.is_primary(worktree.spec.repo)
        return str(self._deps.worktrees.path(worktree_id)) if is_here else None
