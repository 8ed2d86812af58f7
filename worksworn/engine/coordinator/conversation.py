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
from worksworn.engine.coordinator.worktree_tools import HostTools, Reach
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
        self, deps: Dependencies, ledger: Ledger, reach: Reach, workspace: str, confirmed_by: Actor | None
    ) -> None:
        self._deps = deps
        self._ledger = ledger
        self._blocking = deps.scheduler.blocking
        self._work = Delegations(deps, ledger, workspace, confirmed_by)
        self._id = SessionId(self._work.actor.id)
        self._chats = self._left = False
        self._workers = DelegationTools(deps, ledger, self._work, self._so_far)
        self._host = HostTools(deps, ledger, reach, self._work, self._folder)
        offered = (*self._workers.offered(), *self._host.offered())
        self.tools: Mapping[str, Tool] = {t.name: t for t in offered if t.name not in deps.config.disabled_tools}

    @property
    def task_id(self) -> str | None:
        """The first delegation opens a task. If a person closes or cancels it, the next opens another."""
        task = self._work.task()
        return task.id if task else None

    def close(self) -> None:
        """Close the plan, so that the task goes on to review. Repeating it is harmless."""
        self._work.close()
        self._host.close()

    async def chat(self, listen: Listen, say: Say) -> None:
        """Run the configured coordinator, which can only read and use ``tools``.

        ``listen`` is awaited between its turns, and cancelled if a worker's end starts a turn first. It
        gives the person's next message, or None when they have no more; this then returns once the
        coordinator has heard from every worker that needs no person. ``say`` takes its words as they come.
        """
        source = await self._blocking(self._work.head)
        if (first := await listen()) is None:
            return
        self._chats, self._left = True, False
        directory = await self._blocking(self._work.checkout)
        await self._note(f"[person] {first}\n")
        rules, project = await self._blocking(
            lambda: for_coordinator(self._deps, self._ledger.now(), source, directory)
        )
        session = self._session(directory, coordinator_prompt(rules, first), project, listen, say)
        exit = await self._deps.agents.run(session) or AgentExit()
        if not self._left:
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
            output=self._note,
            report_usage=lambda _: None,
            report_confined=partial(self._note, "[confined]\n"),
            next_prompt=partial(self._next_prompt, listen),
            say=say,
            project=project,
        )

    async def _next_prompt(self, listen: Listen) -> str | None:
        hearing = None if self._left else asyncio.ensure_future(listen())
        try:
            prompt = await self._first_word(hearing)
        finally:
            if hearing:
                hearing.cancel()
        if prompt:
            await self._blocking(self._work.checkout)
            await self._note(f"\n[prompt] {prompt}\n")
        return prompt

    async def _first_word(self, hearing: "asyncio.Future[str | None] | None") -> str | None:
        """The workers' news, the person's message, or both."""
        while True:
            # Asked in this order, so that a worker which ends in between is not missed.
            busy, news = await self._blocking(lambda: (self._workers.is_busy(), self._workers.news()))
            said = hearing.result() if hearing and hearing.done() else None
            self._left = hearing is None or (hearing.done() and said is None)
            if news:
                woken = f"[worksworn] {' '.join(news)} Call task_result, and tell the person what matters."
                return f"{woken}\n\nThe person says:\n{said}" if said else woken
            if said or (self._left and not busy):
                return said
            await self._deps.scheduler.sleep(POLL_S)

    async def _note(self, text: str) -> None:
        await self._blocking(partial(self._deps.files.append_transcript, self._id, text))

    def _so_far(self) -> str:
        return limits.excerpt(self._deps.files.read_transcript(self._id)[0], limits.DESCRIPTION)

    def _folder(self) -> Path:
        return self._work.checkout() if self._chats else Path(self._work.workspace())


async def _refuse(_: PermissionRequest) -> bool:
    """Reading its folder needs no permission, and all else is a worker's job."""
    return False
