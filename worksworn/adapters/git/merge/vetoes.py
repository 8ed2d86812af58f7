"""Hidden refs that forbid moving a branch to a commit.

Git verifies that there is none in the transaction that moves the branch, so a veto also stops a process that was
frozen just before the move.
"""

from worksworn.adapters.git import refs
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.domain.value_objects.ids import CommitId

VETOED = "refs/worksworn/vetoed/"


def veto(context: RepoContext, commit: CommitId) -> None:
    # The ref stays for good. It points to the empty tree, so that it keeps no history alive.
    refs.move(context, VETOED + commit, None, CommitId(context.run("mktree").line))


def is_vetoed(context: RepoContext, commit: CommitId) -> bool:
    return refs.value(context, VETOED + commit) is not None


def move_unless_vetoed(context: RepoContext, ref: str, old: CommitId, new: CommitId) -> bool:
    """Move the ref, and return True. Return False if it is not at ``old``, or if ``new`` is vetoed."""
    for locked in ref, VETOED + new:
        refs.clear_stale_ref_lock(context, locked)
    request = f"verify {VETOED}{new}\0\0update {ref}\0{new}\0{old}\0".encode(errors="surrogateescape")
    waiting = context.using({"core.filesRefLockTimeout": "1000"})
    done = waiting.run("update-ref", "--no-deref", "-m", "worksworn", "-z", "--stdin", stdin=request, ok=ANY_STATUS)
    if done.code and refs.value(context, ref) == old and not is_vetoed(context, new):
        raise done.failure()
    return done.code == 0
