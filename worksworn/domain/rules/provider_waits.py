"""The rules for waiting after a provider's usage limit or outage, and for ending the wait (SL3 to SL6)."""

from datetime import UTC, datetime

from attrs import evolve

from worksworn.domain import due_work
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.session_slots import SLOTS, AgentLimited
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import describe_work
from worksworn.domain.commands import UpdateContract
from worksworn.domain.due_work import Wait, waits_of
from worksworn.domain.errors import Refused
from worksworn.domain.rules.retries import block_task
from worksworn.domain.transaction import Transaction
from worksworn.domain.work_reports import AwaitAgent, EndWork

LONG_WAIT_S = 6 * 3600
"""A wait of up to this long does not block the task. This covers the five-hour usage windows of subscriptions."""
LONGEST_WAIT_S = 24 * 3600
"""A provider's reset time can be wrong or in the wrong unit, so the agent is retried at least this often."""


def longest_wait(tx: Transaction, task: Task) -> Wait | None:
    return next(iter(waits_of(tx, tx.policy, task, tx.now)), None)


def pause_agent(tx: Transaction, session: Session, report: EndWork, backoff: float) -> None:
    """Pause this agent's sessions until the reset time that its provider gave, or else until ``backoff``."""
    agent = session.spec.agent
    reset_at = report.resume_at if report.resume_at and report.resume_at > tx.now else None
    # A session that ends later may not know the reset time, so it never shortens the wait.
    until = max(reset_at or backoff, tx.slots().limited_until(agent))
    tx.follow(AgentLimited(SLOTS, agent, min(until, tx.now + LONGEST_WAIT_S)))


def block_if_long(tx: Transaction, task: Task, provider_message: str = "") -> None:
    """Block the task, which puts it in the inbox, if a session that it needs cannot start for hours."""
    if (wait := longest_wait(tx, task)) and wait.until - tx.now > LONG_WAIT_S:
        block_for_wait(tx, task, wait, provider_message)


def block_for_wait(tx: Transaction, task: Task, wait: Wait, provider_message: str = "") -> None:
    # An older log may contain a wait that is longer than the maximum.
    if (until := min(wait.until, tx.now + LONGEST_WAIT_S)) != wait.until:
        tx.follow(AgentLimited(SLOTS, wait.agent, until))
    agent = f"Agent {wait.agent!r}" if wait.agent else "The task's agent"
    detail = (
        f"{agent} is at its usage limit, and will be tried again at"
        f" {datetime.fromtimestamp(until, UTC):%Y-%m-%d %H:%M} UTC if a runner is running. Run `worksworn retry"
        f" {task.id}` to try it now, or `worksworn edit {task.id} --agent NAME` to use another agent."
    )
    block_task(
        tx, task, "usage_limit", f"{detail} The provider's message: {provider_message}" if provider_message else detail
    )


def await_agent(tx: Transaction, command: AwaitAgent) -> str:
    task_id = due_work.task_of(tx, command.work)
    if task_id and not (task := tx.task(task_id)).block:
        block_if_long(tx, task)
    if not (task_id and tx.facts):
        raise Refused(
            "not_due",
            f"Cannot block the task for {describe_work(command.work)}: it has no long wait, or is already blocked."
            " Continue with other work.",
        )
    return task_id


def end_waits(tx: Transaction, task: Task) -> None:
    """End the waits of the agents that this task needs. Other tasks that use those agents can then continue too."""
    for wait in waits_of(tx, tx.policy, task, tx.now):
        tx.follow(AgentLimited(SLOTS, wait.agent, 0.0))


def replaces_unavailable_agent(tx: Transaction, task: Task, command: UpdateContract) -> bool:
    """Return whether the command changes only the agent or model of a running task whose agent is unavailable."""
    if task.status != "in-progress" or evolve(command, agent=None, model=None, seen=None) != UpdateContract(task.id):
        return False
    stuck = any(subtask.block and subtask.block.code == "start_failed" for subtask in tx.subtasks(task))
    return stuck or longest_wait(tx, task) is not None
