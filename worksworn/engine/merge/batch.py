"""Merges a batch of one lane's jobs: merge, run the checks, record the intent, move the branch, record the result.

The branch moves only to a commit that passed, and only from the tip that the commit was built on.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Event as Stop

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import Conflict, JobError, MergeJob
from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.work_claim import Ticket
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.check_selection import CheckSet, checks_for_manual_merge, checks_for_target, checks_for_task_merge
from worksworn.domain.errors import Fault, Refused, StorageFault, WorkswornError
from worksworn.domain.rules.merge_outcomes import applying
from worksworn.domain.value_objects.checks import CheckResult, failure_report
from worksworn.domain.value_objects.ids import CommitId, WorktreeId, derive_id
from worksworn.domain.work_reports import EndWork, FinishMerge, Merge, MergeFailure, PrepareMerge, Report
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import hold, integration_tip
from worksworn.engine.merge.bisection import Bisection, bisect_chain
from worksworn.engine.merge.job_merge import merge_job, naming_parents
from worksworn.engine.project.repo_config import recipe_at
from worksworn.engine.reviewed_work import merge_plainly
from worksworn.engine.work.commit_hooks import check_repair, judged_message
from worksworn.engine.work.hand_ins import left_out_of_resolution
from worksworn.engine.write.ledger import Ledger
from worksworn.engine.write.user_edits import notice_commits
from worksworn.ports import CheckRun, Conflicted, Landings
from worksworn.ports.hooks import Draft


def apply_batch(deps: Dependencies, ledger: Ledger, world: World, ticket: Ticket, stop: Stop) -> Report:
    return Batch(deps, ledger, world, ticket, stop).apply()


class Batch:
    def __init__(self, deps: Dependencies, ledger: Ledger, world: World, ticket: Ticket, stop: Stop) -> None:
        self._deps = deps
        self._ledger = ledger
        self._ticket = ticket
        self._stop = stop
        self._world = world
        self._lane = self._world.get(Lane, ticket.work.subject)
        self._jobs = applying(self._world, self._lane.id)

    def apply(self) -> Report:
        if prepared := [(job, job.prepared) for job in self._jobs if job.prepared]:
            # An earlier attempt recorded its intent, so finish that.
            return self._land([job for job, _ in prepared], prepared[0][1].old, prepared[-1][1].new, taken_over=True)
        if not self._jobs:
            return EndWork(self._ticket)
        try:
            tip = self._tip()
            skipped = check_repair(self._deps, self._world, self._jobs[0], self._ticket.id, self._stop)
            commits, failure = self._chain(tip)
            outcome = self._run_checks(tip, commits) if commits else Bisection(0)
            if outcome.failures:
                failure = self._check_failure(self._jobs[outcome.passing], outcome)
        except _Stopped:
            return EndWork(self._ticket, "released")
        except StorageFault:
            raise
        except WorkswornError as error:
            return FinishMerge(self._ticket, False, (MergeFailure(self._jobs[0].id, _job_error(error)),))
        if self._stop.is_set():
            return EndWork(self._ticket, "released")
        failures = (failure,) if failure else ()
        if not outcome.passing:
            return FinishMerge(self._ticket, False, failures)
        jobs = self._jobs[: outcome.passing]
        merges = tuple(
            Merge(job.id, commit, outcome.results, left_out_of_resolution(self._deps, self._world, job), skipped)
            for job, commit in zip(jobs, commits, strict=False)
        )
        self._ledger.send(PrepareMerge(self._ticket, tip, merges))
        return self._land(jobs, tip, merges[-1].commit, failures)

    def _tip(self) -> CommitId:
        first = self._jobs[0]
        if first.task and not first.order.is_landing:
            task = self._world.task(first.task)
            ours = integration_tip(self._deps, self._world, task)
            notice_commits(self._deps, self._world, self._ledger.send, task, ours)
            return ours
        tip = self._deps.repositories.tip(self._lane.repo, self._lane.branch)
        if tip is None:
            raise Refused(
                "no_target_branch",
                f"Cannot merge into {self._lane.branch}: the branch is gone. Create it again, then retry.",
            )
        return tip

    def _chain(self, tip: CommitId) -> tuple[list[CommitId], MergeFailure | None]:
        """Merge each job on top of the one before, and stop at the first that does not merge.

        Only the first job can fail here. A later one waits until the jobs before it have landed.
        """
        job = naming_parents(self._deps, self._world, self._jobs[0], tip)
        plainly = job.task is None and merge_plainly(self._deps, self._world, self._jobs, tip)
        first = merge_job(self._deps, self._world, job, tip, plainly)
        if job.order.is_landing and not isinstance(first, Conflicted) and first != tip:
            first = self._past_message_hooks(job, tip, first)
        if isinstance(first, Conflicted):
            return [], self._conflict(job, tip, first.files)
        commits = [first]
        for job in self._jobs[1:]:
            try:
                merged = merge_job(self._deps, self._world, job, commits[-1], plainly)
            except WorkswornError:
                break
            if isinstance(merged, Conflicted):
                break
            commits.append(merged)
        return commits, None

    def _past_message_hooks(self, job: MergeJob, tip: CommitId, commit: CommitId) -> CommitId | Conflicted:
        """Have the hooks judge a landing's message, and make its commit again if they edit that."""
        draft = Draft(commit, tip, None if job.order.squash else job.order.source)
        message = judged_message(self._deps, self._world, job, draft, self._ticket.id, self._stop)
        if message == job.order.message:
            return commit
        return merge_job(self._deps, self._world, evolve(job, order=evolve(job.order, message=message)), tip, False)

    def _conflict(self, job: MergeJob, tip: CommitId, files: tuple[str, ...]) -> MergeFailure:
        if job.order.is_landing:
            named = limits.excerpt(", ".join(files), limits.NOTE)
            message = (
                f"The work conflicts with {job.order.branch} in {named}. Run `worksworn update {job.task}` to have"
                " that repaired."
            )
            return MergeFailure(job.id, JobError("conflict", message, files))
        if failure := self._target_failure(job, files):
            return failure
        worktree_id = WorktreeId(derive_id("w", job.id, job.retries, tip))
        self._deps.integrator.stage_conflict(job.order.repo, worktree_id, tip, job.order.source)
        # If this runner was frozen, another may have made the same worktree and removed it again by now.
        if (worktree := self._ledger.now().find(Worktree, worktree_id)) and worktree.removed:
            self._deps.worktrees.discard(job.order.repo, worktree_id)
        return MergeFailure(job.id, conflict=Conflict(files, tip, worktree_id))

    def _run_checks(self, tip: CommitId, commits: list[CommitId]) -> Bisection:
        order = self._jobs[0].order
        selected = self._checks(tip)
        if not selected.checks or commits[-1] == tip:
            return Bisection(len(commits))
        run = partial(self._run, selected)
        if order.override_checks:
            return Bisection(len(commits), run(commits[-1]))
        outcome = bisect_chain(commits, run, selected.blocking)
        # A subtask's base was checked before the task began. For any other job, the target itself may be broken.
        if outcome.failures and not outcome.passing and order.subtask is None:
            return evolve(outcome, base_fails=not all(result.passed for result in run(tip)))
        return outcome

    def _run(self, selected: CheckSet, commit: CommitId) -> tuple[CheckResult, ...]:
        repo = self._jobs[0].order.repo
        check_run = CheckRun(Path(repo.path), repo, commit, selected.checks, selected.recipe, self._ticket.id)
        results = self._deps.checks.run(check_run, self._stop)
        if self._stop.is_set():
            raise _Stopped
        return selected.judged(results)

    def _target_failure(self, job: MergeJob, conflicts: tuple[str, ...] = ()) -> MergeFailure | None:
        """Return a failure if the job is an update, and the branch that it brings in fails its checks by itself."""
        task = self._world.task(job.task) if job.task else None
        if task is None or task.update is None or not (selected := checks_for_target(task, job)).checks:
            return None
        failures = bisect_chain([job.order.source], partial(self._run, selected), selected.blocking).failures
        if not failures:
            return None
        message = (
            f"{task.update.branch} fails the task's checks by itself, at commit {task.update.tip[:12]}. Commit a fix"
            f" there, and run `worksworn update {task.id}` again. To have an agent fix it as a part of this task, run"
            f" `worksworn retry {task.id}`.\n{failure_report(failures)}"
        )
        return MergeFailure(job.id, JobError("target_failing", limits.excerpt(message), conflicts), results=failures)

    def _checks(self, tip: CommitId) -> CheckSet:
        first = self._jobs[0]
        if first.task:
            return checks_for_task_merge(self._world.task(first.task), first)
        return checks_for_manual_merge(self._world, first, recipe_at(self._deps.repositories, self._lane.repo, tip))

    def _check_failure(self, job: MergeJob, outcome: Bisection) -> MergeFailure:
        if failure := self._target_failure(job):
            return failure
        code, blame = "checks_failed", ""
        if outcome.base_fails:
            blame = f"{job.order.branch} fails its checks even without this merge. "
        message = limits.excerpt(blame + failure_report(outcome.failures))
        return MergeFailure(job.id, JobError(code, message), results=outcome.failures)

    def _land(
        self,
        jobs: Sequence[MergeJob],
        old: CommitId,
        new: CommitId,
        later: tuple[MergeFailure, ...] = (),
        *,
        taken_over: bool = False,
    ) -> Report:
        """Move the branch, and report what git says happened."""
        integrator, repo, branch = self._deps.integrator, self._lane.repo, self._lane.branch
        landed = False
        failures: tuple[MergeFailure, ...] = ()
        try:
            landed = old != new and integrator.advance(repo, branch, old=old, new=new)
        except StorageFault:
            raise
        except (Refused, Fault) as error:
            failures = tuple(MergeFailure(job.id, _job_error(error)) for job in jobs)
        if taken_over and old != new and isinstance(integrator, Landings):
            # The earlier attempt may only be frozen. Git's answer is final once that attempt cannot move the branch.
            integrator.veto(repo, new)
        if not (landed or integrator.has_landed(repo, new, on=branch)):
            return FinishMerge(self._ticket, False, failures)
        if jobs[0].task and not jobs[0].order.is_landing:
            hold(self._deps, self._world.task(jobs[0].task), new)
        return FinishMerge(self._ticket, True, later)


class _Stopped(Exception):
    """The checks were stopped, so their results say nothing about any job."""


def _job_error(error: WorkswornError) -> JobError:
    return JobError(error.code, limits.excerpt(error.message))
