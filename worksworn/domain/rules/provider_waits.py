"""Waiting for an agent's provider, after a usage limit or an outage: for how long, and how a wait ends (SL3 to SL6)."""

from datetime import UTC, datetime

from attrs import evolve

from worksworn.domain import due_work
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.session_slots import SLOTS, AgentLimited
from worksworn.domain.aggregates.task import Task
from worksworn.domain.commands import UpdateContract
from worksworn.domain.errors import Refused
from worksworn.domain.provider_waits import Wait, waits_of
from worksworn.domain.rules.retries import block_task
from worksworn.domain.transaction import Transaction
from worksworn.domain.work_reports import AwaitAgent, EndWork

LONG_WAIT_S = 6 * 3600
"""A wait up to this long needs nobody. It covers the five-hour windows of subscriptions."""
LONGEST_WAIT_S = 24 * 3600
"""A stated reset can be wrong, or in the wrong unit, so the agent is tried at least this often."""


def longest_wait(tx: Transaction, task: Task) -> Wait | None:
    return next(iter(waits_of(tx, tx.policy, task, tx.now)), None)


def pause_agent(tx: Transaction, session: Session, report: EndWork, backoff: float) -> None:
    """Start no session of this agent until the reset that it stated, or else until ``backoff``."""
    agent = session.spec.agent
    stated = report.resume_at if report.resume_at and report.resume_at > tx.now else None
    # A session that ends later may know less, so it does not shorten the wait.
    until = max(stated or backoff, tx.slots().limited_until(agent))
    tx.follow(AgentLimited(SLOTS, agent, min(until, tx.now + LONGEST_WAIT_S)))


def block_if_long(tx: Transaction, task: Task, said: str = "") -> None:
    """Put a task in the inbox if a session that it needs cannot start for hours."""
    if (wait := longest_wait(tx, task)) and wait.until - tx.now > LONG_WAIT_S:
        block_for(tx, task, wait, said)


def block_for(tx: Transaction, task: Task, wait: Wait, said: str = "") -> None:
    # A log from before waits had a cap may hold a longer one.
    if (until := min(wait.until, tx.now + LONGEST_WAIT_S)) != wait.until:
        tx.follow(AgentLimited(SLOTS, wait.agent, until))
    detail = (
        f"{f'agent {wait.agent!r}' if wait.agent else 'its agent'} is at its usage limit, and is tried again at"
        f" {datetime.fromtimestamp(until, UTC):%Y-%m-%d %H:%M} UTC if a runner is alive. Run `worksworn retry"
        f" {task.id}` to try it now, or `worksworn edit {task.id} --agent NAME` to move the task to another agent."
    )
    block_task(tx, task, "usage_limit", f"{detail} It said: {said}" if said else detail)


def await_agent(tx: Transaction, command: AwaitAgent) -> str:
    task_id = due_work.task_of(tx, command.work)
    if task_id and not (task := tx.task(task_id)).block:
        block_if_long(tx, task)
    if not (task_id and tx.facts):
        raise Refused("not_due", f"{command.work.key} has no long wait that its task does not show")
    return task_id


def end_waits(tx: Transaction, task: Task) -> None:
    """Let the agents that the task waits for be tried at once, for every task."""
    for wait in waits_of(tx, tx.policy, task, tx.now):
        tx.follow(AgentLimited(SLOTS, wait.agent, 0.0))


def moves_off_its_agent(tx: Transaction, task: Task, command: UpdateContract) -> bool:
    """Whether this changes only the agent or the model of a running task, whose agent waits or cannot work."""
    if task.status != "in-progress" or evolve(command, agent=None, model=None) != UpdateContract(task.id):
        return False
    stuck = any(subtask.block and subtask.block.code == "start_failed" for subtask in tx.subtasks(task))
    return stuck or longest_wait(tx, task) is not None
