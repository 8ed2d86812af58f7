"""Guards the engine against an ``Agents`` adapter's faults, so that every session has an end that can be recorded."""

import asyncio
import logging

from attrs import evolve

from worksworn import validation
from worksworn.domain.errors import Fault, Refused, StorageFault
from worksworn.domain.value_objects.budget import Usage, countable
from worksworn.domain.work_reports import AGENT_CRASHED
from worksworn.ports import AgentExit, Agents, AgentSession

_log = logging.getLogger("worksworn")


async def run_agent(agents: Agents, session: AgentSession) -> AgentExit:
    """Run the session. Whatever the adapter raises or wrongly returns is ``agent_crashed``, unless it refuses."""
    try:
        return _checked(await agents.run(session) or AgentExit())
    except (Refused, StorageFault):
        raise
    except Fault as fault:
        raise Fault(AGENT_CRASHED, fault.message) from fault
    except (Exception, SystemExit, asyncio.CancelledError, BaseExceptionGroup) as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            raise
        _log.error("an agent's adapter failed", exc_info=error)
        raise Fault(AGENT_CRASHED, f"the agent's adapter failed with {type(error).__name__}: {error}") from error


def _checked(exit: AgentExit) -> AgentExit:
    # The rules make do with any number as a reset, even an infinite one.
    resume_at = exit.resume_at if isinstance(exit, AgentExit) and isinstance(exit.resume_at, int | float) else None
    given = exit if resume_at is None else evolve(exit, resume_at=None)
    try:
        return evolve(
            validation.parse(AgentExit, given, AGENT_CRASHED, "what the adapter returned"), resume_at=resume_at
        )
    except Refused as refusal:
        raise Fault(AGENT_CRASHED, refusal.message) from refusal


def countable_usage(usage: Usage) -> Usage:
    """The tokens and cost that can be counted. A wrong number is not worth the session's work, so it is only logged."""
    counted = countable(usage)
    if counted is not usage:
        _log.warning("An agent reported %r. A number that is negative or not finite is not counted.", usage)
    return Usage(tokens=int(counted.tokens), cost=float(counted.cost))
