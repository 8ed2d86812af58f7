"""Runs an agent session without an engine, and records everything that the agent does."""

import asyncio
import inspect
import os
from pathlib import Path

import psutil

from worksworn.adapters.agents import ProgramAgents
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import Config
from worksworn.domain.brief import Brief, BriefItem, BriefTask
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.budget import Usage
from worksworn.ports import AgentSession, Tool

BRIEF = Brief(
    role="worker",
    round=1,
    attempt=2,
    task=BriefTask("t1", "Export", "Orders as CSV, naïvely", "Export"),
    subtask=None,
    acceptance=(BriefItem("a1", "it exports"),),
    subtasks=(),
    feedback=("use commas",),
)


class RecordedSession:
    def __init__(self, root: Path, agent=None, *, allow=lambda request: True, sandbox="off", **settings):
        self.home, self.directory = root / "home", root / "work"
        self.directory.mkdir(parents=True, exist_ok=True)
        config = Config(agents={"mine": agent} if agent else {}, sandbox=sandbox, **settings)
        self.agents = ProgramAgents(self.home, config, LocalProcesses(self.home), Sandbox(self.home, config))
        self.transcript, self.notes, self.permission_requests, self.usage = "", [], [], Usage()
        self.confined, self.contexts = False, []
        self._allow = allow
        self.tools = {}
        self.add_tool("update_progress")

    def add_tool(self, name):
        schema = {"type": "object", "properties": {"note": {"type": "string"}}}
        self.tools[name] = Tool(name, "Say how it goes.", schema, self._take_note)

    def start(self, **changes):
        fields = {
            "id": "s" + os.urandom(4).hex(),
            "agent": "mine",
            "model": None,
            "brief": BRIEF,
            "prompt": "Do the job.",
            "directory": self.directory,
            "writes": True,
            "environment": {},
            "tools": self.tools,
            "ask_permission": self._ask_permission,
            "output": self._output,
            "report_usage": self._report_usage,
            "report_confined": self._report_confined,
            "report_context": self.contexts.append,
        }
        return asyncio.create_task(self.agents.run(AgentSession(**fields | changes)))

    def run(self, **changes):
        async def run_session():
            return await self.start(**changes)

        return asyncio.run(run_session())

    def cancel_when(self, condition, **changes):
        async def cancelled():
            running = self.start(**changes)
            await until(lambda: condition() or running.done())
            running.cancel()
            await asyncio.wait([running])
            assert running.cancelled(), running.result()
            assert asyncio.all_tasks() == {asyncio.current_task()}

        asyncio.run(cancelled())

    def pids(self):
        """Return the pids that the agent wrote to the file ``pids``."""
        return [int(pid) for pid in (self.directory / "pids").read_text().split()]

    async def _take_note(self, arguments):
        if not arguments.get("note"):
            raise Refused("invalid_note", "the note is empty; say what you did")
        self.notes.append(arguments["note"])
        return {"noted": len(self.notes)}

    async def _ask_permission(self, request):
        self.permission_requests.append(request)
        answer = self._allow(request)
        return await answer if inspect.isawaitable(answer) else answer

    async def _output(self, text):
        self.transcript += text

    async def _report_confined(self):
        self.confined = True

    def _report_usage(self, usage):
        self.usage += usage


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


def runs(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
