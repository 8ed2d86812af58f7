"""Ends a loan: the linked worktree then looks as if the borrower had worked on our branch in it.

Every step can be repeated, so the next user of the checkout finishes what a crash or a full disk interrupted.
"""

import os
import shutil
from pathlib import Path

from attrs import evolve

from worksworn.adapters.file_lock import FileLock
from worksworn.adapters.git import refs
from worksworn.adapters.git.command import failure
from worksworn.adapters.git.disk import delete
from worksworn.adapters.git.hand_in.own_commits import without_copies
from worksworn.adapters.git.isolation import set_aside
from worksworn.adapters.git.isolation.borrowed_history import BorrowedHistory
from worksworn.adapters.git.isolation.carry import apply_change
from worksworn.adapters.git.isolation.loan import Loan, Outcome, Terms
from worksworn.adapters.git.isolation.pin import pin, unpin
from worksworn.adapters.git.isolation.private_dir import clear_state, copy_state
from worksworn.adapters.git.locks import clear_stale_locks
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.value_objects.ids import CommitId

# Git takes a pack to be complete once it has an index, so the index comes last.
_OBJECT_FILES = (
    *("objects/[0-9a-f][0-9a-f]/[0-9a-f]*", "lfs/objects/*/*/*"),
    *(f"objects/pack/pack-*.{suffix}" for suffix in ("pack", "promisor", "mtimes", "idx")),
)


def take_back(linked: RepoContext, tag: str | None = None) -> None:
    """End the checkout's loan, if it has one, and that is to ``tag`` if given. The borrower must have ended."""
    loan = Loan(linked)
    if not loan.is_open() or tag not in (None, loan.terms().tag):
        return
    loan.recall()
    with FileLock(loan.folder / "lock").hold(linked.git.config.git_merge_timeout_s):
        if not loan.is_open():
            return
        loan.restore_git_file()
        if (terms := loan.terms()).keeps_work:
            clear_stale_locks(linked.git_dir.glob("*.lock"))
            _take_work(loan, terms)
        loan.close()


def _take_work(loan: Loan, terms: Terms) -> None:
    has_files = loan.linked.directory.is_dir() and not loan.linked.directory.is_symlink()
    # Git needs an existing working directory, and the borrower may have deleted this one.
    context = loan.linked if has_files else evolve(loan.linked, directory=loan.folder / loan.linked.directory.name)
    context.directory.mkdir(exist_ok=True)
    _share_objects(loan.private, context.common_dir)
    if terms.outcome is None:
        terms = evolve(terms, outcome=_decide(evolve(loan, linked=context), terms, has_files))
        if terms.outcome and terms.outcome.change:
            pin(context, [terms.outcome.change, terms.outcome.tip])
        loan.record(terms)
    if terms.outcome and not terms.outcome.applied:
        _point_head(context, terms, terms.outcome)
        _restore_index(context, loan.private, terms, terms.outcome)
        loan.record(evolve(terms, outcome=evolve(terms.outcome, applied=True)))
    unpin(context)


def _share_objects(private: Path, common_dir: Path) -> None:
    """Add the private objects to the user's repository, as git does with those of a push that it has accepted."""
    for file in (file for pattern in _OBJECT_FILES for file in private.glob(pattern)):
        target = common_dir / file.relative_to(private)
        if target.exists():
            continue
        if not target.parent.is_dir():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copymode(common_dir / "objects", target.parent)
        try:
            os.link(file, target)
        except OSError:
            Path(shutil.copy(file, target.with_name(f"tmp_{os.urandom(4).hex()}"))).replace(target)


def _decide(loan: Loan, terms: Terms, has_files: bool) -> Outcome | None:
    """Save what will not be on our branch, and return the outcome, or None to leave the linked worktree as it is."""
    history = BorrowedHistory(loan, terms)
    # The linked worktree moves if the borrower was sent back to it, as the user's `git worktree repair` does.
    now = loan.linked.commit("HEAD")
    outcome = history.outcome(has_files) if now in (terms.head, None) else None
    delivered = [outcome.tip, outcome.rebase_at, history.head if outcome.change else None] if outcome else [now]
    set_aside.save(loan.linked, history.other_work(list(filter(None, delivered))))
    return outcome and _without_copied_files(loan.linked, terms, outcome)


def _without_copied_files(linked: RepoContext, terms: Terms, outcome: Outcome) -> Outcome:
    """Keep a copied file that the borrower committed out of the user's repository, whether or not it hands in."""

    def clean(commit: str) -> str:
        return commit if commit == terms.tip else without_copies(linked, linked.directory.name, commit)

    return evolve(outcome, tip=clean(outcome.tip), rebase_at=outcome.rebase_at and clean(outcome.rebase_at))


def _point_head(context: RepoContext, terms: Terms, outcome: Outcome) -> None:
    tip = CommitId(outcome.tip)
    now = refs.value(context, terms.branch) if terms.branch else tip
    if terms.branch and now != tip and not refs.move(context, terms.branch, now, tip):
        raise failure(f"Cannot update {terms.branch}: another process changed that ref. Try again.")
    if terms.branch and not outcome.rebase_at:
        context.run("symbolic-ref", "HEAD", terms.branch)
    else:
        context.run("update-ref", "--no-deref", "HEAD", outcome.rebase_at or tip)


def _restore_index(context: RepoContext, private: Path, terms: Terms, outcome: Outcome) -> None:
    if outcome.keeps_state:
        copy_state(private, context.git_dir)
        # Continuing the rebase would move these branches, and here they are the user's own.
        delete(context.git_dir / "rebase-merge/update-refs")
    elif outcome.change:
        clear_state(context.git_dir)
        apply_change(context, outcome.tip, outcome.change)
    elif outcome.tip != terms.head:
        clear_state(context.git_dir)
        context.run("reset", "--quiet", slow=True)
