"""Drivers for ``AgentsContract``."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from worksworn.domain.errors import Refused
from worksworn.ports import Agents, AgentSession, Processes
from worksworn.testing.fakes import FakeMachine, ScriptedAgents

Behaviour = Literal["finishes", "hangs", "cannot_start"]


class AgentDriver(Protocol):
    """Gives ``AgentsContract`` an adapter whose agent follows a fixed script."""

    def agents(self, behaviour: Behaviour) -> Agents:
        """Return an adapter that knows one agent, named ``mine``.

        With ``"cannot_start"``, that agent must fail to start. Otherwise it must do the following, in order:

        1. Start a background process.
        2. Create the file ``here`` in its folder.
        3. Output "hello".
        4. Call ``update_progress`` with the note "", which is refused, and then with the note "working".
        5. Exit if ``behaviour`` is ``"finishes"``, or wait forever if it is ``"hangs"``.
        """

    def is_running(self, directory: Path) -> bool:
        """Return whether the agent that worked in ``directory``, or any process that it started, is alive."""

    @property
    def processes(self) -> Processes | None:
        """The ``Processes`` port that can end the agent's processes, or None if the agent starts none."""


class FakeAgent:
    """The ``AgentDriver`` for ``ScriptedAgents``. A tag on a ``FakeMachine`` stands for the agent's processes."""

    def __init__(self) -> None:
        self.machine = FakeMachine()
        self.processes = self.machine.start()

    def agents(self, behaviour: Behaviour) -> Agents:
        return ScriptedAgents(act=partial(self.act, behaviour), known=["mine"])

    def is_running(self, directory: Path) -> bool:
        return directory in self.machine.running.values()

    async def act(self, behaviour: Behaviour, session: AgentSession) -> None:
        """Perform the script that ``AgentDriver.agents`` describes."""
        if behaviour == "cannot_start":
            raise Refused("agent_unavailable", "Cannot start agent 'mine'. Choose another agent.")
        self.machine.running[session.id] = session.directory
        try:
            (session.directory / "here").touch()
            await session.output("hello")
            for note in ("", "working"):
                with suppress(Refused):
                    await session.tools["update_progress"].call({"note": note})
            if behaviour == "hangs":
                await asyncio.Event().wait()
        finally:
            self.processes.end(session.id)
