"""The simulated user, who sends random commands, and works on ``main`` while their tasks wait to land."""

from contextlib import suppress
from random import Random

from attrs import evolve

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.task import Task
from worksworn.domain.commands import (
    AdoptEdits,
    ApproveTask,
    Command,
    CreateTask,
    LandTask,
    RejectSubtask,
    ResolveJob,
    RetryBlocked,
    RetryJob,
    TellWorkers,
    UpdateTask,
)
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.budget import Budget
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.engine.api import Engine
from worksworn.ports import Conflicted
from worksworn.testing import candidate_commands
from worksworn.testing.fakes import FakeGit
from worksworn.testing.fakes.commit_graph import Edits, edits_between
from worksworn.testing.simulation.agents import BROKEN, STRICT
from worksworn.testing.simulation.landing_judge import TARGET, LandingJudge, Review
from worksworn.testing.simulation.steering_judge import Message, SteeringJudge

_PLANS = ((), ("a",), ("a", "b"), ("a", "b"), ("a", "b", "c"))
_STEERABLE = ("in-progress", "blocked")


class SimulatedUser:
    """Creates random tasks and acts on them. It tells the judges what it said, approved, asked for and committed."""

    def __init__(
        self, rng: Random, engine: Engine, git: FakeGit, repo: Repo, landings: LandingJudge, steering: SteeringJudge
    ) -> None:
        self.tasks: list[str] = []
        self._rng = rng
        self._engine = engine
        self._git = git
        self._repo = repo
        self._landings = landings
        self._steering = steering
        self._landing_jobs: list[str] = []
        self._forgotten: set[str] = set()
        """The tasks that the user thinks no more of, having brought their work to ``main`` by hand."""

    def create_task(self) -> None:
        roll, titles = self._rng.random, self._rng.choice(_PLANS)
        steps = tuple(
            candidate_commands.step(title, *titles[:index][: roll() < 0.3]) for index, title in enumerate(titles)
        )
        command = CreateTask(
            "Task",
            workspace=self._repo.path,
            subtasks=steps,
            checks=("tests",) * (roll() < 0.8),
            confirm=roll() < 0.9,
            final_check=roll() < 0.5,
            approval_policy=self._rng.choice((None, None, None, "deny", "allow")),
            max_rounds=self._rng.choice((None, None, 1)),
            budget=self._rng.choice(
                (Budget(), Budget(), Budget(sessions=3), Budget(agent_time_s=1), Budget(tokens=30))
            ),
        )
        self.tasks.append(self._engine.send(command).id)

    def act(self) -> None:
        """Perhaps steer a worker. Then usually answer the inbox, but sometimes intervene, edit or work on ``main``."""
        self._steer(chosen := self._rng.choice(self.tasks))
        task, roll = self._engine._ledger.now().task(chosen), self._rng.random()
        if roll < 0.03:
            self._commit({self._rng.choice(("same", "theirs")): f"{roll}\n"})
        elif roll < 0.5 and task.block and task.updates and BROKEN in self._git.files(self._repo, TARGET):
            self._commit({BROKEN: None})
        elif task.id in self._forgotten or self._edit(task):
            return
        elif roll > 0.7 or task.status not in ("review", "done") or task.landed or not self._work_on_main(task):
            self._send_a_candidate(task, unasked=roll > 0.9)

    def end_long_waits(self) -> None:
        """Retry each task that a long usage limit has blocked. Its work would otherwise stay due forever."""
        for task in map(self._engine._ledger.now().task, self.tasks):
            if task.block and task.block.code == "usage_limit":
                self._send(RetryBlocked(task.id))

    def _steer(self, task: str) -> None:
        """Now and then, tell a worker that runs or has stopped, or send it back."""
        world = self._engine._ledger.now()
        workers = [each.id for each in world.subtasks(world.task(task)) if each.status in _STEERABLE]
        if not workers or self._rng.random() > 0.15:
            return
        named, roll = self._rng.choice(((), (self._rng.choice(workers),))), self._rng.random()
        if named and roll > 0.8:
            self._send(RejectSubtask(named[0], "Not like that."))
        else:
            self._send(TellWorkers(task, "", named, interrupt=roll < 0.3))

    def _edit(self, task: Task) -> bool:
        """Now and then, add a file to finished work, and usually adopt it. Return whether that happened."""
        if task.status not in ("review", "done") or task.landed or self._rng.random() > 0.1:
            return False
        name, roll = f"by the user {self._engine.position} {self._rng.random():.6f}", self._rng.random()
        files = {name: "", BROKEN: ""} if self._rng.random() < 0.3 else {name: ""}
        if roll < 0.5 and task.integration_branch and self._git.tip(self._repo, task.integration_branch):
            self._landings.by_hand.add(self._git.commit(self._repo, task.integration_branch, files))
        else:
            with self._engine.try_out(task.id) as checkout:
                self._git.write(checkout.path, files)
        self._steering.edits[task.id].append(name)
        if self._rng.random() < 0.8:
            self._send(AdoptEdits(task.id))
        return True

    def _send_a_candidate(self, task: Task, *, unasked: bool) -> None:
        world = self._engine._ledger.now()
        offered = candidate_commands.user_candidates(world, task)
        commands = [each.command for each in offered if (each.cost in ("intervention", "forbidden")) == unasked]
        self._rng.shuffle(commands)
        for command in commands:
            if isinstance(command, ResolveJob):
                self._resolve_conflict(world.job(command.job_id))
            if self._send(command):
                return

    def _work_on_main(self, task: Task) -> bool:
        """Do something about a task that waits to land. Return False if there is nothing but to carry on."""
        roll = self._rng.random()
        if task.updates:
            # The id of a failed landing stays in the user's terminal, whatever has become of its task since.
            return any(self._send(RetryJob(job)) for job in self._landing_jobs)
        if task.landing and roll < 0.8:
            return self._send(UpdateTask(task.id))
        if task.approved and roll > 0.7:
            self._bring_by_hand(task)
        elif task.approved or roll < 0.3:
            self._move_the_target(task)
            self._send(LandTask(task.id) if task.approved and roll > 0.1 else UpdateTask(task.id))
        else:
            return False
        return True

    def _move_the_target(self, task: Task) -> None:
        """Commit something that merges with the task's work, or conflicts with it, or fails its checks."""
        clashing = [change.path for change in self._engine.changes(task.id).files if change.path.endswith(".txt")]
        path = self._rng.choice(("theirs", BROKEN, *[STRICT] * 4, *clashing[:1] * 4))
        self._commit({path: f"{self._rng.random()}\n"})

    def _bring_by_hand(self, task: Task) -> None:
        """Merge the approved work into ``main``, or squash it, or pick its files one commit at a time."""
        git, repo, how = self._git, self._repo, self._rng.choice(("merge", "squash", "cherry-pick"))
        tip, work = git.history(repo, TARGET)[0][0], CommitId(self._engine.changes(task.id).new)
        merged = git.merge(repo, tip, work, "By hand")
        # If a runner has just landed the work, the tip is its commit and not the user's.
        if isinstance(merged, Conflicted) or merged == tip:
            return
        edits = edits_between(git.files(repo, tip), git.files(repo, merged))
        if how == "merge":
            git.advance(repo, TARGET, old=tip, new=merged)
            self._landings.by_hand.add(merged)
        elif how == "squash":
            self._commit(edits)
        else:
            for path, text in edits.items():
                self._commit({path: text})
        self._landings.reached.add(f"{how} by hand")
        if self._rng.random() < 0.4:
            self._forgotten.add(task.id)

    def _commit(self, edits: Edits) -> None:
        self._landings.by_hand.add(self._git.commit(self._repo, TARGET, edits))

    def _resolve_conflict(self, job: MergeJob) -> None:
        if job.status == "conflicted" and job.conflict:
            self._git.write(self._git.path(job.conflict.scene), dict.fromkeys(job.conflict.files, "resolved\n"))

    def _send(self, command: Command) -> bool:
        """Send the command, and return whether it produced any events."""
        if isinstance(command, LandTask):
            command = evolve(command, style=self._rng.choice((None, "merge", "squash", "squash", "squash")))
        elif isinstance(command, TellWorkers):
            command = evolve(command, text=f"Message {len(self._steering.messages)}.")
        position = self._engine.position
        with suppress(Refused):
            result = self._engine.send(command)
            if isinstance(command, TellWorkers):
                self._steering.messages.append(Message(command.task_id, command.subtask_ids, command.text, position))
                return True
            if result.position > position + 1:
                self._remember(command, result.id)
                return True
        return False

    def _remember(self, command: Command, answer: str) -> None:
        if isinstance(command, AdoptEdits):
            self._steering.adopted(command.task_id, self._engine.position)
        elif isinstance(command, ApproveTask):
            shown = self._engine.changes(command.task_id)
            self._landings.approved[command.task_id] = Review(CommitId(shown.old), CommitId(shown.new))
        elif isinstance(command, LandTask) and answer not in self._landing_jobs:
            self._landing_jobs.append(answer)
            self._landings.asked(command.task_id, answer, command.style)
