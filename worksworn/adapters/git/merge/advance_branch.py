"""Moves a branch without pulling it from under whoever has it checked out."""

import re
from pathlib import Path

from worksworn.adapters.git import refs
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext, site_at
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.ids import CommitId

# Git gives these no exit status of their own. They are the states that the person can mend.
_BLOCKED_BY_LOCAL_STATE = re.compile(
    rb"^(error|fatal): (.*(would be overwritten|would be removed|would lose untracked files|not uptodate)"
    rb"|.*unmerged files|You have not concluded|Unable to create '.*index\.lock')",
    re.MULTILINE,
)


def has_landed(context: RepoContext, ref: str, commit: CommitId) -> bool:
    tip = refs.value(context, ref)
    return tip is not None and (tip == commit or context.contains(tip, commit))


def advance(context: RepoContext, ref: str, old: CommitId, new: CommitId) -> bool:
    branch = refs.branch_at(context, ref)
    if branch is None or branch.tip != old or old == new:
        return has_landed(context, ref, new)
    if ref.startswith(refs.OUR_REFS) and branch.ref != ref:
        raise Refused("invalid_branch", f"{ref} is an alias of {branch.ref}; merge into that by its own name")
    if refs.is_being_rewritten(context, branch.ref):
        raise _clash(branch.ref, "is being rebased or bisected; finish or abort that")
    try:
        if branch.checkout:
            _fast_forward(context, branch.ref, branch.checkout, old, new)
        elif refs.move(context, branch.ref, old, new):
            return True
    except (Fault, Refused):
        # A hook can hang after the move, and somebody else's commit can be what was in the way.
        if refs.value(context, ref) == old:
            raise
    return has_landed(context, ref, new)


def _fast_forward(context: RepoContext, ref: str, folder: Path, old: CommitId, new: CommitId) -> None:
    checkout = site_at(context.git, folder)
    if checkout is None or checkout.common != context.common:
        raise _clash(ref, f"is checked out in {folder}, which is gone; put it back or run `git worktree prune`")
    refs.clear_stale_ref_lock(context, ref)
    plain = checkout.using({f"branch.{ref.removeprefix(refs.HEADS)}.mergeOptions": "", "pull.twohead": "ort"})
    options = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", "--quiet")
    done = plain.run("merge", *options, "--end-of-options", new, ok=ANY_STATUS, slow=True)
    if done.code == 0:
        return
    if _BLOCKED_BY_LOCAL_STATE.search(done.err):
        raise _clash(ref, f"is checked out in {folder}, where work is in the way; commit or stash it. {done.cause}")
    if re.search(rb"update_ref failed|aborted by .*hook", done.err) and checkout.commit("HEAD") == old:
        # The files had moved already, and would look like the person's own staged changes.
        checkout.run("read-tree", "-m", "-u", new, old, ok=ANY_STATUS, slow=True)
    raise done.failure()


def _clash(ref: str, obstacle: str) -> Refused:
    return Refused("checkout_clash", f"The branch {ref.removeprefix(refs.HEADS)} {obstacle}")
