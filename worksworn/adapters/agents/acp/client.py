"""The client side of ACP: writes the agent's updates to the transcript, and forwards its permission requests.

A permission covers a single call. The client never selects an "always" option, which the agent would remember.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from math import isfinite
from typing import Any

from acp import schema
from attrs import define, evolve
from pydantic import ValidationError

from worksworn.adapters.agents.acp.tool_calls import ToolCallState, content_text
from worksworn.adapters.agents.presets.preset import Dialect
from worksworn.adapters.agents.tool_allowlist import ToolAllowlist
from worksworn.domain import limits
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.budget import Usage
from worksworn.ports import AgentSession, Context, Json

MAX_OPEN_CALLS = 1_000
"""The most unfinished tool calls to track. Beyond that, the oldest is forgotten."""
CALL_DETAILS_WAIT_S = 1
"""How long a permission request waits for the update that describes its tool call."""
REPLAY_PAUSE_S = 0.5
"""How long an agent must be silent before its replay counts as complete. Gemini answers first, and replays after."""

_CANCELLED = schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


@define
class TurnState:
    """What was observed during a turn and is missing from the turn's final response."""

    last_message: str = ""
    text: str = ""
    """The tail of the agent's messages in this turn, joined from chunks that may be only a few characters long."""
    failed: bool = False
    """Whether an update marked the turn as failed. See ``Dialect.failure_at``."""
    ended_at_denial: bool = False
    """Whether a tool call was denied and the agent has sent no message since."""


class Client:
    """Handles the notifications and requests that an ACP agent sends during one session."""

    def __init__(self, session: AgentSession, allowlist: ToolAllowlist, dialect: Dialect) -> None:
        self._session, self._allowlist, self._dialect = session, allowlist, dialect
        self.turn = TurnState()
        self.draft_models: list[str] = []
        """The models that the agent listed in an earlier draft of ACP's form, which the SDK no longer parses."""
        self._calls: dict[str, ToolCallState] = {}
        self._updated, self._writing = asyncio.Condition(), asyncio.Lock()
        self._speaker, self._at_line_start = "", True
        self._cost, self._cost_is_inherited = 0.0, False
        self._context: Context | None = None
        self._replayed: asyncio.Event | None = None
        self._is_prompting = False
        self.stopped: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        """Resolves when the session must end. Its result is the error that ended it, or None."""

    def stop(self, error: Exception | None = None) -> None:
        if not self.stopped.done():
            self.stopped.set_result(error)

    def track(self, context: Context) -> None:
        """Report this context, and from now on each change to it."""
        self._context, self._cost, self._cost_is_inherited = context, context.cost, context.cost > 0
        self._session.report_context(context)

    def begin_prompting(self) -> None:
        """Take what the model says from now on as its answer to the session's prompt."""
        self._is_prompting = True

    @asynccontextmanager
    async def ignoring_history(self, *, is_replayed: bool) -> AsyncIterator[None]:
        """Drop the agent's updates and requests while it restores a conversation: an earlier session has had them."""
        self._replayed = replayed = asyncio.Event()
        yield
        with suppress(TimeoutError):
            while is_replayed:
                replayed.clear()
                await asyncio.wait_for(replayed.wait(), REPLAY_PAUSE_S)
        self._replayed = None

    async def write(self, text: str, speaker: str = "program") -> None:
        """Append text to the transcript, starting a new line whenever the speaker changes."""
        async with self._writing:
            if text and speaker != self._speaker:
                label = "[thinking] " if speaker == "thought" else ""
                text, self._speaker = ("" if self._at_line_start else "\n") + label + text, speaker
            self._at_line_start = text.endswith("\n") if text else self._at_line_start
            await self._session.output(text)

    async def note(self, text: str) -> None:
        await self.write(text.rstrip("\n") + "\n", "note")

    async def update(self, params: Json) -> None:
        """Handle a ``session/update`` notification."""
        if self._replayed:
            self._replayed.set()
            return
        try:
            update = schema.SessionNotification.model_validate(params).update
        except ValidationError:
            # ACP adds kinds of update without changing its version number, so an unknown one is not an error.
            update = None
        self._read_meta(getattr(update, "field_meta", None))
        if isinstance(update, schema.AgentMessageChunk | schema.AgentThoughtChunk | schema.ToolCallStart):
            self._note_answer()
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self.turn.text = (self.turn.text + text)[-limits.ITEM :]
                if text.strip():
                    self.turn.last_message, self.turn.ended_at_denial = limits.excerpt(text), False
                await self.write(text, "message")
                await self._session.say(text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                await self.write(text, "thought")
            case schema.ToolCallStart() | schema.ToolCallProgress():
                await self._track_call(update)
            case schema.UsageUpdate(cost=schema.Cost(amount=total)) if isfinite(total) and total > 0:
                self._count_cost(total)
            case _:
                await self.write("")

    def on_response(self, result: Json) -> None:
        """Record the models in the raw response that opens a session, and the token usage in one that ends a turn."""
        if isinstance(models := _lookup(result, ("models", "availableModels")), list):
            self.draft_models = [id for model in models if isinstance(id := _lookup(model, ("modelId",)), str)]
        # `usage` is a draft part of ACP: agents send it, but some SDK releases drop it when they parse the response.
        if _lookup(result, ("stopReason",)):
            if result["stopReason"] == "end_turn":
                self._note_answer()
            self._count_tokens(_lookup(result, ("usage", "totalTokens")))

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: object
    ) -> schema.RequestPermissionResponse:
        if self.stopped.done() or self._replayed:
            return _CANCELLED
        deciding = asyncio.create_task(self._decide(tool_call))
        try:
            pending: list[asyncio.Future[Any]] = [deciding, self.stopped]
            await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            if not deciding.done():
                return _CANCELLED
            self.turn.ended_at_denial |= not deciding.result()
            return _select_option(options, "allow_once" if deciding.result() else "reject_once")
        except Exception as error:
            self.stop(error)
            return _CANCELLED
        finally:
            deciding.cancel()

    def _note_answer(self) -> None:
        if self._is_prompting and self._context and not self._context.prompted:
            self._context = evolve(self._context, prompted=True)
            self._session.report_context(self._context)

    def _count_cost(self, total: float) -> None:
        """Charge what the conversation's running total has grown by."""
        if self._cost_is_inherited and total < self._cost:
            # The program did not store its total, and is counting from zero.
            self._cost = 0.0
        self._cost_is_inherited = False
        if total > self._cost:
            self._session.report_usage(Usage(cost=total - self._cost))
            self._cost = total
            if self._context:
                self._context = evolve(self._context, cost=total)
                self._session.report_context(self._context)

    def _count_tokens(self, tokens: Json) -> None:
        if isinstance(tokens, int) and tokens > 0:
            self._session.report_usage(Usage(tokens=tokens))

    def _read_meta(self, meta: Json) -> None:
        self._count_tokens(_lookup(meta, self._dialect.tokens_at))
        if path := self._dialect.failure_at:
            self.turn.failed |= _lookup(meta, path[:-1]) == path[-1]

    async def _decide(self, message: schema.ToolCallUpdate) -> bool:
        """Return whether the tool call is allowed. Calls of the session's own tools need no permission."""
        call = await self._call_for_request(message)
        if call.is_session_tool(self._session.tools):
            return True
        if self._dialect.asks_twice and call.command and call.command == call.allowed_command:
            call.allowed_command = None
            return True
        await self.note(f"[asks] {limits.excerpt(call.heading())}")
        # Some programs cannot disable a tool, but do request permission before running it, so enforce the allowlist
        # here.
        if (call.runs and not self._allowlist.runs) or (call.edits and not self._allowlist.edits):
            await self.note(f"[denied] this {self._session.brief.role} session may not use that tool")
            return False
        try:
            allowed = await self._session.ask_permission(call.permission_request(self._session.directory))
        except Refused as refusal:
            await self.note(f"[denied] {refusal}")
            return False
        call.allowed_command = call.command if allowed else None
        await self.note("[allowed]" if allowed else "[denied]")
        return allowed

    async def _call_for_request(self, message: schema.ToolCallUpdate) -> ToolCallState:
        """Merge a permission request into what is already known about its tool call, and return the result."""
        call, request_only = self._call(message.tool_call_id), ToolCallState(self._dialect)
        request_only.add(message)
        if request_only.command and call.name:
            # OpenCode's permission request can arrive before the update that has the command's working directory.
            with suppress(TimeoutError):
                async with asyncio.timeout(CALL_DETAILS_WAIT_S), self._updated:
                    await self._updated.wait_for(lambda: call.command)
        call.add(message)
        return call

    async def _track_call(self, message: schema.ToolCallStart | schema.ToolCallProgress) -> None:
        """Track a tool call's start or progress, and write it to the transcript."""
        call = self._call(message.tool_call_id)
        call.add(message)
        async with self._updated:
            self._updated.notify_all()
        if message.status not in (None, "pending") and not call.shown:
            call.shown = True
            await self.note(f"[{call.kind or 'tool'}] {limits.excerpt(call.heading())}")
        if message.status in ("completed", "failed"):
            self._calls.pop(message.tool_call_id, None)
            await self.note(f"[{message.status}] {limits.excerpt(content_text(message))}".rstrip())
        else:
            # A progress update adds nothing to the transcript, but an empty write shows that the agent is still active.
            await self.write("")

    def _call(self, id: str) -> ToolCallState:
        if id not in self._calls and len(self._calls) >= MAX_OPEN_CALLS:
            del self._calls[next(iter(self._calls))]
        return self._calls.setdefault(id, ToolCallState(self._dialect))


def _select_option(options: list[schema.PermissionOption], kind: str) -> schema.RequestPermissionResponse:
    """Return a response that selects the option of this kind, or a cancellation if the agent offered none."""
    for option in options:
        if option.kind == kind:
            chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            return schema.RequestPermissionResponse(outcome=chosen)
    return _CANCELLED


def _lookup(value: Json, path: Sequence[str]) -> Json:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
