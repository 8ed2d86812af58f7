"""The user at worksworn's prompt. They read what a task shows, send commands, and tell the judge what to expect."""

from pathlib import Path
from random import Random

from attrs import evolve

import worksworn as ww
from tests.real_git.judge import Judge
from tests.real_git.landings import Review, judge_preview, lines_in, lines_of
from tests.real_git.updates import Update, judge_update

_STYLES = (None, "merge", "squash", "squash", "squash")


class Reviewer:
    """``steps`` and ``tally`` are the run's own."""

    def __init__(self, engine: ww.Engine, project: Path, judge: Judge, whims: Random, steps, tally):
        self._engine, self._project, self._judge, self._whims = engine, project, judge, whims
        self._steps, self._tally = steps, tally
        self._asked = {}
        """The style and the subject that were last named for each task."""
        self._updates = {}
        """The updates of each task since its last approval or rejection."""

    def send(self, command):
        before = self._engine.task(command.task_id)
        self._steps.append(f"user: {type(command).__name__} {before.id}")
        if isinstance(command, ww.LandTask):
            style, message = self._whims.choice(_STYLES), self._whims.choice((None, f"feat: step {len(self._steps)}"))
            command = evolve(command, style=style, message=message)
            self._steps[-1] += f" with {style} and {message}"
        try:
            reads = isinstance(command, ww.ApproveTask | ww.UpdateTask) and before.status in ("review", "done")
            review = self._read(before) if reads else None
            self._engine.send(command)
        except ww.WorkswornError as refusal:
            self._steps[-1] += f", refused with {refusal.code}"
        else:
            self._remember(command, review, before, self._engine.task(before.id))
        self._judge.after_engine()

    def look(self, task):
        self._steps.append("user: looks at the inbox")
        self._engine.notice_landings()
        self._judge.after_a_look(self._engine.task(task), self._engine.inbox(task_id=task))

    def _read(self, view):
        if update := self._updates.get(view.id):
            since = self._engine.diff(view.id, since_update=True)
            judge_update(self._project, update, view.commit, since)
            self._tally["repaired updates" if since else "clean updates"] += 1
        changes = self._engine.changes(view.id)
        return Review(self._engine.diff(view.id), changes.old, view.target_branch, changes.new)

    def _remember(self, command, review, before, after):
        task, judge = command.task_id, self._judge
        match command:
            case ww.ApproveTask():
                judge.approved[task] = review
                self._updates.pop(task, None)
            case ww.RejectTask():
                self._updates.pop(task, None)
            case ww.LandTask(style=style, message=subject) if after.landing_job_id != before.landing_job_id:
                named = {name: value for name, value in {"style": style, "subject": subject}.items() if value}
                self._asked[task] = self._asked.get(task, {}) | named
                judge.to_land[task] = evolve(judge.approved[task], **self._asked[task])
            case ww.UpdateTask() if after.status == "in-progress":
                judge.approved.pop(task, None)
                judge.to_land.pop(task, None)
                read = Update(lines_in(self._project, review.commit), lines_of(review.diff)[0], set())
                update = self._updates.get(task, read)
                self._updates[task] = evolve(update, tips=update.tips | lines_in(self._project, review.branch))

    def watch_a_merge(self, views, merge):
        """Call ``merge``. If that tries the only queued landing, compare the result with its preview."""
        jobs = [self._engine.queue.job(view.landing_job_id) for view in views if view.landing_job_id]
        queued = [job for job in jobs if job.state == "queued"]
        preview = self._engine.landing(queued[0].task_id) if len(queued) == 1 else None
        merge()
        if preview and preview.tip and (job := self._engine.queue.job(queued[0].job_id)).state != "queued":
            judge_preview(preview, job)
            self._tally[f"previews that say {preview.state}"] += 1
