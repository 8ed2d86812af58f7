"""Which agents a task waits for, because their provider is out or at a usage limit."""

from attrs import frozen

from worksworn.domain import due_work
from worksworn.domain.aggregates.settings import SETTINGS, StoredSettings, in_force
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import ROLES, Work
from worksworn.domain.config import Policy
from worksworn.domain.world import World


@frozen
class Wait:
    """A pause in starting an agent's sessions, after a usage limit or an outage of its provider."""

    agent: str | None
    until: float
    """The Unix time before which no session of ``agent`` starts."""


def _agent_for(world: World, policy: Policy, task: Task, work: Work) -> str | None:
    """Return the agent that this session would use if it started now."""
    assert work.kind in ROLES
    delegation = world.subtask(work.subject).delegation if work.kind == "worker" else None
    policy = in_force(policy, world.find(StoredSettings, SETTINGS))
    return policy.agent_for(work.kind, task.contract.pins, delegation.kind if delegation else None)[0]


def waits_of(world: World, policy: Policy, task: Task, now: float) -> list[Wait]:
    """Return the waits that prevent a session of this task from starting, longest first."""
    limits = [Wait(agent, until) for agent, until in world.slots().limited if until > now]
    if not limits:
        return []
    agents = {_agent_for(world, policy, task, work) for work in due_work.unclaimed_sessions(world, task)}
    if None in agents:
        # This process has no default agent, but the runner's process may have one.
        agents |= {world.session(session).spec.agent for session in task.sessions[-1:]}
        agents |= {wait.agent for wait in limits if task.awaits_agent}
    return sorted((wait for wait in limits if wait.agent in agents), key=lambda wait: -wait.until)
