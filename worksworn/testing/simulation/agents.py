"""The simulated agents. During the fault period, they behave unpredictably."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from math import inf
from random import Random

from attrs import evolve

from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.budget import Usage
from worksworn.engine.write.state_cache import StateAt
from worksworn.ports import AgentExit, AgentSession, Context, Json, Scheduler
from worksworn.testing.fakes import FakeGit, FakeMachine, ScriptedAgents
from worksworn.testing.fakes.commit_graph import Tree
from worksworn.testing.simulation.steering_judge import SteeringJudge

BROKEN = "broken"
"""The checks fail if a file with this name exists."""
STRICT = "strict"
"""The checks fail if this file exists beside a test. So a branch with it may pass, and fail with a task's work."""

_MISBEHAVIOURS = (
    *("conflicts", "conflicts", "breaks checks", "asks permission", "submits nothing", "hangs", "is blocked"),
    *("fails", "hits a limit", "hits a long limit", "hits an outage", "refuses", "cannot start"),
)
_ON_A_MESSAGE = ("reads it in a call", "reads it after a turn", "submits again", "stops", "hangs")


def passes_the_checks(files: Tree) -> bool:
    return BROKEN not in files and not (STRICT in files and any(path.startswith("tests/") for path in files))


class SimulatedAgents:
    """Runs every agent session, and records what the postconditions need to know about the sessions."""

    def __init__(
        self, rng: Random, git: FakeGit, machine: FakeMachine, now: Callable[[], StateAt], steering: SteeringJudge
    ) -> None:
        self.misbehaving = True
        self.problems: list[str] = []
        self.written_files: list[str] = []
        """The name of the unique file that each writing session created. None of them may ever be lost."""
        self.allowed_calls = 0
        self._rng = rng
        self._git = git
        self._machine = machine
        self._now = now
        self._steering = steering
        self._keeps_contexts = rng.random() < 0.6
        self._last_in_context: dict[str, str] = {}
        self._well_behaved = ScriptedAgents(git)

    async def run(self, session: AgentSession, scheduler: Scheduler) -> AgentExit | None:
        misbehaviour = self._rng.choice(_MISBEHAVIOURS) if self.misbehaving and self._rng.random() < 0.35 else None
        if misbehaviour == "cannot start":
            raise Refused("agent_unavailable", "it is not installed")
        running = self._machine.running
        if session.writes and (session.directory, True) in running.values() and session.directory.name[:1] == "w":
            self.problems.append(f"session {session.id} started in a worktree where another still runs")
        running[session.id] = session.directory, session.writes
        await scheduler.sleep(self._rng.uniform(0, 0.04))
        if session.id in running:
            if session.resumption and self.misbehaving and self._rng.random() < 0.15:
                del running[session.id]
                return AgentExit(context_lost=True)
            self._open_context(session)
            with suppress(Refused):
                return await self._act(self._overheard(session), misbehaviour, scheduler)
        return None

    def _open_context(self, session: AgentSession) -> None:
        """Give the session its prompt, in the conversation that it continues or in a new one."""
        resumption, heard = session.resumption, self._steering.heard
        if resumption and resumption.context.prompted:
            self._steering.reached.add("resumed context")
            context = resumption.context.id
            heard[session.id] += heard[self._last_in_context[context]] + resumption.prompt
        else:
            context = f"context of {session.id}"
            heard[session.id] += session.prompt
        if self._keeps_contexts:
            self._last_in_context[context] = session.id
            session.report_context(Context(context, prompted=True))

    def _overheard(self, session: AgentSession) -> AgentSession:
        """Return the session with calls that note all that they tell the agent."""
        tools = {
            name: evolve(tool, call=partial(self._hear, session.id, tool.call)) for name, tool in session.tools.items()
        }
        return evolve(session, tools=tools, next_prompt=partial(self._hear, session.id, session.next_prompt))

    async def _hear(self, session: str, call: Callable[..., Awaitable[Json]], *arguments: Json) -> Json:
        try:
            answer = await call(*arguments)
        except Refused as refusal:
            self._steering.heard[session] += refusal.message
            raise
        self._steering.heard[session] += str(answer)
        return answer

    async def _act(self, session: AgentSession, misbehaviour: str | None, scheduler: Scheduler) -> AgentExit | None:
        if session.writes and (world := self._now()).session(session.id).ending is None:
            self.written_files.append(f"by {session.id}")
            if session.brief.role == "worker" and session.brief.subtask:
                found = self._git.read_files(session.directory)
                self._steering.worker_wrote(session.brief.subtask.id, self.written_files[-1], found, world.position)
            files = {self.written_files[-1]: "", BROKEN: "" if misbehaviour == "breaks checks" else None, STRICT: None}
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
        # The user can speak to a worker that has already written its files.
        await scheduler.sleep(self._rng.uniform(0, 0.06))
        return await self._finish(session)

    async def _finish(self, session: AgentSession) -> AgentExit | None:
        """Do the work and submit it. A worker that has a message deals with it in one of several ways."""
        subtask = session.brief.subtask
        has_message = session.brief.role == "worker" and subtask and self._now().subtask(subtask.id).unread
        habit = self._rng.choice(_ON_A_MESSAGE) if has_message else None
        if habit == "reads it in a call":
            await session.tools["update_progress"].call({"note": "Nearly done."})
        elif habit == "reads it after a turn":
            await session.next_prompt()
        elif habit == "hangs":
            await asyncio.Event().wait()
        while session.id in self._machine.running:
            try:
                return await self._well_behaved.behave(session)
            except Refused as refusal:
                if refusal.code != "unread_message" or habit == "stops":
                    raise
        return None
