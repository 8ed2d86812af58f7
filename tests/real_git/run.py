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
from tests.real_git.moves import PRELUDE, WITH_GIT
from tests.real_git.reading import files_in
from tests.real_git.reviewer import Reviewer
from tests.real_git.stepper import Puppets, Stepper

MOST_TASKS = 2
MOST_STEPS = 400
_ONE_WORKER = {"planner": False, "final_check": False}
_HABIT = "follows their habit"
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
        self._habits = {}
        """What the user has yet to do with each task, by the task and its status."""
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
            self._reviewer = Reviewer(self._engine, self._project, self.judge, self._whims, self.steps, self.tally)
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
            self._reviewer.send(make(_one_of(self._tasks, pick)))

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
        if name == "starts a merge":
            self._reviewer.watch_a_merge(self._views(), take)
        else:
            take()
        after = self._stepper.sessions
        self.tally["steps of the engine"] += 1
        ended = next((before[key] for key in before.keys() - after.keys()), None)
        self.judge.after_engine(ended, tidied=name.partition("starts tidy:")[2])
        for key in after.keys() - before.keys():
            self._begin(after[key])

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
        return self._reviewer.send(command(view.id))

    def _follow_habit(self, view, name):
        if name == habits.UPDATE:
            return self._reviewer.send(ww.UpdateTask(view.id))
        if name == habits.LOOK:
            return self._reviewer.look(view.id)
        changes, move = self._engine.changes(view.id), habits.ON_THE_TARGET[name]
        written = [change.path for change in changes.files if change.path.startswith(("work-", "shared"))]
        given = {"TARGET": view.target_branch, "BASE": changes.old, "WORK": changes.new}
        checkout = self._project.with_name("second") if view.target_branch == "second" else self._project
        move = evolve(move, script=f"{user_moves.CLEAR_THE_WAY.script}; git switch $TARGET || exit; {move.script}")
        return self.user_plays(name, move, checkout=checkout, FILE=_one_of(written, 0) or "shared.txt", **given)

    def finish(self):
        """Take every task to its end, and see what is left once git has collected its garbage."""
        while self.go_on(0):
            assert len(self.steps) < MOST_STEPS, "the tasks never end"
        assert {view.status for view in self._views()} <= {"archived"}, "a task is stuck"
        self.tally["tasks that left nothing"] += self.judge.count_clean_archives()
        self.user_plays("collects_garbage", WITH_GIT["collects_garbage"])
        self.judge.at_the_end()
        landings = self.judge.landings
        self.tally.update({"runs": 1, "runs that land": bool(landings.total()), **landings, "tasks": len(self._tasks)})


def _one_of(options, pick):
    return options[pick % len(options)] if options else None
