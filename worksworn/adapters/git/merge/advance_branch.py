"""Advances a branch to a new commit. If the branch is checked out, that checkout is updated and keeps its edits."""

import re
from pathlib import Path

from worksworn.adapters.git import refs
from worksworn.adapters.git.merge.vetoes import move_unless_vetoed
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext, context_at
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.ids import CommitId

# The failures of `git merge` that the user can fix in their checkout. Git has no separate exit status for them.
_BLOCKED_BY_LOCAL_STATE = re.compile(
    rb"^(error|fatal): (.*(would be overwritten|would be removed|would lose untracked files|not uptodate)"
    rb"|.*unmerged files|You have not concluded|Unable to create '.*index\.lock')",
    re.MULTILINE,
)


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
    if branch is None or branch.tip != old or old == new:
        return has_landed(context, ref, new)
    if ref.startswith(refs.OUR_REFS) and branch.ref != ref:
        raise Refused("invalid_branch", f"Cannot merge into {ref}: it is an alias of {branch.ref}. Use that name.")
    if refs.is_being_rewritten(context, branch.ref):
        raise _clash(branch.ref, "it is being rebased or bisected. Finish or abort that operation first.")
    try:
        if branch.checkout:
            _fast_forward(context, branch.ref, branch.checkout, old, new)
        elif move_unless_vetoed(context, branch.ref, old, new):
            return True
    except (Fault, Refused):
        # Raise only if the branch has not moved. A hook may have timed out after the move, or another commit may have
        # landed first.
        if refs.value(context, ref) == old:
            raise
    return has_landed(context, ref, new)


def _fast_forward(context: RepoContext, ref: str, folder: Path, old: CommitId, new: CommitId) -> None:
    checkout = context_at(context.git, folder)
    if checkout is None or checkout.common_dir != context.common_dir:
        raise _clash(ref, f"it is checked out in {folder}, which is gone. Restore it, or run `git worktree prune`.")
    refs.clear_stale_ref_lock(context, ref)
    plain = checkout.fetching().using(
        {f"branch.{ref.removeprefix(refs.HEADS)}.mergeOptions": "", "pull.twohead": "ort"}
    )
    options = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", "--quiet")
    done = plain.run("merge", *options, "--end-of-options", new, ok=ANY_STATUS, slow=True)
    if done.code == 0:
        return
    if _BLOCKED_BY_LOCAL_STATE.search(done.err):
        obstacle = f"it is checked out in {folder}, where uncommitted work is in the way."
        advice = "Move that work away, for example with `git stash --include-untracked`, and try again."
        raise _clash(ref, f"{obstacle} {advice}\nGit says: {done.cause}")
    if re.search(rb"update_ref failed|aborted by .*hook", done.err) and checkout.commit("HEAD") == old:
        # Git has updated the files but not the branch. Undo that, or they would look like the user's staged changes.
        checkout.run("read-tree", "-m", "-u", new, old, ok=ANY_STATUS, slow=True)
    raise done.failure()


def _clash(ref: str, obstacle: str) -> Refused:
    return Refused("checkout_clash", f"Cannot update the branch {ref.removeprefix(refs.HEADS)}: {obstacle}")
