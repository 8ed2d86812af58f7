"""A fingerprint is a short digest of what a decision is about. A decision that names an outdated one is refused (G7).

Each digest lists plain values, not whole objects, so that a field added in a later release does not change it.
"""

from hashlib import sha256

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.subtask import Assignment, Subtask
from worksworn.domain.aggregates.task import Task
from worksworn.domain.commands import Command, JobCommand, RetryBlocked, SubtaskDecision, TaskDecision
from worksworn.domain.errors import Refused
from worksworn.domain.world import World


def task_fingerprint(world: World, task: Task) -> str:
    """It leaves out the status, so that the fingerprint with which a task was approved can also land it."""
    contract, pins, sessions = task.contract, task.contract.pins, map(world.session, task.sessions)
    return _digest(
        # Each review and each block raises ``waits``. That covers a recheck of the same commit, and a task without git.
        (task.id, task.round, task.waits, task.final.commit, task.repository_changes),
        (task.title, task.description, contract.objective, [item.text for item in contract.acceptance]),
        (pins.workspace, pins.permission, pins.approval_policy, pins.agent, pins.model, task.base.folder),
        [(check.name, check.run) for check in task.options.checks],
        # A subtask can ask a question while its task is already blocked, and a retry of the task would answer it.
        [(subtask.id, subtask.blocks, _assigned(subtask.assignment)) for subtask in world.subtasks(task)],
        # The review begins before its last session ends, and these endings add a flag.
        [session.id for session in sessions if session.strays or session.ending == "refusal"],
    )


def subtask_fingerprint(subtask: Subtask) -> str:
    progress = subtask.round, subtask.attempt, subtask.blocks, subtask.commit, subtask.delivery
    return _digest(subtask.id, progress, _assigned(subtask.assignment))


def job_fingerprint(job: MergeJob) -> str:
    checked = [(result.name, result.outcome, result.commit) for result in job.results]
    return _digest(job.id, job.status, job.retries, job.repairs, job.resolving, job.error and job.error.code, checked)


def require_unchanged(world: World, command: Command) -> None:
    """Refuse with ``stale_decision`` if the command names a fingerprint that its subject no longer has."""
    match command:
        case (
            RetryBlocked(seen=str(seen), subtask_ids=(subtask_id,))
            | SubtaskDecision(seen=str(seen), subtask_id=subtask_id)
        ):
            subtask = world.subtask(subtask_id)
            name, now = f"subtask {subtask_id}", subtask_fingerprint(subtask)
        case TaskDecision(seen=str(seen)):
            task = world.task(command.task_id)
            name, now = f"task {task.id}", task_fingerprint(world, task)
        case JobCommand(seen=str(seen)):
            name, now = f"merge job {command.job_id}", job_fingerprint(world.job(command.job_id))
        case _:
            return
    if seen != now:
        raise Refused(
            "stale_decision", f"Nothing was done, because {name} has changed since you read it. Read it again first."
        )


def _assigned(assignment: Assignment) -> object:
    return assignment.title, assignment.detail, [item.text for item in assignment.acceptance], assignment.deps


def _digest(*values: object) -> str:
    return sha256(ascii(values).encode()).hexdigest()[:16]
