"""A well-behaved agent that runs in the test's own process and needs no model."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from worksworn.domain.errors import Refused
from worksworn.ports import AgentExit, AgentSession
from worksworn.testing.fakes.git import FakeGit


class ScriptedAgents:
    """A fake ``Agents`` port, whose agent succeeds in every role.

    - A planner submits one subtask for each title in ``steps``.
    - A worker writes a file that is named after its subtask's id.
    - A repair resolves a conflict by keeping both sides.
    - Triage picks every subtask for rework.
    - All evidence has passing verdicts.

    Files are written to ``git`` if it is given, and otherwise to the disk. To change the behaviour, pass ``act``: an
    async function that handles every session instead, and that may call ``behave``. If ``known`` is given, a session
    for any other agent name is refused with ``unknown_agent``.
    """

    def __init__(
        self,
        git: FakeGit | None = None,
        act: Callable[[AgentSession], Awaitable[AgentExit | None]] | None = None,
        *,
        steps: Sequence[str] = ("one", "two"),
        known: Sequence[str] | None = None,
    ) -> None:
        self.sessions: list[AgentSession] = []
        """Every session that was started, in order."""
        self._git = git
        self._act = act or self.behave
        self._steps = steps
        self._known = known

    async def run(self, session: AgentSession) -> AgentExit | None:
        if self._known is not None and session.agent not in (None, *self._known):
            raise Refused(
                "unknown_agent",
                f"Cannot run agent {session.agent!r}: it is unknown. Choose one of {list(self._known)}.",
            )
        self.sessions.append(session)
        return await self._act(session)

    async def behave(self, session: AgentSession) -> AgentExit | None:
        """Perform the default, successful behaviour for the session's role."""
        brief = session.brief
        if brief.role == "planner":
            steps = [{"title": title, "acceptance": [{"text": f"{title} works"}]} for title in self._steps]
            await session.tools["submit_plan"].call({"subtasks": steps, "task_acceptance": [{"text": "It works"}]})
        elif brief.role == "triage":
            await session.tools["submit_triage"].call({"rework_subtask_ids": [each.id for each in brief.subtasks]})
        else:
            if session.writes:
                self.write(session, self._work(session))
            await self.hand_in(session)
        return None

    def write(self, session: AgentSession, files: Mapping[str, str]) -> None:
        """Write files to the session's folder. ``files`` maps each relative path to its text."""
        if self._git:
            return self._git.write(session.directory, files)
        for name, text in files.items():
            (session.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (session.directory / name).write_text(text)
        return None

    async def hand_in(self, session: AgentSession, verdict: str = "pass") -> None:
        """Submit evidence that has ``verdict`` on every acceptance item."""
        verdicts = [{"acceptance_id": item.id, "verdict": verdict, "note": "seen"} for item in session.brief.acceptance]
        verification = [{"label": "looked", "output": "fine", "passed": True}]
        evidence = {"changes_summary": "Done.", "verification": verification, "self_check": verdicts}
        await session.tools["submit_evidence"].call(evidence)

    def _work(self, session: AgentSession) -> dict[str, str]:
        brief = session.brief
        work = {name: _both_sides(text) for name, text in self._read(session).items() if "\n>>>>>>> " in text}
        if brief.role == "worker" and brief.subtask:
            work[f"{brief.subtask.id}.txt"] = f"{brief.subtask.title}, round {brief.round}\n"
        return work

    def _read(self, session: AgentSession) -> Mapping[str, str]:
        if self._git:
            return self._git.read_files(session.directory)
        files = (path for path in session.directory.rglob("*") if path.is_file())
        return {str(path.relative_to(session.directory)): path.read_text(errors="replace") for path in files}


def _both_sides(text: str) -> str:
    return "".join(line for line in text.splitlines(True) if not line.startswith(("<" * 7, "=" * 7, ">" * 7)))
