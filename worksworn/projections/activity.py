"""What a task is doing now: the state of each subtask, and the sessions and chores that are running for it."""

from collections.abc import Iterator
from typing import get_args

from attrs import evolve, frozen

from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.subtask import Delivery, Subtask
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import Claim, Work, WorkKind
from worksworn.domain.config import Policy
from worksworn.domain.due_work import committed
from worksworn.domain.review_limit import awaits_first_session
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.domain.world import World
from worksworn.projections.tasks import readable_wait, waiting_for

DOING: dict[WorkKind, str] = {
    "planner": "planning",
    "worker": "working",
    "repair": "repairing a conflict",
    "final-check": "final check",
    "triage": "choosing what to redo",
    "check-base": "checking the base commit",
    "collect": "committing",
    "merge": "merging and checking",
    "check-tip": "checking the combined work, and measuring its proof",
}
ENDED = (*get_args(Delivery), "cancelled", "blocked")
"""The states of a subtask in which nothing more happens to it unless the user acts."""


@frozen
class RunningWork:
    """An agent session or a chore that has started and not ended."""

    kind: WorkKind
    doing: str
    """The kind in words, such as "checking the base commit"."""
    subtask_id: str | None
    started_at: float
    elapsed_s: float
    session_id: str | None = None
    """None for a chore, which has none of the fields below."""
    agent: str | None = None
    folder: str | None = None
    """The folder that the agent works in. It is None until that exists, and if it is on another machine."""
    progress: str | None = None
    """The agent's latest progress note."""
    latest: str | None = None
    """One line for the latest thing that the agent did, from the end of its transcript. It is the agent's own text."""
    asking: bool = False
    """True while the agent waits for the answer to a permission request."""
    usage: Usage = Usage()
    """What the session has reported so far."""
    resumed: str | None = None
    """The earlier session whose conversation it continues."""


@frozen
class SubtaskActivity:
    """What is happening to one subtask."""

    id: str
    title: str
    state: str
    """One word for display: waiting, working, asking, committing, queued, merging, repairing, conflicted, blocked,
    cancelled, or how the subtask was delivered."""
    reason: str | None
    """What it waits for, as in "waiting for a slot", or why it is blocked."""
    round: int
    attempt: int
    running: RunningWork | None
    session_id: str | None
    """Its running session, or else its latest."""
    folder: str | None
    """The folder that has its undelivered work, if that is on this machine."""
    spent: Usage
    """The total of its sessions, including the running one."""


@frozen
class Activity:
    """What a task is doing now. ``Engine.inbox`` has what it needs from the user."""

    task_id: str
    title: str
    status: TaskStatus
    hold_reason: str | None
    """Why the task does not start yet, if ``max_waiting_reviews`` holds it back."""
    running: tuple[RunningWork, ...]
    """Everything that runs for the task. Without a ``subtask_id`` it is the planner, a check, a landing or the like."""
    subtasks: tuple[SubtaskActivity, ...]
    spent: Usage
    """The total of its sessions, including the running ones. Tokens or a cost of 0 mean that none were reported."""


def activity_of(world: World, task: Task, now: float, policy: Policy, hold_reason: str | None) -> Activity:
    """Return the part of the activity that the log has, which is all but the folders and the transcripts."""
    held = hold_reason if hold_reason and awaits_first_session(world, task) else None
    sessions = [world.session(id) for id in task.sessions]
    running = (
        *(_running_session(session, now) for session in sessions if session.id in task.live),
        *(_running_chore(claim, subtask_id, now, policy) for claim, subtask_id in _chores(world, task) if claim.owner),
    )
    subtasks = tuple(
        _subtask(world, each, running, [s for s in sessions if s.spec.subtask == each.id], now, bool(held))
        for each in world.subtasks(task)
    )
    return Activity(task.id, task.title, task.status, held, running, subtasks, committed(world, task, now))


def _running_session(session: Session, now: float) -> RunningWork:
    spec = session.spec
    return RunningWork(
        spec.role,
        DOING[spec.role],
        spec.subtask,
        session.started_at,
        session.elapsed_s(now),
        session.id,
        spec.agent,
        progress=session.progress,
        asking=bool(session.asking),
        usage=_used(session, now),
        resumed=session.resumed,
    )


def _chores(world: World, task: Task) -> Iterator[tuple[Claim, str | None]]:
    """Yield the claim of each chore that could be running for the task, with the subtask that it is for."""
    yield from ((world.claim(Work(kind, task.id)), None) for kind in ("check-base", "check-tip"))
    subtasks = world.subtasks(task)
    yield from ((world.claim(Work("collect", each.id)), each.id) for each in subtasks if each.status == "review")
    for job in map(world.job, filter(None, (*(each.job for each in subtasks), task.landing))):
        if job.status == "applying":
            yield world.claim(Work("merge", job.lane)), job.order.subtask


def _running_chore(claim: Claim, subtask_id: str | None, now: float, policy: Policy) -> RunningWork:
    # The log has only a claim's first lease, since heartbeats are stored apart.
    started_at, kind = claim.lease_until - policy.lease_s, claim.work.kind
    doing = "landing" if kind == "merge" and subtask_id is None else DOING[kind]
    return RunningWork(kind, doing, subtask_id, started_at, max(now - started_at, 0.0))


def _subtask(
    world: World, subtask: Subtask, running: tuple[RunningWork, ...], sessions: list[Session], now: float, is_held: bool
) -> SubtaskActivity:
    work = next((each for each in running if each.subtask_id == subtask.id), None)
    reason = subtask.block.detail if subtask.block else None
    if subtask.status == "pending":
        reason = f"waiting for {readable_wait(waiting_for(world, subtask, now, is_held=is_held))}"
    return SubtaskActivity(
        subtask.id,
        subtask.assignment.title,
        _state(world, subtask, work),
        reason,
        subtask.round,
        subtask.attempt,
        work,
        sessions[-1].id if sessions else None,
        None,
        sum((_used(session, now) for session in sessions), Usage()),
    )


def _state(world: World, subtask: Subtask, work: RunningWork | None) -> str:
    if subtask.delivery or subtask.status in ("blocked", "cancelled"):
        return subtask.delivery or subtask.status
    if subtask.status == "pending":
        return "waiting"
    if work and work.session_id:
        return "asking" if work.asking else "repairing" if work.kind == "repair" else "working"
    if subtask.job is None:
        return "committing" if subtask.status == "review" else "working"
    status = world.job(subtask.job).status
    return status if status in ("queued", "conflicted") else "merging"


def _used(session: Session, now: float) -> Usage:
    return session.usage if session.ending else evolve(session.usage, sessions=1, agent_time_s=session.elapsed_s(now))
