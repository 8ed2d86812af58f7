"""Advances a branch to a new commit. If the branch is checked out, that checkout is updated and keeps its edits."""

from pathlib import Path

from worksworn.adapters.git import refs
from worksworn.adapters.git.locks import folder_lock
from worksworn.adapters.git.merge.checkout_update import clash, fast_forward
from worksworn.adapters.git.merge.vetoes import move_unless_vetoed
from worksworn.adapters.git.repo_context import RepoContext, context_at
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.ids import CommitId


def has_landed(context: RepoContext, ref: str, commit: CommitId) -> bool:
    """Return whether the branch exists and contains ``commit``."""
    tip = refs.value(context, ref)
    return tip is not None and (tip == commit or context.contains(tip, commit))


def advance(context: RepoContext, ref: str, old: CommitId, new: CommitId) -> bool:
    """Move the branch from ``old`` to ``new``, and return whether it now contains ``new``.

    Refuses with ``checkout_clash`` if a checkout of the branch cannot be updated, or with ``invalid_branch`` if one of
    our branches is a symbolic ref.
    """
    branch = refs.branch_at(context, ref)
    if branch is None or old == new:
        return has_landed(context, ref, new)
    try:
        if branch.tip == old:
            _refuse_unmovable(context, ref, branch)
        if branch.checkout:
            _advance_checkout(context, branch.ref, branch.checkout, old, new)
        elif branch.tip == old and move_unless_vetoed(context, branch.ref, old, new):
            return True
    except (Fault, Refused):
        # Raise only if the branch has not moved. A hook may have timed out after the move, or another commit may have
        # landed first.
        if refs.value(context, ref) == old:
            raise
    return has_landed(context, ref, new)


def _refuse_unmovable(context: RepoContext, ref: str, branch: refs.Branch) -> None:
    if ref.startswith(refs.OUR_REFS) and branch.ref != ref:
        raise Refused("invalid_branch", f"Cannot merge into {ref}: it is an alias of {branch.ref}. Use that name.")
    if refs.is_being_rewritten(context, branch.ref):
        raise clash(branch.ref, "it is being rebased or bisected. Finish or abort that operation first.")


def _advance_checkout(context: RepoContext, ref: str, folder: Path, old: CommitId, new: CommitId) -> None:
    checkout = context_at(context.git, folder)
    if checkout is None or checkout.common_dir != context.common_dir:
        raise clash(ref, f"it is checked out in {folder}, which is gone. Restore it, or run `git worktree prune`.")
    with folder_lock(context.git, folder):
        fast_forward(checkout.fetching(), ref, old, new)
