"""A run in which each agent is a real command in the sandbox. It takes its moves from a named pipe."""

import asyncio
import os
import shlex
from pathlib import Path

from attrs import evolve

import worksworn as ww
from tests.real_git.run import Run
from tests.real_git.stepper import Puppets
from worksworn.adapters.agents import ProgramAgents
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox

_AGENT = 'pipe="$0/$WORKSWORN_SESSION"; while :; do sh -c "$(cat "$pipe.in")" >"$pipe.out" 2>&1 </dev/null; done'


class ConfinedPuppets(Puppets):
    def __init__(self, home: Path, config: ww.Config, pipes: Path):
        super().__init__(home)
        self._programs = ProgramAgents(home, config, LocalProcesses(home), Sandbox(home, config))
        self._pipes = pipes

    async def run(self, session):
        for end in "in", "out":
            os.mkfifo(self._pipes / f"{session.id}.{end}")
        confined = asyncio.Event()

        async def report_confined():
            await session.report_confined()
            confined.set()

        async with asyncio.TaskGroup() as group:
            program = group.create_task(self._programs.run(evolve(session, report_confined=report_confined)))
            await confined.wait()
            await super().run(session)
            program.cancel()

    def shell(self, session, script, variables):
        settings = "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
        (self._pipes / f"{session.id}.in").write_text(settings + script)
        (self._pipes / f"{session.id}.out").read_bytes()


class ConfinedRun(Run):
    # The sandbox has a /dev of its own.
    scratch = None

    def make_agents(self, folder):
        (pipes := folder / "pipes").mkdir()
        agents = {"puppet": ww.AgentConfig(kind="command", command=("sh", "-c", _AGENT, str(pipes)))}
        config = ww.Config(sandbox="required", max_sessions=8, agents=agents, sandbox_writable=(str(pipes),))
        return ConfinedPuppets(folder / "home", config, pipes), config
