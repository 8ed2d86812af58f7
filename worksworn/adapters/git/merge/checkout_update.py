"""Moves a branch that is checked out: first the checkout's files, which keep the user's edits, and then the ref.

``git merge --ff-only`` is not used, because it moves whichever branch is current from whichever commit it is at, and
leaves half-written files behind when it fails.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from worksworn.adapters.git.command import Output, failure, readable
from worksworn.adapters.git.merge import checkout_journal, vetoes
from worksworn.adapters.git.merge.checkout_journal import ABSENT, FOLDER, FileUpdate
from worksworn.adapters.git.merge.conflicts import read_heads
from worksworn.adapters.git.refs import HEADS
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.adapters.git.worktree import untouched
from worksworn.adapters.git.worktree.entries import ABSENT as NO_ENTRY
from worksworn.adapters.git.worktree.entries import GITLINK, differences
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.ids import CommitId

# The failures that the user's uncommitted work causes. Git has no separate exit status for them.
_IN_THE_WAY = re.compile(
    rb"^(error|fatal): .*(would be overwritten|would be removed|would lose untracked files|not uptodate"
    rb"|resolve your current index)",
    re.MULTILINE,
)
_LOCKED = re.compile(rb"index\.lock': File exists")


def clash(ref: str, obstacle: str) -> Refused:
    return Refused("checkout_clash", f"Cannot update the branch {ref.removeprefix(HEADS)}: {obstacle}")


def fast_forward(checkout: RepoContext, ref: str, old: CommitId, new: CommitId) -> None:
    """Move the checkout and its branch from ``old`` to ``new``, or leave both as they were."""
    _undo_earlier_update(checkout)
    if not _is_at(checkout, ref, old) or vetoes.is_vetoed(checkout, new):
        return
    checkout_journal.record(checkout, _prepare(checkout, ref, old, new))
    try:
        _write_files(checkout, ref, old, new)
        moved = _is_at(checkout, ref, old) and vetoes.move_unless_vetoed(checkout, ref, old, new)
    except Fault as fault:
        raise _undone(checkout, fault) from fault
    # The user may have switched to another branch meanwhile, and taken the new files along.
    if not (moved and _is_at(checkout, ref, new)):
        checkout_journal.roll_back(checkout, just_now=True)
        return
    checkout_journal.forget(checkout)
    # This changes nothing, unless the user reset or stashed the new files just before the branch moved.
    checkout.run("read-tree", "-m", "-u", old, new, ok=ANY_STATUS, slow=True)
    # Do what `git merge` does after a fast-forward.
    checkout.run("update-ref", "ORIG_HEAD", old, ok=ANY_STATUS)
    checkout.run("hook", "run", "--ignore-missing", "post-merge", "--", "0", ok=ANY_STATUS, slow=True)


def _undo_earlier_update(checkout: RepoContext) -> None:
    try:
        checkout_journal.roll_back(checkout)
    except Fault as fault:
        raise failure(
            f"Cannot repair the files that an earlier merge left unfinished in {checkout.directory}. Fix the cause, and"
            f" try again.\n{fault.message}"
        ) from fault


def _is_at(checkout: RepoContext, ref: str, commit: CommitId) -> bool:
    # A tag that is named HEAD would otherwise make git print no name.
    unambiguous = checkout.using({"core.warnAmbiguousRefs": "false"})
    found = unambiguous.run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--", ok=(0, 128))
    return found.line.split("\n")[:2] == [commit, ref]


def _prepare(checkout: RepoContext, ref: str, old: CommitId, new: CommitId) -> dict[str, FileUpdate]:
    """Return what the update will write. Refuses with ``checkout_clash`` if anything of the user's is in the way."""
    for name in "MERGE", "CHERRY_PICK":
        if read_heads(checkout, f"{name}_HEAD"):
            operation = name.lower().replace("_", "-")
            raise clash(ref, f"a {operation} is in progress in {checkout.directory}. Finish or abort it first.")
    if not (checkout.git_dir / "index").exists():
        # read-tree would take this for a first checkout, and write every file.
        checkout.run("read-tree", "--empty")
    changes = list(differences(checkout, "diff-tree", "-r", "--ignore-submodules=none", old, new))
    untouched.settle(checkout, only={change.path for change in changes})
    rehearsal = checkout.run("read-tree", "--dry-run", "-m", "-u", old, new, ok=ANY_STATUS, slow=True)
    if rehearsal.code:
        raise _refusal(checkout, ref, rehearsal) or rehearsal.failure()
    updates = checkout_journal.plan(checkout, old, changes)
    # read-tree would overwrite ignored files, and delete a submodule's.
    if untracked := next(_untracked_in_the_way(checkout.directory, updates), None):
        obstacle = f"it is checked out in {checkout.directory}, where {readable(bytes(untracked))} is in the way."
        raise clash(ref, f"{obstacle} Move that file away, and try again.")
    return updates


def _refusal(checkout: RepoContext, ref: str, done: Output) -> Refused | None:
    if _LOCKED.search(done.err):
        return clash(ref, f"another git command is using {checkout.directory}.\nGit says: {done.cause}")
    if not _IN_THE_WAY.search(done.err):
        return None
    obstacle = f"it is checked out in {checkout.directory}, where uncommitted work is in the way."
    advice = "Move that work away, for example with `git stash --include-untracked`, and try again."
    return clash(ref, f"{obstacle} {advice}\nGit says: {done.cause}")


def _untracked_in_the_way(top: Path, updates: Mapping[str, FileUpdate]) -> Iterator[Path]:
    """Yield the untracked files that are at a new file's path, under it, or in place of one of its folders."""
    # Compare files, not names, because a file system may ignore case.
    harmless = {ABSENT, FOLDER, *(update.stamp for update in updates.values() if not update.is_added)}
    for path, update in updates.items():
        if update.new.mode == NO_ENTRY or update.old.mode not in (NO_ENTRY, GITLINK):
            continue
        found = top
        for part in path.split("/"):
            found /= part
            if found.is_symlink() or not found.is_dir():
                break
        # A submodule takes over a folder as it is.
        is_replaced = update.new.mode != GITLINK and checkout_journal.stamp(found) == FOLDER
        files = found.rglob("*") if is_replaced else (found,)
        yield from (file for file in files if checkout_journal.stamp(file) not in harmless)


def _write_files(checkout: RepoContext, ref: str, old: CommitId, new: CommitId) -> None:
    done = checkout.run("read-tree", "-m", "-u", old, new, ok=ANY_STATUS, slow=True)
    if done.code and (refusal := _refusal(checkout, ref, done)):
        # The user got in the way after the dry run, and git has written nothing.
        checkout_journal.forget(checkout)
        raise refusal
    # Git only warns about a file that it cannot delete, which would then look like a new file of the user's.
    if done.code or b"unable to unlink" in done.err:
        raise done.failure()


def _undone(checkout: RepoContext, fault: Fault) -> Fault:
    """Put the files back after ``fault``, and return the error that says so."""
    try:
        checkout_journal.roll_back(checkout, just_now=True)
        state = "Its files are as they were. Fix the cause, and try again."
    except (Fault, OSError):
        state = "Some of its files are missing or already updated. Fix the cause and try again, which repairs them."
    return failure(f"Cannot update {checkout.directory}. {state}\n{fault.message}")
