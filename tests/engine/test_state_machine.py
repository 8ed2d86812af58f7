"""Random users, hosts and runners on the real engine: SQLite, git and shell checks."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import worksworn as ww
from tests.engine.agents import Agents, Clock, evidence, settle, step
from tests.support import commit, make_repo
from worksworn.adapters.sqlite_views import FILE_NAME

picks = st.integers(0, 11)
PLANS = [(), (step("one"),), (step("one"), step("two", "one")), (step("clash"), step("clash too"), step("bad"))]
ACTS = {"clash": {"same": "a"}, "clash too": {"same": "b"}, "bad": {"broken": ""}, "repair": {"same": "ab"}}
TRANSITIONS = {
    "draft": [ww.StartDecompose],
    "ready": [ww.StartImplementation, lambda task: ww.EditSubtasks(task, add=(step("more"),))],
    "review": [ww.ApproveTask, lambda task: ww.RejectTask(task, "Again."), ww.GenerateTaskEvidence, ww.UpdateTask],
    "blocked": [ww.RetryBlocked, lambda task: ww.RaiseMaxRounds(task, 9), ww.CancelTask, ww.ApproveTask],
    "done": [ww.LandTask, lambda task: ww.LandTask(task, style="squash"), ww.UpdateTask, ww.ArchiveTask],
    "cancelled": [ww.ArchiveTask],
}


class RealEngine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.repo = make_repo(self.folder / "repo", {"README.md": "A project."})
        self.clock, self.tasks, self.leases, self.history = Clock(), [], [], []
        self.engine = self.open()

    def open(self):
        return ww.open_engine(self.folder / "home", ww.Config(max_sessions=3), agents=Agents(ACTS), clock=self.clock)

    def attempt(self, command):
        """A refusal changes nothing."""
        position = self.engine.position
        try:
            return self.engine.send(command).id
        except ww.Refused:
            assert self.engine.position == position
            return None

    def task(self, pick):
        return self.engine.task(self.tasks[pick % len(self.tasks)])

    @initialize(plan=st.sampled_from(PLANS), git=st.booleans())
    def begin(self, plan, git):
        self.create(plan, git, True, True, None)

    @rule(
        plan=st.sampled_from(PLANS),
        git=st.booleans(),
        confirm=st.booleans(),
        auto=st.booleans(),
        rounds=st.sampled_from([None, 1]),
    )
    def create(self, plan, git, confirm, auto, rounds):
        workspace = self.repo if git else tempfile.mkdtemp(dir=self.folder)
        checks = ("test ! -e broken",) if git else ()
        options = {"auto_decompose": auto, "auto_start": auto, "max_rounds": rounds, "confirm": confirm}
        self.tasks.append(
            self.attempt(ww.CreateTask("Task", workspace=workspace, git=git, subtasks=plan, checks=checks, **options))
        )

    @rule(pick=picks, choice=picks)
    def a_person_moves_a_task(self, pick, choice):
        task = self.task(pick)
        moves = [ww.ConfirmPermission] if task.confirmation else TRANSITIONS.get(task.status, [ww.CancelTask])
        self.attempt(moves[choice % len(moves)](task.id))

    @rule(pick=picks, which=picks, move=st.sampled_from([ww.RejectSubtask, ww.WaiveSubtask]))
    def a_person_moves_a_subtask(self, pick, which, move):
        if subtasks := self.task(pick).subtasks:
            self.attempt(move(subtasks[which % len(subtasks)].id, "Because."))

    @rule(name=st.sampled_from(["theirs", "same"]))
    def a_person_commits(self, name):
        commit(self.repo, {name: str(len(self.history))})

    @rule()
    def a_host_claims(self):
        self.leases += filter(None, [self.engine.claims.take("host")])

    @rule(pick=picks, how=st.sampled_from(["pass", "pass", "fail", "nothing", "blocker"]))
    def a_host_reports(self, pick, how):
        if not self.leases:
            return
        lease = self.leases.pop(pick % len(self.leases))
        if how == "blocker":
            self.attempt(ww.ReportBlocker(lease.ticket, "Which one?"))
        elif how != "nothing":
            self.attempt(ww.SubmitPlan(lease.ticket, ww.Plan(PLANS[2], (ww.Criterion("it works"),))))
            self.attempt(ww.SubmitTriage(lease.ticket, ()))
            self.attempt(ww.SubmitEvidence(lease.ticket, evidence(lease.brief, how)))
        self.attempt(ww.EndWork(lease.ticket))

    @rule()
    def leases_run_out_and_a_runner_works(self):
        self.clock.time += 60
        settle(self.engine)

    @rule(lose_views=st.booleans())
    def restart(self, lose_views):
        self.engine.close()
        if lose_views:
            with suppress(FileNotFoundError):
                (self.folder / "home" / FILE_NAME).unlink()
        self.engine = self.open()

    @invariant()
    def replay_equals_live_state_and_rebuilt_views_equal_incremental_ones(self):
        assert self.engine.verify().problems == ()
        self.history.append((self.engine.position, [self.engine.task(task) for task in self.tasks]))

    def teardown(self):
        try:
            for position, views in self.history:
                assert [self.engine.task(view.id, at=position) for view in views] == views
            incremental = self.engine.board(), self.engine.inbox(), self.engine.queue.list(), self.engine.stats()
            self.engine.rebuild()
            assert (
                self.engine.board(),
                self.engine.inbox(),
                self.engine.queue.list(),
                self.engine.stats(),
            ) == incremental
        finally:
            self.engine.close()
            shutil.rmtree(self.folder)


TestRealEngine = RealEngine.TestCase
TestRealEngine.settings = settings(
    max_examples=20,
    stateful_step_count=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
