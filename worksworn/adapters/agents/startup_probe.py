"""Starts an agent the way a session would, to check that it responds. No prompt is sent, so no model is called."""

import asyncio
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import evolve

from worksworn.adapters.agents.catalog import Agent
from worksworn.adapters.agents.node_version import Version, parse_version
from worksworn.adapters.agents.process import TAIL_CHARS
from worksworn.adapters.agents.program_agents import ProgramAgents
from worksworn.adapters.private_files import as_storage_fault, make_folder
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import AgentConfig, Config
from worksworn.domain.brief import Brief, BriefTask
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.ids import SessionId
from worksworn.ports import AgentSession

RESPONSE_TIMEOUT_S = 60

_BRIEF = Brief("planner", 1, 1, BriefTask("", "", "", ""), subtask=None, acceptance=(), subtasks=(), feedback=())


class StartupProbe:
    """One trial start of a program, as a read-only session with no tools in a temporary folder."""

    def __init__(self, home: Path, config: Config) -> None:
        self._home, self._config = home.resolve(), config
        self._output_tail = ""
        self.confined = False

    async def handshake(self, agent: Agent, *, lists_models: bool = False) -> None:
        """Start the agent and complete the ACP handshake. Raises the same refusals as a real session.

        With ``lists_models``, also open a session, which records the models that the agent offers.
        """
        advice = "Check that its command starts an ACP agent that waits for no input, or choose another agent"
        await self._run(
            self._config, agent.name, f"Agent {agent.name!r}", f"{advice} with `--agent NAME`", lists_models
        )

    async def node_version(self, agent: Agent, node: str) -> Version:
        """Return the version of ``node``. It runs with the agent's environment, which a version manager depends on."""
        version_command = AgentConfig(kind="command", command=(node, "--version"), env=agent.env)
        subject, advice = f"`{node} --version`", "Reinstall Node.js, or put another installation first on PATH"
        await self._run(evolve(self._config, agents={agent.name: version_command}), agent.name, subject, advice)
        if version := parse_version(self._output_tail):
            return version
        raise self._refusal(f"{subject} printed no version. {advice}.")

    async def _run(self, config: Config, name: str, subject: str, advice: str, lists_models: bool = False) -> None:
        processes = LocalProcesses(self._home, config.database_url)
        agents = ProgramAgents(self._home, config, processes, Sandbox(self._home, config))
        with as_storage_fault(f"create a temporary folder for a trial start of agent {name!r}"):
            make_folder(self._home / "scratch")
            scratch = TemporaryDirectory(dir=self._home / "scratch", ignore_cleanup_errors=True)
        with scratch as folder:
            try:
                async with asyncio.timeout(RESPONSE_TIMEOUT_S):
                    session = self._session(name, Path(folder))
                    ended = await agents.run(session, handshake_only=True, lists_models=lists_models)
            except TimeoutError as error:
                raise self._refusal(f"{subject} gave no answer in {RESPONSE_TIMEOUT_S:g} s. {advice}.") from error
        if ended.ending != "finished":
            raise self._refusal(f"{subject} cannot start now: {ended.detail.rstrip('.')}. Try again later.")

    def _session(self, name: str, directory: Path) -> AgentSession:
        return AgentSession(
            id=SessionId(f"doctor-{secrets.token_hex(6)}"),
            agent=name,
            model=None,
            brief=_BRIEF,
            prompt="",
            directory=directory,
            writes=False,
            environment={},
            tools={},
            ask_permission=_deny,
            output=self._output,
            report_usage=lambda usage: None,
            report_confined=self._report_confined,
        )

    async def _output(self, text: str) -> None:
        self._output_tail = (self._output_tail + text)[-TAIL_CHARS:]

    async def _report_confined(self) -> None:
        self.confined = True

    def _refusal(self, sentence: str) -> Refused:
        output = self._output_tail.strip()
        return Refused("agent_unavailable", f"{sentence} Its last output:\n{output}" if output else sentence)


async def _deny(_: object) -> bool:
    return False
