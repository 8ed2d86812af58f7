"""The queries on a task's live state, and on what is beside the log: transcripts, workers' folders and test reports."""

from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.value_objects.git_facts import diff_stat
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.read.kept_work import find_kept_work
from worksworn.engine.read.task_history import TaskHistory
from worksworn.engine.read.transcript_tails import TranscriptTails
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.read.view_queries import ViewQueries
from worksworn.engine.write.ledger import Ledger
from worksworn.ports import CaseResults
from worksworn.ports.checks import WholeOutputs
from worksworn.ports.draft_diffs import DraftDiffs
from worksworn.projections.activity import Activity, RunningWork, activity_of
from worksworn.projections.changes import WorkInProgress
from worksworn.projections.flow import Flow, flow_of
from worksworn.projections.kept_work import KeptWork
from worksworn.projections.task_history import SessionStart
from worksworn.projections.tasks import CheckView, TaskView, check_views, task_view

_PAGE = 500


class LiveQueries(ViewQueries):
    def __init__(self, deps: Dependencies, ledger: Ledger) -> None:
        index = ViewIndex(deps.log, deps.views, ledger.cache)
        super().__init__(index, deps.clock.now, lambda: deps.config.max_waiting_reviews)
        self._deps = deps
        self._ledger = ledger
        self._tails = TranscriptTails(deps.files)
        self._history = TaskHistory(deps.log, ledger.cache, index)

    def task(self, task_id: str, *, at: int | None = None) -> TaskView:
        """Return the task as it is now, or as it was after the command at the log position ``at``."""
        world = self._ledger.now() if at is None else self._ledger.cache.at(at)
        held = self._hold_reason() if at is None else None
        return task_view(world, world.task(task_id), self._deps.clock.now(), self._deps.config, held)

    def flow(self, task_id: str) -> Flow:
        """Return the task as a graph: its plan, its subtasks in dependency order, its final check and its review.

        A follow-up's flow also has its parents, with what its agents were told about each.
        """
        world = self._ledger.now()
        task = world.task(task_id)
        activity = activity_of(world, task, self._now(), self._deps.config, self._hold_reason())
        return flow_of(world, task, activity, self._history.failures(world, task.id), self._history.handoffs_of)

    def session_start(self, session_id: str) -> SessionStart:
        """Return a session's task, and the round and the attempt that it worked on."""
        return self._history.start_of(self._ledger.now().session(session_id).id)

    def activity(self, task_id: str) -> Activity:
        """Return what the task is doing now: each subtask's state, and each running session and chore.

        It runs no git command and reads only what is new in a transcript, so it can be called several times a second.
        """
        world = self._ledger.now()
        task = world.task(task_id)
        logged = activity_of(world, task, self._now(), self._deps.config, self._hold_reason())
        running = {work: self._observed(world, task, work) for work in logged.running}
        subtasks = (
            evolve(
                each,
                running=each.running and running[each.running],
                folder=self._subtask_folder(task, world.subtask(each.id)),
            )
            for each in logged.subtasks
        )
        return evolve(logged, running=tuple(running.values()), subtasks=tuple(subtasks))

    def _observed(self, world: World, task: Task, work: RunningWork) -> RunningWork:
        if work.session_id is None:
            return work
        session = world.session(work.session_id)
        return evolve(work, folder=self._session_folder(task, session), latest=self._tails.latest(session.id))

    def _session_folder(self, task: Task, session: Session) -> str | None:
        return self._folder(task, session.spec.worktree or session.id)

    def _subtask_folder(self, task: Task, subtask: Subtask) -> str | None:
        has_work = subtask.sessions and subtask.delivery is None and (subtask.worktree or task.source is None)
        return self._folder(task, subtask.worktree or "") if has_work else None

    def _folder(self, task: Task, worktree: str) -> str | None:
        folder = self._deps.worktrees.path(worktree) if task.source else Path(task.contract.pins.workspace)
        return str(folder) if folder.is_dir() else None

    def work_in_progress(self, task_id: str, *, subtask_id: str | None = None) -> tuple[WorkInProgress, ...]:
        """Return the edits in the folder of each undelivered subtask, or of one. ``diff`` has only what is merged.

        They include new and uncommitted files, but nothing that a commit would leave out, such as a copied ``.env``.
        A subtask without edits, or whose folder is on another machine, is not listed. This runs git and disturbs no
        worker. Refuses with ``no_git``.
        """
        world = self._ledger.now()
        task = world.task(task_id)
        if task.source is None:
            raise Refused("no_git", f"Task {task.id} runs without git, so it has no diff. Look in its folder instead.")
        if subtask_id is not None and subtask_id not in task.subtasks:
            advice = f"Run `worksworn show {task.id}` to list its subtasks."
            raise Refused("subtask_not_found", f"Task {task.id} has no subtask {subtask_id!r}. {advice}")
        wanted = (each for each in world.subtasks(task) if subtask_id in (None, each.id))
        return tuple(filter(None, (self._draft(task, subtask) for subtask in wanted)))

    def _draft(self, task: Task, subtask: Subtask) -> WorkInProgress | None:
        worktrees, folder = self._deps.worktrees, self._subtask_folder(task, subtask)
        if not (folder and task.source and subtask.worktree and isinstance(worktrees, DraftDiffs)):
            return None
        draft = worktrees.draft_diff(task.source.repo, subtask.worktree)
        if draft is None or not (draft.changes or draft.filtered):
            return None
        title, stat = subtask.assignment.title, diff_stat(draft.changes)
        return WorkInProgress(subtask.id, title, folder, stat, draft.changes, draft.patch, draft.filtered)

    def kept_work(self, task_id: str) -> KeptWork:
        """Return the branches, folders and refs that have work of a task which has ended without landing.

        This asks git, and changes nothing.
        """
        world = self._ledger.now()
        return find_kept_work(self._deps, world, world.task(task_id))

    def failed_checks(self, subject: str, *, at: int | None = None) -> tuple[CheckView, ...]:
        """Return every run of a check that did not pass, oldest first, for a task or for a merge job that has none.

        With ``at``, leave out the runs that were recorded after that log position.
        """
        return check_views(tuple(result for result in self._check_results(subject, at) if not result.passed))

    def _check_results(self, subject: str, at: int | None) -> Iterator[CheckResult]:
        after = 0
        while positions := self._index.positions(subject, after, _PAGE):
            for position in positions:
                if at is not None and position > at:
                    return
                yield from getattr(self._deps.log.records(position - 1, position, 1)[0].event, "results", ())
            after = positions[-1]

    def failing_tests(self, check: CheckView) -> tuple[CaseResult, ...]:
        """Return the tests that failed in a run of a check. It is empty if this machine has no report of that run."""
        checks, report = self._deps.checks, check.report
        cases = checks.case_results(report) if report and isinstance(checks, CaseResults) else None
        return tuple(case for case in cases or () if case.failed)

    def whole_output(self, output_ref: str) -> str | None:
        """Return all that a check, a setup command or a hook printed, or None if this machine does not have it."""
        checks = self._deps.checks
        return checks.whole_output(output_ref) if isinstance(checks, WholeOutputs) else None
