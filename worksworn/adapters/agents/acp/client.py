"""Our side of ACP: what the agent tells goes to the transcript, and what it asks goes to the session.

An allowance is for one call: no option that the agent would remember is ever chosen.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from math import isfinite
from typing import Any

from acp import schema
from attrs import define
from pydantic import ValidationError

from worksworn.adapters.agents.acp.tool_calls import Call, content_text
from worksworn.adapters.agents.presets.preset import Dialect
from worksworn.adapters.agents.tool_allowlist import Grant
from worksworn.domain import limits
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.budget import Usage
from worksworn.ports import AgentSession, Json

OPEN_CALLS = 1_000
DETAILS_S = 1

_CANCELLED = schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


@define
class Turn:
    """What the end of a turn does not say itself."""

    last_message: str = ""
    words: str = ""
    """The end of all that the agent said, which may have come a few letters at a time."""
    failed: bool = False
    cut_short: bool = False
    """A call was denied, and the agent has not said a word since."""


class Client:
    def __init__(self, session: AgentSession, grant: Grant, dialect: Dialect) -> None:
        self._session, self._grant, self._dialect = session, grant, dialect
        self.turn = Turn()
        self._calls: dict[str, Call] = {}
        self._updated, self._writing = asyncio.Condition(), asyncio.Lock()
        self._speaker, self._at_line_start, self._cost = "", True, 0.0
        self.stopped: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        """Done once the session is to end, with the error that ends it, if any."""

    def stop(self, error: Exception | None = None) -> None:
        if not self.stopped.done():
            self.stopped.set_result(error)

    async def write(self, text: str, speaker: str = "program") -> None:
        """Each speaker starts on a line of its own."""
        async with self._writing:
            if text and speaker != self._speaker:
                label = "[thinking] " if speaker == "thought" else ""
                text, self._speaker = ("" if self._at_line_start else "\n") + label + text, speaker
            self._at_line_start = text.endswith("\n") if text else self._at_line_start
            await self._session.output(text)

    async def note(self, text: str) -> None:
        await self.write(text.rstrip("\n") + "\n", "note")

    async def update(self, params: Json) -> None:
        try:
            update = schema.SessionNotification.model_validate(params).update
        except ValidationError:
            # The protocol gains kinds of update without a new version.
            update = None
        self._read_meta(getattr(update, "field_meta", None))
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self.turn.words = (self.turn.words + text)[-limits.ITEM :]
                if text.strip():
                    self.turn.last_message, self.turn.cut_short = limits.excerpt(text), False
                await self.write(text, "message")
                await self._session.say(text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                await self.write(text, "thought")
            case schema.ToolCallStart() | schema.ToolCallProgress():
                await self._follow(update)
            case schema.UsageUpdate(cost=schema.Cost(amount=total)) if isfinite(total) and total > self._cost:
                self._session.report_usage(Usage(cost=total - self._cost))
                self._cost = total
            case _:
                await self.write("")

    def answered(self, result: Json) -> None:
        # A turn's `usage` is a draft part of ACP: the programs send it, and only some releases of the SDK keep it.
        if _at(result, ("stopReason",)):
            self._count_tokens(_at(result, ("usage", "totalTokens")))

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: object
    ) -> schema.RequestPermissionResponse:
        if self.stopped.done():
            return _CANCELLED
        deciding = asyncio.create_task(self._decide(tool_call))
        try:
            ends: list[asyncio.Future[Any]] = [deciding, self.stopped]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if not deciding.done():
                return _CANCELLED
            self.turn.cut_short |= not deciding.result()
            return _choose(options, "allow_once" if deciding.result() else "reject_once")
        except Exception as error:
            self.stop(error)
            return _CANCELLED
        finally:
            deciding.cancel()

    def _count_tokens(self, tokens: Json) -> None:
        if isinstance(tokens, int) and tokens > 0:
            self._session.report_usage(Usage(tokens=tokens))

    def _read_meta(self, meta: Json) -> None:
        self._count_tokens(_at(meta, self._dialect.tokens_at))
        if path := self._dialect.failure_at:
            self.turn.failed |= _at(meta, path[:-1]) == path[-1]

    async def _decide(self, part: schema.ToolCallUpdate) -> bool:
        call = await self._asked_about(part)
        if call.is_one_of(self._session.tools):
            return True
        if self._dialect.asks_twice and call.command and call.command == call.allowed_command:
            call.allowed_command = None
            return True
        await self.note(f"[asks] {limits.excerpt(call.heading())}")
        # Some programs cannot withhold a tool, but do ask before it takes effect.
        if (call.runs and not self._grant.runs) or (call.edits and not self._grant.edits):
            await self.note(f"[denied] this {self._session.brief.role} session may not do that")
            return False
        try:
            allowed = await self._session.ask_permission(call.question(self._session.directory))
        except Refused as refusal:
            await self.note(f"[denied] {refusal}")
            return False
        call.allowed_command = call.command if allowed else None
        await self.note("[allowed]" if allowed else "[denied]")
        return allowed

    async def _asked_about(self, part: schema.ToolCallUpdate) -> Call:
        call, alone = self._call(part.tool_call_id), Call(self._dialect)
        alone.add(part)
        if alone.command and call.name:
            # OpenCode's question can overtake the update that says where the command will run.
            with suppress(TimeoutError):
                async with asyncio.timeout(DETAILS_S), self._updated:
                    await self._updated.wait_for(lambda: call.command)
        call.add(part)
        return call

    async def _follow(self, part: schema.ToolCallStart | schema.ToolCallProgress) -> None:
        call = self._call(part.tool_call_id)
        call.add(part)
        async with self._updated:
            self._updated.notify_all()
        if part.status not in (None, "pending") and not call.shown:
            call.shown = True
            await self.note(f"[{call.kind or 'tool'}] {limits.excerpt(call.heading())}")
        if part.status in ("completed", "failed"):
            self._calls.pop(part.tool_call_id, None)
            await self.note(f"[{part.status}] {limits.excerpt(content_text(part))}".rstrip())
        else:
            # A long command's progress adds nothing to read, but is a sign of life.
            await self.write("")

    def _call(self, id: str) -> Call:
        if id not in self._calls and len(self._calls) >= OPEN_CALLS:
            del self._calls[next(iter(self._calls))]
        return self._calls.setdefault(id, Call(self._dialect))


def _choose(options: list[schema.PermissionOption], kind: str) -> schema.RequestPermissionResponse:
    for option in options:
        if option.kind == kind:
            chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            return schema.RequestPermissionResponse(outcome=chosen)
    return _CANCELLED


def _at(value: Json, path: Sequence[str]) -> Json:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
