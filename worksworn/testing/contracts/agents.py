"""Contract tests for the ``Agents`` port."""

import asyncio

import pytest
from attrs import evolve

from worksworn.domain.brief import Brief, BriefItem, BriefTask
from worksworn.domain.errors import Refused
from worksworn.ports import AgentExit, AgentSession, Tool
from worksworn.testing.contracts.base import Contract


class AgentsContract(Contract):
    """Tests an ``Agents`` adapter: running a session, cancelling it, and ending its processes.

    Supply the fixture ``agent``, which is a ``drivers.AgentDriver``.
    """

    @pytest.fixture
    def notes(self):
        return []

    @pytest.fixture
    def transcript(self):
        return []

    @pytest.fixture
    def session(self, tmp_path, notes, transcript):
        async def update_progress(arguments):
            notes.append(arguments["note"])
            if not arguments["note"]:
                raise Refused("invalid_arguments", "The note is empty. Say what you are doing.")
            return {"accepted": True}

        async def output(text):
            transcript.append(text)

        async def nothing(*_):
            return False

        (tmp_path / "work").mkdir()
        task = BriefTask("t1", "Greet", "Say hello.", "A greeting")
        schema = {"type": "object", "properties": {"note": {"type": "string"}}, "required": ["note"]}
        return AgentSession(
            id="xcontract",
            agent="mine",
            model=None,
            brief=Brief("worker", 1, 1, task, None, (BriefItem("a1", "It greets"),), (), ()),
            prompt="Say hello.",
            directory=tmp_path / "work",
            writes=True,
            environment={},
            tools={"update_progress": Tool("update_progress", "Say what you are doing.", schema, update_progress)},
            ask_permission=nothing,
            output=output,
            report_usage=lambda _: None,
            report_confined=nothing,
        )

    async def start_hanging(self, agent, session, notes):
        """Start an agent that hangs, wait until it reports progress, and return its asyncio task."""
        running = asyncio.ensure_future(agent.agents("hangs").run(session))
        await self.until(lambda: "working" in notes or running.done())
        assert not running.done(), running.result()
        assert agent.is_running(session.directory)
        return running

    def test_a_session_runs_to_its_end_and_leaves_no_process(self, agent, session, notes, transcript):
        async def main():
            ended = await self.result_of(asyncio.ensure_future(agent.agents("finishes").run(session)))
            assert (ended or AgentExit()).ending == "finished"
            assert not agent.is_running(session.directory)

        asyncio.run(main())
        assert notes == ["", "working"]
        assert "hello" in "".join(transcript)
        assert (session.directory / "here").exists()

    def test_cancelling_stops_it_and_leaves_no_process(self, agent, session, notes):
        async def main():
            running = await self.start_hanging(agent, session, notes)
            running.cancel()
            await self.until(running.done)
            assert running.cancelled()
            assert not agent.is_running(session.directory)

        asyncio.run(main())

    def test_the_sessions_id_is_the_tag_of_its_processes(self, agent, session, notes):
        async def main():
            running = await self.start_hanging(agent, session, notes)
            assert await asyncio.to_thread(agent.processes.end, session.id)
            assert not agent.is_running(session.directory)
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)

        if agent.processes is None:
            pytest.skip("this agent starts no processes")
        asyncio.run(main())

    def test_an_unknown_agent_is_refused(self, agent, session, notes):
        with pytest.raises(Refused):
            asyncio.run(agent.agents("finishes").run(evolve(session, agent="no-such-agent")))
        assert notes == []

    def test_an_agent_that_cannot_start_is_refused(self, agent, session):
        with pytest.raises(Refused):
            asyncio.run(agent.agents("cannot_start").run(session))
