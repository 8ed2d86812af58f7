"""Runs one session with an agent that speaks the Agent Client Protocol (ACP).

Whatever the outcome, shutdown has three steps: cancel the running turn, close the ACP session, and terminate every
process that the agent started.
"""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, cast

import acp
from pydantic import ValidationError

from worksworn.adapters.agents.acp.client import Client
from worksworn.adapters.agents.acp.conversation import Conversation, ModelRefused
from worksworn.adapters.agents.acp.provider_errors import ProviderFault, error_text, provider_fault
from worksworn.adapters.agents.acp.rate_limit_reset import parse_reset_time
from worksworn.adapters.agents.acp.transport import MessageTooLong, PipeTransport
from worksworn.adapters.agents.async_waits import run_to_completion
from worksworn.adapters.agents.launch_spec import LaunchSpec
from worksworn.adapters.agents.presets.preset import Dialect
from worksworn.adapters.agents.process import DRAIN_TIMEOUT_S, AgentProcess, running_process
from worksworn.adapters.agents.tools.server import ToolServer
from worksworn.domain.errors import Refused
from worksworn.ports import AgentExit

SHUTDOWN_WAIT_S = 2
"""How long to wait for each response from the agent during shutdown."""

_AGENT_ERRORS = (acp.RequestError, ConnectionError, TimeoutError, ValidationError, MessageTooLong, ModelRefused)
_SILENT_REFUSAL = "The model refused the job, and gave no reason."
_KEYRING_HINT = (
    ". If it is logged in when you start it yourself, its login may be in your desktop's keyring, which the sandbox"
    " hides. Provide its API key in an environment variable or in its own credentials file. If it logs in with a"
    " cloud's or a code host's credentials, name them in `sandbox_readable` or `allowed_tokens` in config.toml"
)


async def run_acp(
    launch: LaunchSpec, tools: ToolServer, *, handshake_only: bool = False, lists_models: bool = False
) -> AgentExit:
    """Start the agent, run its session, and return how the session ended.

    With ``handshake_only``, stop after ACP's ``initialize`` request or, with ``lists_models`` too, once the
    session is open.
    """
    preset = launch.agent.preset
    client = Client(launch.session, launch.allowlist, preset.dialect if preset else Dialect())
    async with running_process(launch, client.write) as process:
        # We advertise no file system or terminal capability, so the agent never calls the other methods of the SDK's
        # Client.
        connection = acp.connect_to_agent(cast(acp.Client, client), PipeTransport(process, client))
        conversation = Conversation(launch, tools, client, connection)
        requests = conversation.handshake(lists_models=lists_models) if handshake_only else conversation.run()
        running = asyncio.create_task(requests)
        try:
            return AgentExit(
                detail=f"The agent ended its turn ({await _wait_for_conversation(process, client, running)})."
            )
        except _AGENT_ERRORS as error:
            failure, exited = error, process.exited.done()
        except Refused as refusal:
            # A program may ignore the tools, or offer no choice of model, only when it resumes.
            if conversation.resumption and refusal.code in ("tools_unreachable", "unknown_model"):
                return AgentExit(detail=refusal.message, context_lost=True)
            raise
        finally:
            client.stop()
            await run_to_completion(_shut_down(conversation, running, connection.close()))
    # Build the message outside the `async with`: only then has all of the process's output been read.
    if _may_be_the_context(conversation, tools, failure):
        cause = _refusal(failure) if isinstance(failure, ModelRefused) else _cause(process, failure, exited=exited)
        return AgentExit(detail=cause, context_lost=True)
    return _exit_for_error(launch, conversation, process, failure, exited=exited)


def _may_be_the_context(conversation: Conversation, tools: ToolServer, error: Exception) -> bool:
    """Return whether a new conversation might succeed where a resumed one has failed.

    Programs have no common way to say that a history is damaged or too long, so only a provider's fault is ruled out.
    """
    if not (conversation.resumption and tools.toolbox.pending_closing_tools):
        return False
    return not (conversation.began and provider_fault(error))


async def _wait_for_conversation(process: AgentProcess, client: Client, running: "asyncio.Task[str]") -> str:
    """Wait for the conversation and return its stop reason. Raise if the client fails or the process exits first."""
    await process.watch(running, client.stopped)
    if not client.stopped.done() and (not running.done() or isinstance(running.exception(), ConnectionError)):
        # The process exited or closed the connection. One normally follows the other immediately, unless a child
        # process keeps the pipes open.
        pending: list[asyncio.Future[Any]] = [running, process.exited]
        await asyncio.wait(pending, timeout=DRAIN_TIMEOUT_S)
    if client.stopped.done() and (error := client.stopped.result()):
        raise error
    if not running.done():
        raise ConnectionError("the agent sent no response")
    return running.result()


async def _shut_down(
    conversation: Conversation, running: "asyncio.Task[str]", close_connection: Awaitable[None]
) -> None:
    """Cancel any running turn, close the ACP session, and close the connection."""
    if conversation.began and not running.done():
        await _best_effort(conversation.cancel())
        # Wait for the cancelled turn's response, which reports its token usage.
        await asyncio.wait([running], timeout=SHUTDOWN_WAIT_S)
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    await _best_effort(conversation.close())
    await _best_effort(conversation.wait_until_stored())
    await close_connection


async def _best_effort(request: Awaitable[Any]) -> None:
    """Send a request and ignore errors and timeouts, because the agent is terminated afterwards anyway."""
    with suppress(*_AGENT_ERRORS):
        await asyncio.wait_for(request, SHUTDOWN_WAIT_S)


def _exit_for_error(
    launch: LaunchSpec, conversation: Conversation, process: AgentProcess, error: Exception, *, exited: bool
) -> AgentExit:
    """Translate an error into the session's outcome. Raise ``Refused`` if the user has to fix something first."""
    name = launch.agent.name
    if isinstance(error, ModelRefused):
        return AgentExit("refusal", _refusal(error))
    text = error_text(error)
    match fault := provider_fault(error):
        case "usage_limit":
            return AgentExit(fault, text, parse_reset_time(text, time.time()))
        case "outage":
            return AgentExit(fault, text)
        case "login_required" | "no_credit" | "unknown_model":
            raise Refused(
                fault, f"Agent {name!r} {_problem_and_fix(fault, launch, conversation)}. It said: {text}"
            ) from error
    cause = _cause(process, error, exited=exited)
    if conversation.began:
        return AgentExit(detail=process.with_last_output(f"The agent's turn failed: {cause.rstrip('.')}."))
    advice = "Check that its command starts an ACP agent, or choose another agent with `--agent NAME`."
    raise Refused(
        "agent_unavailable", process.with_last_output(f"Agent {name!r} cannot start: {cause.rstrip('.')}. {advice}")
    )


def _refusal(error: ModelRefused) -> str:
    return f"The model refused the job. It said: {error}" if str(error) else _SILENT_REFUSAL


def _cause(process: AgentProcess, error: Exception, *, exited: bool) -> str:
    if isinstance(error, ConnectionError):
        return f"it {process.describe_exit()}" if exited else "it closed its end of the connection"
    return "it did not answer in time" if isinstance(error, TimeoutError) else error_text(error)


def _problem_and_fix(fault: ProviderFault, launch: LaunchSpec, conversation: Conversation) -> str:
    """Return the problem and its fix, for a provider error that waiting cannot resolve.

    The text follows "Agent NAME".
    """
    edit = f"worksworn edit {launch.session.brief.task.id or 'TASK'}"
    if fault == "no_credit":
        return (
            "has no credit or quota left with its provider. Check the account, its credit and its plan,"
            f" or choose another agent with `{edit} --agent NAME`, then retry"
        )
    if fault == "unknown_model":
        model = launch.session.model or launch.agent.model
        return (
            f"cannot use {f'the model {model!r}' if model else 'its default model'}: its provider has no such model,"
            f" or does not offer it to this account. Choose another with `{edit} --model NAME`, then retry"
        )
    return f"is not logged in; {conversation.login}{_KEYRING_HINT if launch.confined else ''}"
