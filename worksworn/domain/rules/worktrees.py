"""The rules for manual worktrees, and for removing any worktree."""

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import IN_LANE, MergeJob, MergeOrder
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
from worksworn.domain.commit_message import merge_subject
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.left_out import record_left_out
from worksworn.domain.rules.merge_commands import checked_override, require_target
from worksworn.domain.rules.merge_lanes import enqueue
from worksworn.domain.rules.work_fencing import finish_chore
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.ids import WorktreeId, branch_name, derive_id
from worksworn.domain.value_objects.left_out import shortened
from worksworn.domain.work_reports import RecordRemoval


def order_worktree(tx: Transaction, command: OrderWorktree) -> str:
    problems = [*limits.text_problems("The name", command.name, limits.TITLE)]
    for name in "note", "origin", "correlation_id":
        label = f"The {name.replace('_', ' ')}"
        problems += limits.text_problems(label, getattr(command, name) or "", limits.NOTE, required=False)
    refuse_all("invalid_task_slug", "Cannot create the worktree", problems)
    require_target(tx, command.integration_branch)
    named = dict(tx.repository(command.repo.id).named)
    if command.name in named:
        raise Refused(
            "branch_exists",
            f"Cannot create a worktree named {command.name!r}: worktree {named[command.name]} already has that name."
            " Choose another name.",
        )
    if len(named) >= tx.policy.max_worktrees:
        raise Refused(
            "max_worktrees_reached",
            f"Cannot create another worktree: this repository already has {len(named)}, and the limit is"
            f" {tx.policy.max_worktrees}. Remove one with `worksworn worktree cleanup WORKTREE`, or raise"
            " `max_worktrees`.",
        )
    worktree = WorktreeId(derive_id("w", tx.fresh_id()))
    spec = WorktreeSpec(
        command.repo,
        command.name,
        branch_name(command.name, worktree, command.branch_prefix),
        command.integration_branch,
        command.base,
        note=command.note,
        origin=command.origin,
        correlation_id=command.correlation_id,
        base_branch=command.base_branch,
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
    _require_agent_access(tx, worktree)
    last = tx.job(worktree.job) if worktree.job else None
    if last and last.status in IN_LANE:
        if (last.order.source, last.order.branch) == (command.commit, branch):
            return last.id
        raise Refused(
            "active_job_exists",
            f"Cannot merge worktree {worktree.id}: an earlier merge of it is still in the queue. {_how_to_end(last)}",
        )
    message = command.message or merge_subject(spec.name)
    problems = limits.text_problems("The merge message", message, limits.COMMENT)
    refuse_all("invalid_comment", f"Cannot merge worktree {worktree.id}", problems)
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
    """Refuse with ``invalid_worktree_state`` unless this is a manual worktree that still exists."""
    if not worktree.spec.by_hand:
        if job := worktree.spec.scene_of:
            why = f"it is a conflict worktree. Fix the conflict there, and run `worksworn queue resolve {job}`."
        else:
            why = f"it belongs to a task, which merges it automatically. Run `worksworn show {worktree.task}`."
        raise Refused("invalid_worktree_state", f"Cannot merge worktree {worktree.id}: {why}")
    if not worktree.usable or worktree.status == "vanished":
        raise Refused(
            "invalid_worktree_state",
            f"Cannot merge worktree {worktree.id}: it is gone. Run `worksworn worktree create NAME` to make a new one.",
        )


def _require_agent_access(tx: Transaction, worktree: Worktree) -> None:
    """Refuse an agent the use of a task's worktree, or of one for a branch that agents may not merge into (LN6)."""
    target = worktree.spec.integration_branch
    if tx.actor.kind == "agent" and (worktree.task or not tx.policy.is_for_agents(target)):
        whose = f"task {worktree.task}" if worktree.task else target
        raise Refused(
            "forbidden",
            f"Cannot merge or remove worktree {worktree.id} as an agent: it has work for {whose}. Ask the user to do"
            " it.",
        )


def retire_worktree(tx: Transaction, command: RetireWorktree) -> str:
    worktree = tx.worktree(command.worktree_id)
    _require_agent_access(tx, worktree)
    if not worktree.usable:
        return worktree.id
    if why := _why_in_use(tx, worktree):
        raise Refused("cleanup_protected", f"Cannot remove worktree {worktree.id}: {why}")
    if command.unmerged and not (command.force and command.acknowledge):
        raise Refused(
            "cleanup_protected",
            f"Cannot remove worktree {worktree.id}: it has work that is not on {worktree.spec.integration_branch}"
            f" ({command.unmerged}). Merge it first, or pass both `--force` and `--acknowledge` to save the work under"
            " a rescue ref and remove the worktree.",
        )
    tx.emit(WorktreeRetired(worktree.id, command.keep_branch))
    return worktree.id


def _how_to_end(job: MergeJob) -> str:
    if job.status == "conflicted":
        return (
            f"Run `worksworn queue resolve {job.id}` once its conflict is fixed, or `worksworn queue abandon {job.id}`."
        )
    if job.status == "queued":
        return f"Run `worksworn queue drain` to merge it, or `worksworn queue cancel {job.id}`."
    return f"Wait for job {job.id} to finish."


def _why_in_use(tx: Transaction, worktree: Worktree) -> str | None:
    job = tx.job(worktree.job) if worktree.job else None
    if job and job.status in IN_LANE and worktree.id in (job.order.worktree, job.conflict and job.conflict.scene):
        return f"a merge job is using it. {_how_to_end(job)}"
    subtask = tx.subtask(worktree.spec.subtask) if worktree.spec.subtask else None
    if subtask and subtask.worktree == worktree.id and subtask.delivery is None and subtask.status != "cancelled":
        return (
            f"subtask {subtask.id} is using it. Wait for the subtask to finish, waive it if it is blocked, or run"
            f" `worksworn cancel {subtask.task}`."
        )
    return None


def record_removal(tx: Transaction, report: RecordRemoval) -> str:
    worktree = tx.worktree(finish_chore(tx, report.ticket, "cleanup"))
    record_left_out(tx, worktree, shortened(report.left_out) or worktree.left_out)
    tx.emit(WorktreeRemoved(worktree.id, report.rescue_ref))
    _free_name(tx, worktree)
    return worktree.id


def mark_vanished(tx: Transaction, command: MarkVanished) -> str:
    worktree = tx.worktree(command.worktree_id)
    # A running worker's folder may not have been created yet. If it is really gone, that attempt fails anyway.
    in_use = worktree.spec.subtask and tx.claim(Work("worker", worktree.spec.subtask)).owner
    if worktree.usable and worktree.status != "vanished" and not in_use:
        tx.emit(WorktreeMarked(worktree.id, "vanished"))
        _free_name(tx, worktree)
    return worktree.id


def _free_name(tx: Transaction, worktree: Worktree) -> None:
    if (worktree.spec.name, worktree.id) in tx.repository(worktree.spec.repo.id).named:
        tx.follow(NameFreed(worktree.spec.repo.id, worktree.id))
