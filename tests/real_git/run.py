"""One run: a repository, an engine, the people and agents who act on them, and a judgement after every step."""

import os
import random
import subprocess
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

from attrs import evolve

import worksworn as ww
from tests.engine.agents import step
from tests.real_git import agent_moves, habits, project, user_moves
from tests.real_git.judge import Judge
from tests.real_git.landings import Review, judge_preview, lines_in, lines_of
from tests.real_git.moves import PRELUDE, WITH_GIT
from tests.real_git.reading import files_in
from tests.real_git.stepper import Puppets, Stepper
from tests.real_git.updates import Update, judge_update

MOST_TASKS = 2
MOST_STEPS = 400
_ONE_WORKER = {"planner": False, "final_check": False}
_HABIT = "follows their habit"
_STYLES = (None, "merge", "squash", "squash", "squash")
_PLANS = (
    *[_ONE_WORKER] * 3,
    {"planner": False, "final_check": True},
    {"subtasks": (step("one"), step("two")), "final_check": False},
    {"planner": True, "final_check": False},
)


class Run:
    """``pick`` is a small number that chooses among whatever there is to choose from."""

    scratch = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None

    def __init__(self, shape, salt):
        self.steps, self.tally = [], Counter()
        self._tasks, self._tries = [], Counter()
        self._whims = random.Random(f"{shape} {salt}")
        """Chooses each task's habit, and the style and message of each landing."""
        self._habits, self._asked, self._updates = {}, {}, {}
        self._waiting = []
        """The moves for the next worker, since no session was open when they were drawn."""
        self._marks = count(100)
        with ExitStack() as undo:
            folder = Path(undo.enter_context(tempfile.TemporaryDirectory(dir=self.scratch))).resolve()
            undo.enter_context(patch.dict(os.environ, project.environment(folder), clear=True))
            self._project = project.build(folder, shape)
            self._agents, config = self.make_agents(folder)
            ids = random.Random(salt)
            self._stepper = Stepper(folder / "home", lambda: ids.randbytes(10).hex(), self._agents, config, undo)
            self._engine = self._stepper.engine
            self.judge = Judge(self._project, self._views, confined=config.sandbox != "off")
            self.close = undo.pop_all().close

    def make_agents(self, folder):
        return Puppets(folder / "home"), ww.Config(sandbox="off", max_sessions=8)

    def _views(self):
        return [self._engine.task(task) for task in self._tasks]

    def _variables(self, player, pick):
        branch = ("trunk", "feature")[pick % 2]
        return {"MARK": f"{player}-{next(self._marks)}", "BRANCH": branch, "PROJECT": str(self._project)}

    def user_plays(self, name, move, pick=0, checkout=None, **given):
        checkout = checkout or _one_of(list(self.judge.belongings.checkouts()), pick // 2)
        variables = self._variables("user", pick) | user_moves.VARIABLES | given
        self.steps.append(f"user in {checkout.name}: {name} ({variables['MARK']}, {variables['BRANCH']})")
        command = ["sh", "-c", PRELUDE + move.script]
        subprocess.run(command, cwd=checkout, env=os.environ | variables, capture_output=True, timeout=60)
        self.tally["moves of the user"] += 1
        self.judge.after_user(move, during_a_session=bool(self._stepper.sessions))

    def agent_plays(self, name, move, pick=0, session=None):
        session = session or _one_of(list(self._stepper.sessions.values()), pick // 2)
        if session is None:
            self._waiting.append((name, move, pick))
            return
        variables = self._variables("work", pick) | agent_moves.VARIABLES
        who = f"{session.brief.role} in {session.directory.name}"
        self.steps.append(f"{who}: {name} ({variables['MARK']}, {variables['BRANCH']})")
        before = files_in(session.directory)
        self._agents.shell(session, PRELUDE + move.script, variables)
        self.tally["moves of agents"] += 1
        self.judge.after_agent(move, session, variables["MARK"], before, files_in(session.directory))

    def start_task(self, pick, *, in_worktree=False):
        if len(self._tasks) == MOST_TASKS:
            return
        checkout = self._project.with_name("second") if in_worktree else self._project
        if not checkout.exists():
            self.user_plays("adds a worktree", user_moves.ADD_A_WORKTREE)
        options = _one_of(_PLANS, pick)
        self.steps.append(f"user in {checkout.name}: starts a task with plan {_PLANS.index(options)}")
        with suppress(ww.Refused):
            command = ww.CreateTask("Task", workspace=str(checkout), confirm=True, triage=False, **options)
            self._tasks.append(task := self._engine.send(command).id)
            habit = self._whims.choice(habits.HABITS)
            self._habits |= {(task, "review"): list(habit.review), (task, "done"): list(habit.done)}
            self._waiting += [(habit.worker, agent_moves.MOVES[habit.worker], 0)] if habit.worker else []
        self.judge.after_engine()

    def command(self, make, pick):
        """Send a command about one of the tasks, whether or not it makes sense."""
        if self._tasks:
            self._send(make(_one_of(self._tasks, pick)))

    def _send(self, command):
        task, before = command.task_id, self._engine.task(command.task_id)
        self.steps.append(f"user: {type(command).__name__} {task}")
        if isinstance(command, ww.LandTask):
            style, message = self._whims.choice(_STYLES), self._whims.choice((None, f"feat: step {len(self.steps)}"))
            command = evolve(command, style=style, message=message)
            self.steps[-1] += f" with {style} and {message}"
        try:
            reads = isinstance(command, ww.ApproveTask | ww.UpdateTask)
            review = self._review(before) if reads and before.status in ("review", "done") else None
            self._engine.send(command)
        except ww.WorkswornError as refusal:
            self.steps[-1] += f", refused with {refusal.code}"
        else:
            self._remember(command, review, before, self._engine.task(task))
        self.judge.after_engine()

    def _review(self, view):
        if update := self._updates.get(view.id):
            since = self._engine.diff(view.id, since_update=True)
            judge_update(self._project, update, view.commit, since)
            self.tally["repaired updates" if since else "clean updates"] += 1
        changes = self._engine.changes(view.id)
        return Review(self._engine.diff(view.id), changes.old, view.target_branch, changes.new)

    def _remember(self, command, review, before, after):
        """Note what the user has read and asked for, by which the judge goes."""
        task = command.task_id
        match command:
            case ww.ApproveTask():
                self.judge.approved[task] = review
                self._updates.pop(task, None)
            case ww.RejectTask():
                self._updates.pop(task, None)
            case ww.LandTask(style=style, message=subject) if after.landing_job_id != before.landing_job_id:
                named = {name: value for name, value in {"style": style, "subject": subject}.items() if value}
                self._asked[task] = self._asked.get(task, {}) | named
                self.judge.to_land[task] = evolve(self.judge.approved[task], **self._asked[task])
            case ww.UpdateTask() if after.status == "in-progress":
                self.judge.approved.pop(task, None)
                self.judge.to_land.pop(task, None)
                read = Update(lines_in(self._project, review.commit), lines_of(review.diff)[0], set())
                update = self._updates.get(task, read)
                self._updates[task] = evolve(update, tips=update.tips | lines_in(self._project, review.branch))

    def go_on(self, pick) -> bool:
        """Take a step of the engine's, or one that a task expects of the user. Return whether there was any."""
        engine_steps = [partial(self._engine_step, *each) for each in self._stepper.steps()]
        answers = [partial(self._answer, view, answer) for view in self._views() if (answer := self._expected(view))]
        if take := _one_of(engine_steps + answers, pick):
            take()
        return bool(take)

    def _engine_step(self, name, take):
        self.steps.append(f"engine: {name}")
        before = dict(self._stepper.sessions)
        previewed = self._preview() if name == "starts a merge" else None
        take()
        if previewed:
            self._judge_preview(*previewed)
        after = self._stepper.sessions
        self.tally["steps of the engine"] += 1
        ended = next((before[key] for key in before.keys() - after.keys()), None)
        self.judge.after_engine(ended, tidied=name.partition("starts tidy:")[2])
        for key in after.keys() - before.keys():
            self._begin(after[key])

    def _preview(self):
        """Return the only landing that is queued, and what the user is told of it now."""
        jobs = [self._engine.queue.job(view.landing_job_id) for view in self._views() if view.landing_job_id]
        queued = [job for job in jobs if job.state == "queued"]
        return (queued[0].job_id, self._engine.landing(queued[0].task_id)) if len(queued) == 1 else None

    def _judge_preview(self, job_id, preview):
        job = self._engine.queue.job(job_id)
        if preview and preview.tip and job.state != "queued":
            judge_preview(preview, job, moved=job.state == "applying")
            self.tally[f"previews that say {preview.state}"] += 1

    def _begin(self, session):
        if not session.writes:
            return
        if session.brief.feedback or session.brief.role == "repair":
            self.agent_plays("fixes what it was told of", agent_moves.FIX, session=session)
        self.agent_plays("writes_a_file", WITH_GIT["writes_a_file"], session=session)
        while self._waiting:
            self.agent_plays(*self._waiting.pop(0), session=session)

    def _expected(self, view):
        """Return what a patient user would do next: approve, land and archive, and update or retry after a failure."""
        tries = self._tries[view.id, view.status]
        if self._habits.get((view.id, view.status)) and view.target_branch and not view.landed_commit:
            return _HABIT
        if view.status == "review":
            return ww.CancelTask if tries > 2 else ww.ApproveTask
        if view.status == "blocked":
            return ww.CancelTask if tries else ww.RetryBlocked
        if view.status == "done":
            job = self._engine.queue.job(view.landing_job_id) if view.landing_job_id else None
            if job and job.state in ("queued", "applying"):
                return None
            if not view.landed_commit and tries < 4:
                needs_update = job and job.error and job.error.code in ("conflict", "checks_failed", "base_rewritten")
                return ww.UpdateTask if needs_update else ww.LandTask
        busy = any(session.brief.task.id == view.id for session in self._stepper.sessions.values())
        return ww.ArchiveTask if view.status in ("done", "cancelled") and not busy else None

    def _answer(self, view, command):
        if command is _HABIT:
            return self._follow_habit(view, self._habits[view.id, view.status].pop(0))
        self._tries[view.id, view.status] += 1
        if command is ww.LandTask and view.landing_job_id:
            for checkout in self.judge.belongings.checkouts():
                self.user_plays("clears the way", user_moves.CLEAR_THE_WAY, checkout=checkout)
        return self._send(command(view.id))

    def _follow_habit(self, view, name):
        if name == habits.UPDATE:
            return self._send(ww.UpdateTask(view.id))
        changes, move = self._engine.changes(view.id), habits.ON_THE_TARGET[name]
        written = [change.path for change in changes.files if change.path.startswith(("work-", "shared"))]
        given = {"TARGET": view.target_branch, "BASE": changes.old, "WORK": changes.new}
        checkout = self._project.with_name("second") if view.target_branch == "second" else self._project
        move = evolve(move, script=f"git switch $TARGET || exit; {move.script}")
        self.tally[name] += 1
        return self.user_plays(name, move, checkout=checkout, FILE=_one_of(written, 0) or "shared.txt", **given)

    def finish(self):
        """Take every task to its end, and see what is left once git has collected its garbage."""
        while self.go_on(0):
            assert len(self.steps) < MOST_STEPS, "the tasks never end"
        assert {view.status for view in self._views()} <= {"archived"}, "a task is stuck"
        self.judge.after_the_last_step()
        self.user_plays("collects_garbage", WITH_GIT["collects_garbage"])
        self.judge.at_the_end()
        landings = self.judge.landings
        self.tally.update({"runs": 1, "runs that land": bool(landings.total()), **landings, "tasks": len(self._tasks)})


def _one_of(options, pick):
    return options[pick % len(options)] if options else None
