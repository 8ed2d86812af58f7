"""The requests of one ACP session, in order: start it, prompt, remind once, cancel and close."""

import asyncio
import sys
from pathlib import Path

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.client.connection import ClientSideConnection

from worksworn.adapters.agents.acp.client import Client, Turn
from worksworn.adapters.agents.launch_spec import Launch
from worksworn.adapters.agents.presets.preset import SERVER
from worksworn.adapters.agents.tools.server import ToolServer
from worksworn.domain.errors import Refused

START_S = 180
MODELS_SHOWN = 30
DENIALS = 20

_GO_ON = "That call was denied. Do not try it again in any form. Go on without it, or report what blocks you."


class ModelRefused(Exception):
    """Its text is what the model said. ACP drops a refused prompt, so no reminder could refer to it."""


class Conversation:
    def __init__(self, launch: Launch, tools: ToolServer, client: Client, connection: ClientSideConnection) -> None:
        self._launch, self._tools, self._client, self._connection = launch, tools, client, connection
        self._name = launch.agent.name
        self._id, self._can_close = "", False
        self.began = False
        """Whether the agent started, and was given its prompt."""
        self.login = launch.agent.preset.login if launch.agent.preset else "log in with its own program"

    async def hold(self) -> str:
        """Returns why the last turn ended."""
        async with asyncio.timeout(START_S):
            await self._start()
        self.began, toolbox = True, self._tools.toolbox
        reason = await self._converse(self._launch.session.prompt)
        if toolbox.awaited and not self._client.stopped.done():
            reminder = self._reminder()
            await self._client.note(f"[reminder] {reminder}")
            reason = await self._converse(reminder)
        self._require_tools()
        return reason

    async def handshake(self) -> str:
        """In place of ``hold``: opens no session. The caller bounds the wait."""
        await self._initialize()
        return "handshake"

    async def cancel(self) -> None:
        await self._connection.cancel(self._id)

    async def close(self) -> None:
        if self._id and self._can_close:
            await self._connection.close_session(self._id)

    async def _start(self) -> None:
        can = await self._initialize()
        self._can_close = bool(can.session_capabilities and can.session_capabilities.close)
        server = self._over_http() if can.mcp_capabilities and can.mcp_capabilities.http else self._over_stdio()
        directory, setup = str(self._launch.session.directory), self._launch.setup
        opened = await self._connection.new_session(directory, mcp_servers=[server], **setup.meta)
        self._id = opened.session_id
        if setup.mode:
            await self._connection.set_session_mode(session_id=self._id, mode_id=setup.mode)
        if setup.opening:
            await self._turn(setup.opening)
        if setup.model:
            await self._choose_model(setup.model, opened)
        if self._launch.agent.preset and self._launch.agent.preset.lists_tools_at_start:
            self._require_tools()

    async def _initialize(self) -> schema.AgentCapabilities:
        answer = await self._connection.initialize(PROTOCOL_VERSION)
        if answer.protocol_version != PROTOCOL_VERSION:
            raise Refused(
                "agent_unavailable",
                f"agent {self._name!r} speaks version {answer.protocol_version} of ACP, and worksworn speaks "
                f"version {PROTOCOL_VERSION}; use another release of it, or choose another with `--agent NAME`",
            )
        if answer.auth_methods and not self._launch.agent.preset:
            self.login += f" ({'; '.join(way.description or way.name for way in answer.auth_methods)})"
        return answer.agent_capabilities or schema.AgentCapabilities()

    def _over_http(self) -> schema.HttpMcpServer:
        header = schema.HttpHeader(name="Authorization", value=f"Bearer {self._tools.token}")
        return schema.HttpMcpServer(type="http", name=SERVER, url=self._tools.mcp_url, headers=[header])

    def _over_stdio(self) -> schema.McpServerStdio:
        env = [schema.EnvVariable(name=name, value=value) for name, value in self._tools.variables().items()]
        bridge = Path(__file__).parents[1] / "tools" / "stdio_bridge.py"
        return schema.McpServerStdio(name=SERVER, command=sys.executable, args=["-I", str(bridge)], env=env)

    async def _choose_model(self, model: str, opened: schema.NewSessionResponse) -> None:
        for option in opened.config_options or ():
            if isinstance(option, schema.SessionConfigOptionSelect) and option.category == "model":
                if model not in (offered := _values(option)):
                    more = f" and {len(offered) - MODELS_SHOWN} more" if len(offered) > MODELS_SHOWN else ""
                    raise Refused(
                        "unknown_model",
                        f"agent {self._name!r} has no model {model!r}; it has: {', '.join(offered[:MODELS_SHOWN])}"
                        f"{more}. If a provider is missing, {self.login}.",
                    )
                await self._connection.set_config_option(option.id, self._id, model)
                return
        raise Refused(
            "unknown_model",
            f"agent {self._name!r} offers no choice of model; leave out the model {model!r} (for a task's own, "
            f'run `worksworn edit {self._launch.session.brief.task.id or "TASK"} --model ""`), '
            "and name it in the agent's own command or settings",
        )

    async def _converse(self, text: str) -> str:
        reason = await self._prompt(text)
        while not self._client.stopped.done() and (more := await self._launch.session.next_prompt()):
            try:
                reason = await self._prompt(more)
            except ModelRefused:
                if self._launch.session.brief.role != "coordinator":
                    raise
                # Only that message was dropped, and the user can go on with another.
                await self._launch.session.say("\nThe model refused that message.\n")
        return reason

    async def _prompt(self, text: str) -> str:
        """Some programs end their turn at a denial, which is not the model's choice to stop."""
        reason = await self._turn(text)
        for _ in range(DENIALS):
            if not (self._client.turn.cut_short and self._tools.toolbox.awaited) or self._client.stopped.done():
                break
            await self._client.note(f"[prompt] {_GO_ON}")
            reason = await self._turn(_GO_ON)
        return reason

    async def _turn(self, text: str) -> str:
        turn = self._client.turn = Turn()
        answer = await self._connection.prompt(self._id, [schema.TextContentBlock(type="text", text=text)])
        if turn.failed:
            raise RequestError.internal_error({"message": turn.last_message})
        if answer.stop_reason == "refusal":
            await self._client.note("[refusal] The model refused the prompt.")
            raise ModelRefused(turn.words.strip())
        return answer.stop_reason

    def _reminder(self) -> str:
        names = " or ".join(self._tools.toolbox.awaited)
        text = f"Nothing you did counts until a call of {names} succeeds. Finish what is left, then call it."
        shell = " If you lack that tool, run `worksworn tool NAME` with its arguments as JSON on standard input."
        return text if self._tools.toolbox.seen else text + shell

    def _require_tools(self) -> None:
        if not self._tools.toolbox.seen:
            raise Refused(
                "tools_unreachable",
                f"agent {self._name!r} never fetched the session's tools, so it cannot report its work. Let it use "
                f"the MCP server {SERVER!r} on 127.0.0.1 in its own settings, or choose another with `--agent NAME`.",
            )


def _values(option: schema.SessionConfigOptionSelect) -> list[str]:
    return [
        choice.value
        for entry in option.options
        for choice in (entry.options if isinstance(entry, schema.SessionConfigSelectGroup) else [entry])
    ]
