"""Works out which commands fit a task, its parts, a merge job or a worktree. The rows are grouped by repository."""

from collections.abc import Callable, Iterator

from attrs import asdict, evolve

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import IN_LANE, MergeJob
from worksworn.domain.aggregates.permission_request import Approval
from worksworn.domain.aggregates.subtask import REDOABLE
from worksworn.domain.aggregates.task import UNFINISHED, Task
from worksworn.domain.aggregates.task_events import (
    EditsAdopted,
    RecheckStarted,
    TaskApproved,
    TaskArchived,
    TaskCancelled,
    TaskRejected,
    TaskResumed,
)
from worksworn.domain.aggregates.task_transitions import TRANSITIONS
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.confirmation import repository_id
from worksworn.domain.errors import Refused
from worksworn.domain.events import Event
from worksworn.domain.rules.pull_requests import followed, require_addressable
from worksworn.domain.rules.task_update import require_updatable
from worksworn.domain.rules.user_messages import recipients
from worksworn.domain.world import World
from worksworn.projections.candidate import Candidate
from worksworn.projections.rows import Row


def candidate_rows(world: World, task: Task) -> Iterator[Row]:
    for found in _candidates(world, task) if task.status != "archived" else ():
        yield _row(found, repository_id(task), task.created_at)


def job_candidate_rows(job: MergeJob) -> Iterator[Row]:
    can = {
        "queue cancel": job.status == "queued",
        "queue resolve": job.status == "conflicted",
        "queue abandon": job.status == "conflicted",
        "queue retry": job.status == "conflicted",
    }
    if fits := _first_tier(can):
        yield _job_row(job, fits)


def _job_row(job: MergeJob, fits: dict[str, int]) -> Row:
    subject = job.order.message.partition("\n")[0]
    title = f"into {job.order.branch}: {subject}"
    return _row(Candidate(job.id, "job", job.task, title, job.status, fits), job.order.repo.id, job.queued_at)


def worktree_candidate_rows(world: World, worktree: Worktree) -> Iterator[Row]:
    # A task answers its own failed jobs. Another one can be retried only while it is its worktree's latest (LN9).
    if worktree.spec.by_hand and worktree.job and (job := world.job(worktree.job)).status == "failed":
        yield evolve(_job_row(job, {"queue retry": 0}), key=f"{job.id} failed")
    if not worktree.removed:
        fits = {"worktree ID": 0 if worktree.spec.by_hand else 1}
        found = Candidate(worktree.id, "worktree", worktree.task, worktree.spec.name, "kept", fits)
        yield _row(found, worktree.spec.repo.id, worktree.created_at)


def _row(found: Candidate, repository: str, since: float) -> Row:
    return Row("candidate", found.id, asdict(found), repository, since, " ".join(found.fits))


def _first_tier(can: dict[str, bool]) -> dict[str, int]:
    return {command: 0 for command in can if can[command]}


def _candidates(world: World, task: Task) -> Iterator[Candidate]:
    yield Candidate(task.id, "task", task.id, task.title, task.status, _fits(world, task))
    if task.status not in UNFINISHED:
        return
    for subtask in world.subtasks(task):
        can = {
            "waive": subtask.status == "blocked",
            "retry --subtask": subtask.status == "blocked",
            "approve --subtask": subtask.status == "review" and subtask.delivery is not None,
            "reject --subtask": subtask.status in REDOABLE,
            "edit --subtask": task.status == "ready",
            "tell": subtask.needs_worker,
            "transcript": bool(subtask.sessions),
            "diff": subtask.delivery is None and bool(subtask.sessions),
            "log": True,
        }
        yield Candidate(subtask.id, "subtask", task.id, subtask.assignment.title, subtask.status, _first_tier(can))
    for asked in (asked for session in task.live for asked in world.session(session).asking):
        request = world.get(Approval, asked).request
        title = limits.excerpt(request.command or request.title, limits.NOTE)
        yield Candidate(asked, "approval", task.id, title, "pending", {"allow": 0, "deny": 0})


def _fits(world: World, task: Task) -> dict[str, int]:
    subtasks = world.subtasks(task)
    is_unfinished = task.status in UNFINISHED
    is_running = task.status in ("decomposing", "in-progress") or bool(task.live)
    is_landing = task.landing is not None and world.job(task.landing).status in IN_LANE
    is_open = (known := followed(task)) is not None and known.status == "open"
    changes = {
        "approve": _allows(TaskApproved, task) or task.held is not None,
        "reject": _allows(TaskRejected, task),
        "recheck": _allows(RecheckStarted, task),
        "cancel": _allows(TaskCancelled, task),
        "archive": _allows(TaskArchived, task) and not is_landing,
        "retry": _allows(TaskResumed, task) or (is_unfinished and any(subtask.block for subtask in subtasks)),
        "land": task.status == "done" and task.unlanded,
        # The command also continues an update that was interrupted.
        "update": _passes(require_updatable, world, task) or (task.status == "in-progress" and task.update is not None),
        "start": task.status in ("draft", "ready") or (is_unfinished and task.unconfirmed),
        "edit": task.editable or (is_unfinished and task.plan_open),
        "work": is_unfinished or is_landing,
        "tell": _passes(recipients, world, task),
        "adopt": _allows(EditsAdopted, task) and task.source is not None and not task.landed,
        "pr open": task.status == "done" and task.unlanded and not (is_open and known and known.is_current),
        "pr sync": known is not None,
        # The command also continues a round that was interrupted.
        "pr address": _passes(require_addressable, world, task) or (is_open and task.status == "in-progress"),
    }
    # Finished tasks pile up on the board. They must not hide the one that is still open from a command that only reads.
    tier = 1 if is_unfinished or task.unlanded else 2
    has_work = task.source is not None and task.status not in ("draft", "decomposing", "ready")
    reads = {"show": True, "log": True, "diff": has_work, "try": has_work, "transcript": bool(task.sessions)}
    return {
        **_first_tier(changes),
        **{command: tier for command in reads if reads[command]},
        "watch": 0 if is_running else tier,
    }


def _allows(event: type[Event], task: Task) -> bool:
    return any(row.event is event and task.status in row.sources for row in TRANSITIONS.transitions)


def _passes(rule: Callable[[World, Task], object], world: World, task: Task) -> bool:
    try:
        rule(world, task)
    except Refused:
        return False
    return True
