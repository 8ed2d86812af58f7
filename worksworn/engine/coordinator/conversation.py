"""A conversation with a coordinator: its tools for a host's own agent, or a whole session of the person's agent."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

from worksworn.domain import limits
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.brief import Brief, BriefTask
from worksworn.domain.errors import Fault
from worksworn.domain.events import Actor
from worksworn.domain.prompts import COORDINATING, coordinator_prompt
from worksworn.domain.value_objects.ids import SessionId
from worksworn.engine.coordinator.delegation_tools import POLL_S, DelegationTools
from worksworn.engine.coordinator.delegations import Delegations
from worksworn.engine.coordinator.worktree_tools import ToolServices, WorktreeTools
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.project.session_context import for_coordinator
from worksworn.engine.write.ledger import Ledger
from worksworn.ports import AgentExit, AgentSession, Project, Tool

Listen = Callable[[], Awaitable[str | None]]
Say = Callable[[str], Awaitable[None]]


class Conversation:
    """Made by ``Engine.conversation``. Give a model its ``instructions`` and ``tools``, or ``chat``; then ``close``."""

    instructions = COORDINATING

    def __init__(
        self, deps: Dependencies, ledger: Ledger, services: ToolServices, workspace: str, confirmed_by: Actor | None
    ) -> None:
        self._deps = deps
        self._ledger = ledger
        self._blocking = deps.scheduler.blocking
        self._delegations = Delegations(deps, ledger, workspace, confirmed_by)
        self._id = SessionId(self._delegations.actor.id)
        self._is_chat = self._user_left = False
        self._delegation_tools = DelegationTools(deps, ledger, self._delegations, self._transcript_so_far)
        self._worktree_tools = WorktreeTools(deps, ledger, services, self._delegations, self._folder)
        offered = (*self._delegation_tools.offered(), *self._worktree_tools.offered())
        self.tools: Mapping[str, Tool] = {t.name: t for t in offered if t.name not in deps.config.disabled_tools}

    @property
    def task_id(self) -> str | None:
        """The first delegation opens a task. If a person closes or cancels it, the next opens another."""
        task = self._delegations.task()
        return task.id if task else None

    def close(self) -> None:
        """Close the plan, so that the task goes on to review. Repeating it is harmless."""
        self._delegations.close()
        self._worktree_tools.close()

    async def chat(self, listen: Listen, say: Say) -> None:
        """Run the configured coordinator, which can only read and use ``tools``.

        ``listen`` is awaited between its turns, and cancelled if a worker's end starts a turn first. It
        gives the person's next message, or None when they have no more; this then returns once the
        coordinator has heard from every worker that needs no person. ``say`` takes its words as they come.
        """
        source = await self._blocking(self._delegations.head)
        if (first := await listen()) is None:
            return
        self._is_chat, self._user_left = True, False
        directory = await self._blocking(self._delegations.checkout)
        await self._add_to_transcript(f"[person] {first}\n")
        rules, project = await self._blocking(
            lambda: for_coordinator(self._deps, self._ledger.now(), source, directory)
        )
        session = self._session(directory, coordinator_prompt(rules, first), project, listen, say)
        exit = await self._deps.agents.run(session) or AgentExit()
        if not self._user_left:
            raise Fault("coordinator_ended", f"the coordinator's session ended: {exit.detail}")

    def _session(self, directory: Path, prompt: str, project: Project, listen: Listen, say: Say) -> AgentSession:
        agent, model = self._deps.config.choose("coordinator")
        return AgentSession(
            id=self._id,
            agent=agent,
            model=model,
            brief=Brief("coordinator", 1, 1, BriefTask("", "Conversation", "", ""), None, (), (), ()),
            prompt=prompt,
            directory=directory,
            writes=False,
            environment={},
            tools=self.tools,
            ask_permission=_refuse,
            output=self._add_to_transcript,
            report_usage=lambda _: None,
            report_confined=partial(self._add_to_transcript, "[confined]\n"),
            next_prompt=partial(self._next_prompt, listen),
            say=say,
            project=project,
        )

    async def _next_prompt(self, listen: Listen) -> str | None:
        listening = None if self._user_left else asyncio.ensure_future(listen())
        try:
            prompt = await self._wait_for_input(listening)
        finally:
            if listening:
                listening.cancel()
        if prompt:
            await self._blocking(self._delegations.checkout)
            await self._add_to_transcript(f"\n[prompt] {prompt}\n")
        return prompt

    async def _wait_for_input(self, listening: "asyncio.Future[str | None] | None") -> str | None:
        """The workers' news, the person's message, or both."""
        while True:
            # Asked in this order, so that a worker which ends in between is not missed.
            busy, news = await self._blocking(lambda: (self._delegation_tools.is_busy(), self._delegation_tools.news()))
            said = listening.result() if listening and listening.done() else None
            self._user_left = listening is None or (listening.done() and said is None)
            if news:
                woken = f"[worksworn] {' '.join(news)} Call task_result, and tell the person what matters."
                return f"{woken}\n\nThe person says:\n{said}" if said else woken
            if said or (self._user_left and not busy):
                return said
            await self._deps.scheduler.sleep(POLL_S)

    async def _add_to_transcript(self, text: str) -> None:
        await self._blocking(partial(self._deps.files.append_transcript, self._id, text))

    def _transcript_so_far(self) -> str:
        return limits.excerpt(self._deps.files.read_transcript(self._id)[0], limits.DESCRIPTION)

    def _folder(self) -> Path:
        return self._delegations.checkout() if self._is_chat else Path(self._delegations.workspace())


async def _refuse(_: PermissionRequest) -> bool:
    """Reading its folder needs no permission, and all else is a worker's job."""
    return False
