"""The simulated agents and the simulated user. During the fault period, both behave unpredictably."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from math import inf
from random import Random

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.commands import Command, CreateTask, ResolveJob, RetryBlocked
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.budget import Budget, Usage
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.engine.api import Engine
from worksworn.ports import AgentExit, AgentSession, Scheduler
from worksworn.testing import candidate_commands
from worksworn.testing.fakes import FakeGit, FakeMachine, ScriptedAgents

BROKEN = "broken"
"""The checks fail if a file with this name exists."""

_MISBEHAVIOURS = (
    *("conflicts", "conflicts", "breaks checks", "asks permission", "submits nothing", "hangs", "is blocked"),
    *("fails", "hits a limit", "hits a long limit", "hits an outage", "refuses", "cannot start"),
)
_PLANS = ((), ("a",), ("a", "b"), ("a", "b"), ("a", "b", "c"))


class SimulatedAgents:
    """Runs every agent session, and records what the postconditions need to know about the sessions."""

    def __init__(self, rng: Random, git: FakeGit, machine: FakeMachine, is_live: Callable[[str], bool]) -> None:
        self.misbehaving = True
        self.problems: list[str] = []
        self.written_files: list[str] = []
        """The name of the unique file that each writing session created. None of them may ever be lost."""
        self.allowed_calls = 0
        self._rng = rng
        self._git = git
        self._machine = machine
        self._is_live = is_live
        self._well_behaved = ScriptedAgents(git)

    async def run(self, session: AgentSession, scheduler: Scheduler) -> AgentExit | None:
        misbehaviour = self._rng.choice(_MISBEHAVIOURS) if self.misbehaving and self._rng.random() < 0.35 else None
        if misbehaviour == "cannot start":
            raise Refused("agent_unavailable", "it is not installed")
        running = self._machine.running
        if session.writes and (session.directory, True) in running.values() and session.directory.name[:1] == "w":
            self.problems.append(f"session {session.id} started in a worktree where another still runs")
        running[session.id] = session.directory, session.writes
        await scheduler.sleep(self._rng.uniform(0, 0.1))
        if session.id in running:
            with suppress(Refused):
                return await self._act(session, misbehaviour)
        return None

    async def _act(self, session: AgentSession, misbehaviour: str | None) -> AgentExit | None:
        if session.writes and self._is_live(session.id):
            self.written_files.append(f"by {session.id}")
            files = {self.written_files[-1]: "", BROKEN: "" if misbehaviour == "breaks checks" else None}
            # With a test file beside the code, the proof has two mixes to run.
            files[f"tests/{session.id}"] = ""
            self._git.write(
                session.directory, {**files, "same": f"{session.id}\n"} if misbehaviour == "conflicts" else files
            )
        session.report_usage(Usage(tokens=10))
        match misbehaviour:
            case "asks permission":
                allowed = await session.ask_permission(PermissionRequest("Reach out"))
                self.allowed_calls += allowed
            case "submits nothing":
                return None
            case "hangs":
                await asyncio.Event().wait()
            case "is blocked" if "report_blocker" in session.tools:
                await session.tools["report_blocker"].call({"reason": "Which one?"})
                return None
            case "hits a limit":
                return AgentExit("usage_limit")
            case "hits a long limit":
                return AgentExit("usage_limit", resume_at=inf)
            case "hits an outage":
                return AgentExit("outage")
            case "refuses":
                return AgentExit("refusal")
            case "fails" if "submit_evidence" in session.tools:
                await self._well_behaved.hand_in(session, "fail")
                return None
        return await self._well_behaved.behave(session) if session.id in self._machine.running else None


class SimulatedUser:
    """Creates random tasks, and sends random commands for them."""

    def __init__(self, rng: Random, engine: Engine, git: FakeGit, repo: Repo) -> None:
        self.tasks: list[str] = []
        self._rng = rng
        self._engine = engine
        self._git = git
        self._repo = repo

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
        """Take one action: usually answer the inbox, but sometimes intervene or commit directly to ``main``."""
        world, roll = self._engine._ledger.now(), self._rng.random()
        if roll < 0.03:
            self._git.commit(self._repo, "main", {self._rng.choice(("same", "theirs")): f"{roll}\n"})
            return
        task = world.task(self._rng.choice(self.tasks))
        offered = candidate_commands.user_candidates(world, task)
        commands = [
            candidate.command
            for candidate in offered
            if (candidate.cost in ("intervention", "forbidden")) == (roll > 0.9)
        ]
        self._rng.shuffle(commands)
        for command in commands:
            if isinstance(command, ResolveJob):
                self._resolve_conflict(world.job(command.job_id))
            if self._changes_something(command):
                return

    def end_long_waits(self) -> None:
        """Retry each task that a long usage limit has blocked. Its work would otherwise stay due forever."""
        for task in map(self._engine._ledger.now().task, self.tasks):
            if task.block and task.block.code == "usage_limit":
                self._changes_something(RetryBlocked(task.id))

    def _resolve_conflict(self, job: MergeJob) -> None:
        if job.status == "conflicted" and job.conflict:
            self._git.write(self._git.path(job.conflict.scene), dict.fromkeys(job.conflict.files, "resolved\n"))

    def _changes_something(self, command: Command) -> bool:
        """Send the command, and return whether it produced any events."""
        position = self._engine.position
        with suppress(Refused):
            return self._engine.send(command).position > position + 1
        return False
