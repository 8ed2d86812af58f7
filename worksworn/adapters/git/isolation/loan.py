"""The record of a checkout that is lent to a session, a setup or a check, and the files that belong to it.

The linked worktree in the user's repository stays the engine's view of the checkout. Only the checkout's ``.git`` file
changes: during the loan it points to a private git directory.
"""

import json
from contextlib import suppress
from pathlib import Path

import cattrs
from attrs import frozen

from worksworn.adapters.checkout_root import parked_git_file
from worksworn.adapters.git.command import failure
from worksworn.adapters.git.disk import delete, read_line, write_line
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.private_files import make_folder
from worksworn.adapters.processes import LocalProcesses
from worksworn.domain.aggregates.work_claim import Owner

_LOCK_REASON = "worksworn is running a program in this worktree"


@frozen
class Outcome:
    """What the linked worktree is to look like after a loan. It is recorded first, so that a retry does the same."""

    tip: str
    """The commit for our branch or, in a detached worktree, for HEAD."""
    keeps_state: bool = False
    """Whether the private index and merge state apply to ``tip``. Otherwise only the files count."""
    rebase_at: str | None = None
    """The commit at which a rebase of our branch has stopped."""
    change: str | None = None
    """A commit with what was changed on another branch, to apply on top of ``tip``."""
    applied: bool = False


@frozen
class Terms:
    """The content of ``terms.json``. The field names are the file's keys."""

    tag: str
    """The tag of the borrower's processes."""
    head: str
    """The commit that was checked out at the start."""
    branch: str | None
    """The full name of our branch, or None for a detached worktree."""
    tip: str
    """Our branch's commit at the start. It differs from ``head`` only during a rebase."""
    keeps_work: bool
    """Whether commits, the index and the merge state are taken back."""
    is_setup: bool
    """Whether later loans start from this one's settings, hooks and refs."""
    outcome: Outcome | None = None


@frozen
class Loan:
    """The files of one checkout's loan, which exist only while it is lent."""

    linked: RepoContext

    @property
    def folder(self) -> Path:
        # Inside the user's git directory, an `includeIf "gitdir:…"` applies as it does in the user's own checkout.
        return self.linked.git_dir / "loan"

    @property
    def private(self) -> Path:
        return self.folder / "private"

    @property
    def after_setup(self) -> Path:
        """The private git directory as the setup left it."""
        return self.folder / "after-setup"

    @property
    def given_refs(self) -> Path:
        """The refs that the private git directory started with, in the format of ``packed-refs``."""
        return self.folder / "given-refs"

    def is_open(self) -> bool:
        return (self.folder / "terms.json").exists()

    def terms(self) -> Terms:
        file = self.folder / "terms.json"
        try:
            return cattrs.structure(json.loads(read_line(file)), Terms)
        except (ValueError, cattrs.BaseValidationError) as error:
            raise failure(f"Cannot read {file}: the file is damaged. Delete it and try again.") from error

    def record(self, terms: Terms) -> None:
        write_line(self.folder / "terms.json", json.dumps(cattrs.unstructure(terms)))

    def open(self, terms: Terms) -> None:
        """Point the checkout at the private git directory, which must be complete."""
        write_line(self.folder / "lender", json.dumps(cattrs.unstructure(LocalProcesses(self.linked.git.home).me())))
        self.record(terms)
        # Without a lock, the user's `git gc` could prune the worktree as soon as the borrower deleted `.git`.
        if not (self.linked.git_dir / "locked").exists():
            write_line(self.linked.git_dir / "locked", _LOCK_REASON)
        parked = parked_git_file(self.linked.directory)
        make_folder(parked.parent)
        # Write first, so that a full disk cannot leave the checkout without a `.git` file.
        write_line(draft := parked.with_suffix(".draft"), f"gitdir: {self.private}")
        (self.linked.directory / ".git").replace(parked)
        draft.replace(self.linked.directory / ".git")

    def has_lender(self) -> bool:
        """Return whether the process that lent the checkout is alive, and has yet to ask for it back."""
        with suppress(ValueError, cattrs.BaseValidationError):
            lender = cattrs.structure(json.loads(read_line(self.folder / "lender")), Owner)
            return not LocalProcesses(self.linked.git.home).is_gone(lender)
        return False

    def recall(self) -> None:
        """Let the next user of the checkout finish taking it back, should this attempt fail."""
        (self.folder / "lender").unlink(missing_ok=True)

    def restore_git_file(self) -> None:
        """Make the checkout a linked worktree again.

        One whose ``.git`` was deleted or made a folder stays damaged, because git has since used another repository.
        """
        parked, git_file = parked_git_file(self.linked.directory), self.linked.directory / ".git"
        if parked.exists() and git_file.is_file() and not self.linked.directory.is_symlink():
            parked.replace(git_file)
        parked.unlink(missing_ok=True)

    def close(self) -> None:
        terms = self.terms()
        if read_line(self.linked.git_dir / "locked") == _LOCK_REASON:
            (self.linked.git_dir / "locked").unlink()
        if terms.is_setup and self.private.is_dir():
            delete(self.after_setup)
            self.private.rename(self.after_setup)
        (self.folder / "terms.json").unlink()
        delete(self.private)
        self.given_refs.unlink(missing_ok=True)
