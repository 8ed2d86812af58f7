"""Derives from the current state which work items are due, and which are waiting for an agent's provider.

Runners list the due work, and a claim for any other work is refused.
"""

from collections.abc import Iterator

from attrs import frozen

from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.settings import SETTINGS, StoredSettings, effective_policy
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import ROLES, Work
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.config import Policy
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.domain.value_objects.ids import SubtaskId, TaskId
from worksworn.domain.world import World

FINAL_CHECK_SESSIONS = 2
"""After this many final-check sessions end without evidence, the task goes to review without it."""


def task_work(world: World, task: Task) -> Iterator[Work]:
    """Yield the task's due work items, including those that are already claimed."""
    subtasks = world.subtasks(task)
    if task.status == "archived" and task.source and world.claim(Work("tidy", task.id)).ending not in _FINAL_ENDINGS:
        yield Work("tidy", task.id)
    # While a task is blocked, finished work is still collected. Only new work waits.
    yield from (Work("collect", subtask.id) for subtask in subtasks if _awaits_collection(task, subtask))
    if task.block and task.awaits_agent:
        yield from (work for work in _new_work(world, task, task.block.resume, subtasks) if work.is_session)
    else:
        yield from _new_work(world, task, task.status, subtasks)


def unclaimed_sessions(world: World, task: Task) -> list[Work]:
    return [work for work in task_work(world, task) if work.is_session and world.claim(work).owner is None]


_FINAL_ENDINGS = ("finished", "failed")


def _awaits_collection(task: Task, subtask: Subtask) -> bool:
    handed_in = subtask.status == "review" and subtask.delivery is None and subtask.job is None
    return handed_in and subtask.sessions[-1] not in task.live


def _new_work(world: World, task: Task, status: TaskStatus, subtasks: list[Subtask]) -> Iterator[Work]:
    unchecked = bool(task.checks) and not task.base_checked
    if unchecked and not task.unconfirmed and status in ("decomposing", "in-progress"):
        yield Work("check-base", task.id)
    if status == "decomposing":
        yield Work("planner", task.id)
    elif status == "in-progress" and not (unchecked or task.unconfirmed):
        yield from _implementation(world, task, subtasks)


def _implementation(world: World, task: Task, subtasks: list[Subtask]) -> Iterator[Work]:
    if task.triage:
        yield Work("triage", task.id)
    elif not is_delivered(world, task):
        for subtask in subtasks:
            if subtask.status == "pending" and not undelivered_deps(world, subtask):
                yield Work("worker", subtask.id)
            elif subtask.status == "review" and subtask.job and world.job(subtask.job).status == "conflicted":
                yield Work("repair", subtask.job)
    elif not _tip_is_checked(task):
        yield Work("check-tip", task.id)
    elif not _final_check_is_over(task):
        yield Work("final-check", task.id)


def committed(world: World, task: Task, now: float) -> Usage:
    """Return the task's total usage, including what its live sessions have used so far."""
    live = map(world.session, task.live)
    return sum((Usage(1, session.elapsed_s(now)) + session.usage for session in live), task.spent)


def undelivered_deps(world: World, subtask: Subtask) -> list[SubtaskId]:
    return [dep for dep in subtask.assignment.deps if world.subtask(dep).delivery is None]


def is_delivered(world: World, task: Task) -> bool:
    """Return whether the plan is closed, every subtask is delivered, and no merge job of the task is in its lane."""
    if task.plan_open or any(subtask.delivery is None for subtask in world.subtasks(task)):
        return False
    # A superseded job that was already prepared can still move the integration branch.
    return all(job.task != task.id for job in world.jobs(world.lane_of(task)))


def is_blocked_in_update(world: World, task: Task) -> bool:
    """Return whether the task is blocked with its own work finished, and an update since its last review."""
    is_finished = task.triage is None and all(world.subtask(id).delivery for id in task.planned)
    return bool(task.block and task.update and is_finished)


def is_reviewable(world: World, task: Task) -> bool:
    """Return whether the task can go to review (T5)."""
    return task.triage is None and _tip_is_checked(task) and _final_check_is_over(task) and is_delivered(world, task)


def _tip_is_checked(task: Task) -> bool:
    return task.final.checked or not (task.source or task.checks)


def _final_check_is_over(task: Task) -> bool:
    final = task.final
    return not task.options.final_check or final.evidence is not None or final.misses >= FINAL_CHECK_SESSIONS


def lane_work(world: World, lane: Lane) -> Iterator[Work]:
    # A conflicted job keeps the lane, or later merges would move the base under its repair.
    if lane.jobs and world.job(lane.jobs[0]).status != "conflicted":
        yield Work("merge", lane.id)


def worktree_work(worktree: Worktree) -> Iterator[Work]:
    if worktree.retired:
        yield Work("cleanup", worktree.id)


def task_of(world: World, work: Work) -> TaskId | None:
    """Return the id of the task that a work item belongs to, if any. For a merge, it is that of the first job."""
    match work.kind:
        case "worker" | "collect":
            return world.subtask(work.subject).task
        case "repair":
            return world.job(work.subject).task
        case "cleanup":
            return world.worktree(work.subject).task
        case "merge":
            waiting = world.get(Lane, work.subject).jobs
            return world.job(waiting[0]).task if waiting else None
    return TaskId(work.subject)


def is_due(world: World, work: Work) -> bool:
    """Return whether a work item is due."""
    if work.kind == "merge":
        return work in lane_work(world, world.get(Lane, work.subject))
    if work.kind == "cleanup":
        return work in worktree_work(world.worktree(work.subject))
    task = task_of(world, work)
    return task is not None and work in task_work(world, world.task(task))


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
    policy = effective_policy(policy, world.find(StoredSettings, SETTINGS))
    return policy.agent_for(work.kind, task.contract.pins, delegation.kind if delegation else None)[0]


def waits_of(world: World, policy: Policy, task: Task, now: float) -> list[Wait]:
    """Return the waits that prevent a session of this task from starting, longest first."""
    limits = [Wait(agent, until) for agent, until in world.slots().limited if until > now]
    if not limits:
        return []
    agents = {_agent_for(world, policy, task, work) for work in unclaimed_sessions(world, task)}
    if None in agents:
        # This process has no default agent, but the runner's process may have one.
        agents |= {world.session(session).spec.agent for session in task.sessions[-1:]}
        agents |= {wait.agent for wait in limits if task.awaits_agent}
    return sorted((wait for wait in limits if wait.agent in agents), key=lambda wait: -wait.until)
