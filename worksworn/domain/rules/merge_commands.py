"""The rules for cancelling, retrying, resolving and abandoning a merge job."""

import re

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import (
    MergeAbandoned,
    MergeCancelled,
    MergeJob,
    MergeRetried,
    ResolutionOffered,
)
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.commands import AbandonJob, CancelJob, JobCommand, ResolveJob, RetryJob
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.merge_lanes import join, leave, replacement
from worksworn.domain.rules.retries import block_subtask, waiting_subtask
from worksworn.domain.rules.work_fencing import revoke
from worksworn.domain.transaction import Transaction
from worksworn.domain.transitions import HUMAN, wrong_actor


def cancel_job(tx: Transaction, command: CancelJob) -> str:
    job = _job(tx, command)
    if job.status != "cancelled":
        tx.emit(MergeCancelled(job.id))
        _drop(tx, job, "cancelled")
    return job.id


def abandon_job(tx: Transaction, command: AbandonJob) -> str:
    job = _job(tx, command)
    if job.status != "abandoned":
        tx.emit(MergeAbandoned(job.id))
        _drop(tx, job, "abandoned")
    return job.id


def _drop(tx: Transaction, job: MergeJob, how: str) -> None:
    leave(tx, job)
    if subtask := waiting_subtask(tx, job):
        block_subtask(tx, subtask, "job_ended", f"Its merge job {job.id} was {how}.")


def retry_job(tx: Transaction, command: RetryJob) -> str:
    job = _job(tx, command)
    if job.retries and job.status in ("queued", "applying", "succeeded") and not job.resolving:
        return job.id
    tx.emit(MergeRetried(job.id, checked_override(tx, command.override_checks)))
    if _is_superseded(tx, job):
        raise Refused(
            "invalid_job_state",
            f"Cannot retry job {job.id}: task {job.task} no longer waits for it. Run `worksworn show {job.task}` to"
            " see what to do next.",
        )
    if newer := replacement(tx, job):
        raise Refused(
            "invalid_job_state",
            f"Cannot retry job {job.id}: job {newer} has a later state of the same worktree, and this one could bring"
            f" back what was removed since. Run `worksworn worktree merge {job.order.worktree}` to merge it as it is"
            " now.",
        )
    if job.status == "conflicted":
        leave(tx, job)
    join(tx, job)
    return job.id


def _is_superseded(tx: Transaction, job: MergeJob) -> bool:
    if job.order.subtask:
        return waiting_subtask(tx, job) is None
    if job.task:
        task = tx.task(job.task)
        return task.landing != job.id or task.status != "done"
    return False


def resolve_job(tx: Transaction, command: ResolveJob) -> str:
    job = _job(tx, command)
    if not (job.resolving and job.status in ("applying", "resolved")):
        tx.emit(ResolutionOffered(job.id, checked_override(tx, command.override_checks)))
        revoke(tx, job.id, "repair")
    return job.id


def _job(tx: Transaction, command: JobCommand) -> MergeJob:
    job = tx.job(command.job_id)
    if job.task and tx.actor.kind != "human":
        raise Refused(
            "forbidden",
            f"Cannot change job {job.id}: it belongs to a task, so only the user can do that. Ask the user to do it.",
        )
    require_target(tx, job.order.branch)
    return job


def require_target(tx: Transaction, branch: str) -> None:
    """Refuse with ``forbidden`` if an agent names a branch that it may not merge into (LN6).

    A merge from outside into a task's branch would bypass that task's checks, and could hold its lane.
    """
    tx.policy.require_target(tx.actor, branch)
    # Some file systems ignore case, and a branch named "a/b/c" would prevent git from creating "a/b".
    name = "/".join(branch.lower().split("/")[:2])
    if tx.actor.kind == "agent" and re.fullmatch("[tw][a-z2-7]{11}", owner := name[-12:]):
        task, worktree = tx.find(Task, owner), tx.find(Worktree, owner)
        if worktree and worktree.task and worktree.spec.branch == name:
            raise Refused(
                "forbidden",
                f"Cannot merge into {name}: it belongs to a worker of task {worktree.task}. Choose another branch.",
            )
        if task and task.integration_branch == name:
            raise Refused(
                "forbidden",
                f"Cannot merge into {name}: it is reserved for the subtasks of task {task.id}. Choose another branch.",
            )


def checked_override(tx: Transaction, reason: str | None) -> str | None:
    """Validate and return the reason for merging despite failing checks, which only the user may give (CH5)."""
    if reason is not None:
        if tx.actor.kind != "human":
            raise wrong_actor("override failing checks", tx.actor, HUMAN)
        problems = limits.text_problems("The reason", reason, limits.COMMENT)
        refuse_all("invalid_comment", "Cannot override the checks", problems)
    return reason
