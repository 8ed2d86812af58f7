"""Waiting for an agent's provider, after a usage limit or an outage: for how long, and how a wait ends (SL3 to SL6)."""

from datetime import UTC, datetime

from attrs import evolve

from worksworn.domain import due
from worksworn.domain.claim import ROLES, Work
from worksworn.domain.commands import UpdateContract
from worksworn.domain.errors import Refused
from worksworn.domain.reports import AwaitAgent, EndWork
from worksworn.domain.rules.setbacks import block_task
from worksworn.domain.session import Session
from worksworn.domain.settings import SETTINGS, StoredSettings, in_force
from worksworn.domain.slots import SLOTS, AgentLimited
from worksworn.domain.task import Task
from worksworn.domain.transaction import Transaction

LONG_WAIT_S = 6 * 3600
"""A wait up to this long needs nobody. It covers the five-hour windows of subscriptions."""
LONGEST_WAIT_S = 24 * 3600
"""A stated reset can be wrong, or in the wrong unit, so the agent is tried at least this often."""


def agent_for(tx: Transaction, task: Task, work: Work) -> tuple[str | None, str | None]:
    """The agent and the model that this session would start with now."""
    assert work.kind in ROLES
    delegation = tx.subtask(work.subject).delegation if work.kind == "worker" else None
    policy = in_force(tx.policy, tx.find(StoredSettings, SETTINGS))
    return policy.agent_for(work.kind, task.contract.pins, delegation.kind if delegation else None)


def pause_agent(tx: Transaction, session: Session, report: EndWork, backoff: float) -> None:
    """Start no session of this agent until the reset that it stated, or else until ``backoff``."""
    agent = session.spec.agent
    stated = report.resume_at if report.resume_at and report.resume_at > tx.now else None
    # A session that ends later may know less, so it does not shorten the wait.
    _set_wait(tx, agent, max(stated or backoff, tx.slots().limited_until(agent)))


def _set_wait(tx: Transaction, agent: str | None, until: float) -> None:
    tx.follow(AgentLimited(SLOTS, agent, min(until, tx.now + LONGEST_WAIT_S)))


def block_if_long(tx: Transaction, task: Task, said: str = "") -> None:
    """Put a task in the inbox if a session that it needs cannot start for hours."""
    for work in due.unclaimed_sessions(tx, task):
        agent = agent_for(tx, task, work)[0]
        if tx.slots().limited_until(agent) - tx.now > LONG_WAIT_S:
            block_for(tx, task, agent, said)
            return


def block_for(tx: Transaction, task: Task, agent: str | None, said: str = "") -> None:
    # A log from before waits had a cap may hold a longer one.
    if (until := tx.slots().limited_until(agent)) > tx.now + LONGEST_WAIT_S:
        _set_wait(tx, agent, until)
    when = datetime.fromtimestamp(tx.slots().limited_until(agent), UTC)
    detail = (
        f"{f'agent {agent!r}' if agent else 'its agent'} is at its usage limit, and is tried again at"
        f" {when:%Y-%m-%d %H:%M} UTC if a runner is alive. Run `worksworn retry {task.id}` to try it now, or"
        f" `worksworn edit {task.id} --agent NAME` to move the task to another agent."
    )
    block_task(tx, task, "usage_limit", f"{detail} It said: {said}" if said else detail)


def await_agent(tx: Transaction, command: AwaitAgent) -> str:
    task_id = due.task_of(tx, command.work)
    if task_id and not (task := tx.task(task_id)).block:
        block_if_long(tx, task)
    if not (task_id and tx.facts):
        raise Refused("not_due", f"{command.work.key} has no long wait that its task does not show")
    return task_id


def awaited_agents(tx: Transaction, task: Task) -> list[str | None]:
    """The agents whose wait keeps a session of this task from starting."""
    agents = [agent_for(tx, task, work)[0] for work in due.unclaimed_sessions(tx, task)]
    if agents and task.sessions and not task.contract.pins.agent:
        # The runner may have another configuration than the process that asks.
        agents.append(tx.session(task.sessions[-1]).spec.agent)
    return [agent for agent in dict.fromkeys(agents) if tx.slots().limited_until(agent) > tx.now]


def end_waits(tx: Transaction, task: Task) -> None:
    """Let the task's agents be tried at once, for every task."""
    for agent in awaited_agents(tx, task):
        _set_wait(tx, agent, tx.now)


def moves_off_its_agent(tx: Transaction, task: Task, command: UpdateContract) -> bool:
    """Whether this changes only the agent or the model of a running task, whose agent waits or cannot work."""
    if task.status != "in-progress" or evolve(command, agent=None, model=None) != UpdateContract(task.id):
        return False
    stuck = any(subtask.block and subtask.block.code == "start_failed" for subtask in tx.subtasks(task))
    return stuck or bool(awaited_agents(tx, task))
