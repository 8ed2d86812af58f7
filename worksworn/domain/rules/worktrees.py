"""Worktrees made by hand, and the removal of any worktree."""

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import IN_LANE, MergeOrder
from worksworn.domain.aggregates.repository import NameFreed, NameTaken
from worksworn.domain.aggregates.work_claim import Work
from worksworn.domain.aggregates.worktree import (
    Worktree,
    WorktreeMarked,
    WorktreeOrdered,
    WorktreeRemoved,
    WorktreeRetired,
    WorktreeSpec,
)
from worksworn.domain.commands import MarkVanished, OrderWorktree, QueueWorktree, RetireWorktree
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.merge_commands import checked_override, require_target
from worksworn.domain.rules.merge_lanes import enqueue
from worksworn.domain.rules.work_fencing import finish_chore
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.ids import WorktreeId, branch_name, derive_id
from worksworn.domain.work_reports import RecordRemoval


def order_worktree(tx: Transaction, command: OrderWorktree) -> str:
    problems = [*limits.text_problems("its name", command.name, limits.TITLE)]
    for name in "note", "origin", "correlation_id":
        problems += limits.text_problems(f"its {name}", getattr(command, name) or "", limits.NOTE, required=False)
    refuse_all("invalid_task_slug", "the worktree cannot be created", problems)
    require_target(tx, command.integration_branch)
    named = dict(tx.repository(command.repo.id).named)
    if command.name in named:
        raise Refused("branch_exists", f"worktree {named[command.name]} is named {command.name!r}; pick another name")
    if len(named) >= tx.policy.max_worktrees:
        raise Refused("max_worktrees_reached", f"this repository has {len(named)} worktrees; clean one up first")
    worktree = WorktreeId(derive_id("w", tx.fresh_id()))
    spec = WorktreeSpec(
        command.repo,
        command.name,
        branch_name(command.name, worktree),
        command.integration_branch,
        command.base,
        note=command.note,
        origin=command.origin,
        correlation_id=command.correlation_id,
    )
    tx.emit(WorktreeOrdered(worktree, spec, tx.now))
    tx.follow(NameTaken(command.repo.id, command.name, worktree))
    return worktree


def queue_worktree(tx: Transaction, command: QueueWorktree) -> str:
    worktree = tx.worktree(command.worktree_id)
    spec = worktree.spec
    require_mergeable(worktree)
    branch = command.into or spec.integration_branch
    require_target(tx, branch)
    _require_reach(tx, worktree)
    last = tx.job(worktree.job) if worktree.job else None
    if last and last.status in IN_LANE:
        if (last.order.source, last.order.branch) == (command.commit, branch):
            return last.id
        raise Refused(
            "active_job_exists",
            f"job {last.id} of this worktree is {last.status}, for an earlier commit; let it end, or end it",
        )
    message = command.message or f"Merge {spec.name}"
    refuse_all("invalid_comment", "the merge", limits.text_problems("its message", message, limits.COMMENT))
    order = MergeOrder(
        spec.repo,
        branch,
        command.commit,
        message,
        worktree=worktree.id,
        override_checks=checked_override(tx, command.override_checks),
        origin=spec.origin,
        correlation_id=spec.correlation_id,
    )
    return enqueue(tx, order)


def require_mergeable(worktree: Worktree) -> None:
    if not worktree.spec.by_hand:
        raise Refused("invalid_worktree_state", f"worktree {worktree.id} is the engine's, which merges it itself")
    if not worktree.usable or worktree.status == "vanished":
        raise Refused("invalid_worktree_state", f"worktree {worktree.id} is gone; create another")


def _require_reach(tx: Transaction, worktree: Worktree) -> None:
    """LN6."""
    target = worktree.spec.integration_branch
    if tx.actor.kind == "agent" and (worktree.task or not tx.policy.is_for_agents(target)):
        whose = f"task {worktree.task}" if worktree.task else target
        raise Refused("forbidden", f"worktree {worktree.id} has work for {whose}, so only a person may touch it")


def retire_worktree(tx: Transaction, command: RetireWorktree) -> str:
    worktree = tx.worktree(command.worktree_id)
    _require_reach(tx, worktree)
    if not worktree.usable:
        return worktree.id
    if user := _user(tx, worktree):
        raise Refused("cleanup_protected", f"worktree {worktree.id} is in use by {user}")
    if command.unmerged and not (command.force and command.acknowledge):
        raise Refused(
            "cleanup_protected",
            f"worktree {worktree.id} has work that {worktree.spec.integration_branch} lacks: {command.unmerged}."
            " Merge it, or give both force and acknowledge to save it under a rescue ref",
        )
    tx.emit(WorktreeRetired(worktree.id, command.keep_branch))
    return worktree.id


def _user(tx: Transaction, worktree: Worktree) -> str | None:
    job = tx.job(worktree.job) if worktree.job else None
    if job and job.status in IN_LANE and worktree.id in (job.order.worktree, job.conflict and job.conflict.scene):
        return f"job {job.id}, which is {job.status}; let it end, or end it"
    subtask = tx.subtask(worktree.spec.subtask) if worktree.spec.subtask else None
    if subtask and subtask.worktree == worktree.id and subtask.delivery is None and subtask.status != "cancelled":
        return f"subtask {subtask.id}; waive it or cancel its task"
    return None


def record_removal(tx: Transaction, report: RecordRemoval) -> str:
    worktree = tx.worktree(finish_chore(tx, report.ticket, "cleanup"))
    tx.emit(WorktreeRemoved(worktree.id, report.rescue_ref))
    _free_name(tx, worktree)
    return worktree.id


def mark_vanished(tx: Transaction, command: MarkVanished) -> str:
    worktree = tx.worktree(command.worktree_id)
    # A worker's worktree is recorded before it is made, and a missing one fails its attempt anyway.
    in_use = worktree.spec.subtask and tx.claim(Work("worker", worktree.spec.subtask)).owner
    if worktree.usable and worktree.status != "vanished" and not in_use:
        tx.emit(WorktreeMarked(worktree.id, "vanished"))
        _free_name(tx, worktree)
    return worktree.id


def _free_name(tx: Transaction, worktree: Worktree) -> None:
    if (worktree.spec.name, worktree.id) in tx.repository(worktree.spec.repo.id).named:
        tx.follow(NameFreed(worktree.spec.repo.id, worktree.id))
