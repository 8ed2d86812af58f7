"""The simulated agents. During the fault period, they behave unpredictably."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from math import inf
from random import Random

from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.budget import Usage
from worksworn.ports import AgentExit, AgentSession, Scheduler
from worksworn.testing.fakes import FakeGit, FakeMachine, ScriptedAgents
from worksworn.testing.fakes.commit_graph import Tree

BROKEN = "broken"
"""The checks fail if a file with this name exists."""
STRICT = "strict"
"""The checks fail if this file exists beside a test. So a branch with it may pass, and fail with a task's work."""

_MISBEHAVIOURS = (
    *("conflicts", "conflicts", "breaks checks", "asks permission", "submits nothing", "hangs", "is blocked"),
    *("fails", "hits a limit", "hits a long limit", "hits an outage", "refuses", "cannot start"),
)


def passes_the_checks(files: Tree) -> bool:
    return BROKEN not in files and not (STRICT in files and any(path.startswith("tests/") for path in files))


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
        return await self._well_behaved.behave(session) if session.id in self._machine.running else None
