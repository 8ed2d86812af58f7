"""The requests that we send in one ACP session: initialize, open or resume, prompt, remind, cancel and close."""

import asyncio
import re
import sys
from pathlib import Path

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.client.connection import ClientSideConnection

from worksworn.adapters.agents.acp.client import Client, TurnState
from worksworn.adapters.agents.launch_spec import LaunchSpec
from worksworn.adapters.agents.presets.preset import SERVER_NAME
from worksworn.adapters.agents.tools.server import ToolServer
from worksworn.domain.errors import Refused
from worksworn.ports import Context, Resumption

START_TIMEOUT_S = 180
EXIT_POLL_S = 0.05
MODELS_SHOWN = 30
MAX_DENIAL_RESUMES = 20
"""How many times in a row to resume a turn that the agent ended at a denied tool call."""

_CONTINUE_PROMPT = "That call was denied. Do not try it again in any form. Go on without it, or report what blocks you."

_Server = schema.HttpMcpServer | schema.McpServerStdio
_Opened = schema.NewSessionResponse | schema.LoadSessionResponse | schema.ResumeSessionResponse


class ModelRefused(Exception):
    """The model refused the prompt. The exception's text is the model's reply.

    ACP drops a refused prompt from the history, so a reminder would have nothing to refer to.
    """


class Conversation:
    """Sends the requests of one ACP session, in order."""

    def __init__(self, launch: LaunchSpec, tools: ToolServer, client: Client, connection: ClientSideConnection) -> None:
        self._launch, self._tools, self._client, self._connection = launch, tools, client, connection
        self._name = launch.agent.name
        self._id, self._can_close = "", False
        self._before_opening: set[int] | None = None
        self.began = False
        """Whether startup succeeded and the first prompt was sent."""
        self.resumption: Resumption | None = None
        """Set once the agent has been asked to continue an earlier conversation."""
        self.login = launch.agent.preset.login if launch.agent.preset else "log in with its own program"
        """Instructions for logging in, for use in error messages."""

    async def run(self) -> str:
        """Run the session and return the stop reason of its last turn.

        An agent that stops without calling a closing tool, such as ``submit_evidence``, is reminded once.
        """
        async with asyncio.timeout(START_TIMEOUT_S):
            await self._start()
        self.began, toolbox = True, self._tools.toolbox
        self._client.begin_prompting()
        reason = await self._prompt_with_follow_ups((self.resumption or self._launch.session).prompt)
        if toolbox.pending_closing_tools and not self._client.stopped.done():
            reminder = self._reminder()
            await self._client.note(f"[reminder] {reminder}")
            reason = await self._prompt_with_follow_ups(reminder)
        self._require_tools()
        return reason

    async def handshake(self, *, lists_models: bool = False) -> str:
        """Send ``initialize`` and, to learn the models, open a session. No prompt is sent. Apply a timeout."""
        capabilities = await self._initialize()
        if lists_models:
            await self._open_session(capabilities)
        return "handshake"

    async def cancel(self) -> None:
        await self._connection.cancel(self._id)

    async def close(self) -> None:
        if self._id and self._can_close:
            await self._connection.close_session(self._id)

    async def wait_until_stored(self) -> None:
        """Wait for a closed session's processes to exit, if they store it first. The caller must apply a timeout."""
        while self._id and self._before_opening and await self._pids() - self._before_opening:  # noqa: ASYNC110
            await asyncio.sleep(EXIT_POLL_S)

    async def _pids(self) -> set[int]:
        return set(await asyncio.to_thread(self._launch.processes.running, self._launch.session.id))

    async def _open_session(self, capabilities: schema.AgentCapabilities) -> _Opened:
        """Open the session with our tool server, and report the models that the agent announces for it."""
        self._can_close = bool(capabilities.session_capabilities and capabilities.session_capabilities.close)
        has_http = capabilities.mcp_capabilities and capabilities.mcp_capabilities.http
        server = self._http_mcp_server() if has_http else self._stdio_mcp_server()
        if self._launch.agent.preset and self._launch.agent.preset.dialect.saves_after_close:
            self._before_opening = await self._pids()
        opened = await self._open(capabilities, server)
        if (models := self._models_in(opened)) or not self.resumption:
            await asyncio.to_thread(self._launch.report_models, models)
        return opened

    def _models_in(self, opened: _Opened) -> list[str]:
        """Return the announced models, by the names with which a session can choose them."""
        option, preset = _model_option(opened), self._launch.agent.preset
        if preset is None:
            return _option_values(option) if option else []
        # A preset can also choose a model without ACP's option.
        ids = _option_values(option) if option else self._client.draft_models
        return [found[1] for id in ids if (found := re.fullmatch(preset.dialect.model_in_id, id))]

    async def _start(self) -> None:
        opened, setup = await self._open_session(await self._initialize()), self._launch.setup
        if setup.mode:
            await self._connection.set_session_mode(session_id=self._id, mode_id=setup.mode)
        if setup.opening_command:
            await self._turn(setup.opening_command)
        if setup.model:
            await self._choose_model(setup.model, opened)
        if self._launch.agent.preset and self._launch.agent.preset.lists_tools_at_start:
            self._require_tools()

    async def _open(self, capabilities: schema.AgentCapabilities, server: _Server) -> _Opened:
        """Continue the earlier conversation if there is one and the agent can, or else begin one."""
        session, meta = self._launch.session, self._launch.setup.meta
        can_resume = bool(capabilities.session_capabilities and capabilities.session_capabilities.resume)
        keeps_context, cwd = can_resume or capabilities.load_session, str(session.directory)
        if not (keeps_context and session.resumption):
            new = await self._connection.new_session(cwd, mcp_servers=[server], **meta)
            self._id = new.session_id
            if keeps_context:
                self._client.track(Context(self._id))
            return new
        self.resumption, earlier = session.resumption, session.resumption.context
        # Loading also sends us the whole history, which we have no use for.
        restore = self._connection.resume_session if can_resume else self._connection.load_session
        async with self._client.ignoring_history(is_replayed=not can_resume):
            restored = await restore(session_id=earlier.id, cwd=cwd, mcp_servers=[server], **meta)
        self._id = earlier.id
        self._client.track(Context(earlier.id, cost=earlier.cost))
        await self._client.note("[resumed] The agent continues its earlier conversation.")
        return restored

    async def _initialize(self) -> schema.AgentCapabilities:
        response = await self._connection.initialize(PROTOCOL_VERSION)
        if response.protocol_version != PROTOCOL_VERSION:
            raise Refused(
                "agent_unavailable",
                f"Agent {self._name!r} cannot start: it speaks version {response.protocol_version} of ACP, and"
                f" worksworn speaks version {PROTOCOL_VERSION}. Install another release of it, or choose another agent"
                " with `--agent NAME`.",
            )
        if response.auth_methods and not self._launch.agent.preset:
            self.login += f" ({'; '.join(method.description or method.name for method in response.auth_methods)})"
        return response.agent_capabilities or schema.AgentCapabilities()

    def _http_mcp_server(self) -> schema.HttpMcpServer:
        header = schema.HttpHeader(name="Authorization", value=f"Bearer {self._tools.token}")
        return schema.HttpMcpServer(type="http", name=SERVER_NAME, url=self._tools.mcp_url, headers=[header])

    def _stdio_mcp_server(self) -> schema.McpServerStdio:
        env = [schema.EnvVariable(name=name, value=value) for name, value in self._tools.variables().items()]
        bridge = Path(__file__).parents[1] / "tools" / "stdio_bridge.py"
        return schema.McpServerStdio(name=SERVER_NAME, command=sys.executable, args=["-I", str(bridge)], env=env)

    async def _choose_model(self, model: str, opened: _Opened) -> None:
        if option := _model_option(opened):
            if model not in (offered := _option_values(option)):
                more = f" and {len(offered) - MODELS_SHOWN} more" if len(offered) > MODELS_SHOWN else ""
                raise Refused(
                    "unknown_model",
                    f"Agent {self._name!r} has no model {model!r}. Choose one of:"
                    f" {', '.join(offered[:MODELS_SHOWN])}{more}. If a provider's models are missing,"
                    f" {self.login}.",
                )
            await self._connection.set_config_option(option.id, self._id, model)
            return
        raise Refused(
            "unknown_model",
            f"Cannot use the model {model!r}: agent {self._name!r} offers no choice of model. Set the model in the"
            " agent's own command or settings, and remove it from worksworn. If it is set on the task, run"
            f' `worksworn edit {self._launch.session.brief.task.id or "TASK"} --model ""`.',
        )

    async def _prompt_with_follow_ups(self, text: str) -> str:
        """Send this prompt, then each follow-up prompt that the session supplies. Return the last stop reason."""
        reason = await self._prompt(text)
        while not self._client.stopped.done() and (more := await self._launch.session.next_prompt()):
            try:
                reason = await self._prompt(more)
            except ModelRefused:
                if self._launch.session.brief.role != "coordinator":
                    raise
                # Only the refused message was dropped, so the user can continue the conversation.
                await self._launch.session.say("\nThe model refused that message.\n")
        return reason

    async def _prompt(self, text: str) -> str:
        """Send a prompt and return the stop reason.

        Some programs end the turn when a tool call is denied, though the model did not choose to stop. These are
        prompted to continue.
        """
        reason = await self._turn(text)
        for _ in range(MAX_DENIAL_RESUMES):
            if (
                not (self._client.turn.ended_at_denial and self._tools.toolbox.pending_closing_tools)
                or self._client.stopped.done()
            ):
                break
            await self._client.note(f"[prompt] {_CONTINUE_PROMPT}")
            reason = await self._turn(_CONTINUE_PROMPT)
        return reason

    async def _turn(self, text: str) -> str:
        turn = self._client.turn = TurnState()
        response = await self._connection.prompt(self._id, [schema.TextContentBlock(type="text", text=text)])
        if turn.failed:
            raise RequestError.internal_error({"message": turn.last_message})
        if response.stop_reason == "refusal":
            await self._client.note("[refusal] The model refused the prompt.")
            raise ModelRefused(turn.text.strip())
        return response.stop_reason

    def _reminder(self) -> str:
        names = " or ".join(self._tools.toolbox.pending_closing_tools)
        text = f"Nothing you did counts until a call of {names} succeeds. Finish what is left, then call it."
        shell = " If you lack that tool, run `worksworn tool NAME` with its arguments as JSON on standard input."
        return text if self._tools.toolbox.contacted else text + shell

    def _require_tools(self) -> None:
        if not self._tools.toolbox.contacted:
            raise Refused(
                "tools_unreachable",
                f"Agent {self._name!r} never fetched the session's tools, so it cannot report its work. Allow the MCP"
                f" server {SERVER_NAME!r} on 127.0.0.1 in the agent's own settings, or choose another agent with"
                " `--agent NAME`.",
            )


def _model_option(opened: _Opened) -> schema.SessionConfigOptionSelect | None:
    selects = (option for option in opened.config_options or () if isinstance(option, schema.SessionConfigOptionSelect))
    return next((option for option in selects if option.category == "model"), None)


def _option_values(option: schema.SessionConfigOptionSelect) -> list[str]:
    return [
        choice.value
        for entry in option.options
        for choice in (entry.options if isinstance(entry, schema.SessionConfigSelectGroup) else [entry])
    ]
