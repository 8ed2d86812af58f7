"""The rules that record what a worker made and its commit lacks (WT7)."""

from collections.abc import Sequence

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.worktree import FilesLeftOut, Worktree
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.left_out import LeftOut, shortened, still_missing


def record_hand_in(tx: Transaction, subtask: Subtask, items: Sequence[LeftOut], changes: Sequence[Change]) -> None:
    """Record what this commit leaves out, and forget what it delivers of all that earlier ones left out."""
    for worktree in tx.worktrees(tx.task(subtask.task)):
        if worktree.id == subtask.worktree:
            record_left_out(tx, worktree, shortened(items))
        else:
            same_subtask = worktree.spec.subtask == subtask.id
            record_left_out(tx, worktree, still_missing(worktree.left_out, changes, same_subtask=same_subtask))


def record_resolution(tx: Transaction, job: MergeJob, items: Sequence[LeftOut]) -> None:
    """Record what a repair left out before its merge lands, since the review does not wait for the cleanup."""
    if job.conflict and items:
        record_left_out(tx, tx.worktree(job.conflict.scene), shortened(items))


def record_left_out(tx: Transaction, worktree: Worktree, items: tuple[LeftOut, ...]) -> None:
    if items != worktree.left_out:
        tx.follow(FilesLeftOut(worktree.id, items))
