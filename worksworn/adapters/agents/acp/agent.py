"""Runs an agent that speaks the Agent Client Protocol. However it ends: cancel, close, then every process."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, cast

import acp
from pydantic import ValidationError

from worksworn.adapters.agents.acp.client import Client
from worksworn.adapters.agents.acp.provider_errors import ProviderFault, provider_fault, words
from worksworn.adapters.agents.acp.rate_limit_reset import stated_reset
from worksworn.adapters.agents.acp.requests import Conversation, ModelRefused
from worksworn.adapters.agents.acp.transport import TooLong, Wire
from worksworn.adapters.agents.async_waits import to_the_end
from worksworn.adapters.agents.launch_spec import Launch
from worksworn.adapters.agents.presets.preset import Dialect
from worksworn.adapters.agents.process import DRAIN_S, Program, started
from worksworn.adapters.agents.tools.server import ToolServer
from worksworn.domain.errors import Refused
from worksworn.ports import AgentExit

GOODBYE_S = 2

_THE_AGENTS_FAULT = (acp.RequestError, ConnectionError, TimeoutError, ValidationError, TooLong, ModelRefused)
_SILENT_REFUSAL = "The model refused the job, and gave no reason."
_KEYRING = (
    ". If it is logged in when you start it yourself, its login may be in your desktop's keyring, which the sandbox"
    " hides: give it its key in a variable or in a file of its own"
)


async def run_acp(launch: Launch, tools: ToolServer, *, handshake_only: bool = False) -> AgentExit:
    preset = launch.agent.preset
    client = Client(launch.session, launch.grant, preset.dialect if preset else Dialect())
    async with started(launch, client.write) as program:
        # We announce no files and no terminal, so the rest of the SDK's Client is never called for.
        connection = acp.connect_to_agent(cast(acp.Client, client), Wire(program, client))
        conversation = Conversation(launch, tools, client, connection)
        talk = asyncio.create_task(conversation.handshake() if handshake_only else conversation.hold())
        try:
            return AgentExit(detail=f"the agent ended its turn ({await _watch(program, client, talk)})")
        except _THE_AGENTS_FAULT as error:
            failure, exited = error, program.exited.done()
        finally:
            client.stop()
            await to_the_end(_leave(conversation, talk, connection.close()))
    # Only now has all that it printed been read.
    return _explain(launch, conversation, program, failure, exited=exited)


async def _watch(program: Program, client: Client, talk: "asyncio.Task[str]") -> str:
    await program.watch(talk, client.stopped)
    if not client.stopped.done() and (not talk.done() or isinstance(talk.exception(), ConnectionError)):
        # It has exited or hung up. The other follows at once, unless a child of it holds the pipes.
        ends: list[asyncio.Future[Any]] = [talk, program.exited]
        await asyncio.wait(ends, timeout=DRAIN_S)
    if client.stopped.done() and (error := client.stopped.result()):
        raise error
    if not talk.done():
        raise ConnectionError("no answer came")
    return talk.result()


async def _leave(conversation: Conversation, talk: "asyncio.Task[str]", hang_up: Awaitable[None]) -> None:
    if conversation.began and not talk.done():
        await _briefly(conversation.cancel())
        # The cancelled turn's answer says what it used.
        await asyncio.wait([talk], timeout=GOODBYE_S)
    talk.cancel()
    await asyncio.gather(talk, return_exceptions=True)
    await _briefly(conversation.close())
    await hang_up


async def _briefly(request: Awaitable[Any]) -> None:
    """A courtesy: an agent that does not answer it is ended all the same."""
    with suppress(*_THE_AGENTS_FAULT):
        await asyncio.wait_for(request, GOODBYE_S)


def _explain(
    launch: Launch, conversation: Conversation, program: Program, error: Exception, *, exited: bool
) -> AgentExit:
    name = launch.agent.name
    if isinstance(error, ModelRefused):
        return AgentExit("refusal", f"The model refused the job. It said: {error}" if str(error) else _SILENT_REFUSAL)
    said = words(error)
    match fault := provider_fault(error):
        case "usage_limit":
            return AgentExit(fault, said, stated_reset(said, time.time()))
        case "outage":
            return AgentExit(fault, said)
        case "login_required" | "no_credit" | "unknown_model":
            raise Refused(fault, f"agent {name!r} {_way_out(fault, launch, conversation)}. It said: {said}") from error
    cause = "it did not answer in time" if isinstance(error, TimeoutError) else words(error)
    if isinstance(error, ConnectionError):
        cause = f"it {program.how_it_exited()}" if exited else "it closed its end of the connection"
    if conversation.began:
        return AgentExit(detail=program.with_last_output(f"the agent's turn failed: {cause}"))
    advice = "Check that its command starts an ACP agent, or choose another with `--agent NAME`"
    raise Refused("agent_unavailable", program.with_last_output(f"agent {name!r} cannot start: {cause}. {advice}"))


def _way_out(fault: ProviderFault, launch: Launch, conversation: Conversation) -> str:
    """What is wrong, for a fault that no wait ends, and what the user can do about it."""
    edit = f"worksworn edit {launch.session.brief.task.id or 'TASK'}"
    if fault == "no_credit":
        return (
            "has no credit or quota left with its provider. Check the account, its credit and its plan,"
            f" or choose another agent with `{edit} --agent NAME`; then retry"
        )
    if fault == "unknown_model":
        model = launch.session.model or launch.agent.model
        return (
            f"cannot use {f'the model {model!r}' if model else 'its default model'}: its provider does not know it,"
            f" or does not offer it to this account. Choose another with `{edit} --model NAME`, then retry"
        )
    return f"is not logged in; {conversation.login}{_KEYRING if launch.confined else ''}"
