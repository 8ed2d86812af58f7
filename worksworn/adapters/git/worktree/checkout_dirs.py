"""Creates and removes our checkouts so that, after a crash, each is either intact or recognisably unfinished.

The worktree's ``locked`` file records the progress: first that git is adding the worktree, then that the files are
being checked out. The file is removed last. A checkout is intact only once that has happened, so files missing after a
failed checkout are never mistaken for deletions.
"""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from attrs import frozen

from worksworn.adapters.checkout_root import parked_git_file, venv_beside
from worksworn.adapters.git import sparse
from worksworn.adapters.git.command import Git, failure
from worksworn.adapters.git.disk import delete, read_line, write_line
from worksworn.adapters.git.isolation.loan import Loan
from worksworn.adapters.git.isolation.take_back import take_back
from worksworn.adapters.git.locks import (
    ADDING,
    clear_stale_locks,
    folder_lock,
    remove_git_dir,
    repository_lock,
    wait_for_git,
    worktree_git_dirs,
)
from worksworn.adapters.git.repo_context import RepoContext, context_at, locate
from worksworn.adapters.private_files import make_folder
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Repo

_CHECKING_OUT = "worksworn is filling this worktree"
_CHECKOUT_SETTINGS = {
    # A relative core.hooksPath would run hooks that an agent wrote, outside the agent's sandbox.
    "core.hooksPath": os.devnull,
    "core.ignoreStat": "false",
    "core.fsyncMethod": "batch",
    "index.sparse": "false",
    "rerere.enabled": "false",
}
NOT_SPARSE = {"core.sparseCheckout": "false"}
IN_PROGRESS_DIRS = ("rebase-merge", "rebase-apply", "sequencer")


def worktree_path(git: Git, name: str) -> Path:
    """Return the path of a worktree. One that already exists in the home stays there, because it may be in use."""
    path, in_home = checkout_path(git, "worktrees", name), git.home / "worktrees" / name
    return in_home if path == in_home or os.path.lexists(in_home) else path


def checkout_path(git: Git, kind: str, name: str) -> Path:
    """Return the path of a checkout under the checkout root. Refuses with ``invalid_name``."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,199}", name):
        raise Refused("invalid_name", f"Cannot name a checkout {name!r}. Use only letters, digits, - and _.")
    return git.checkout_root / kind / name


@frozen
class CheckoutDir:
    """The location of one of our checkouts, which may be intact, damaged or absent."""

    user_repo: RepoContext
    """The user's own checkout of the repository."""
    path: Path

    @classmethod
    def of(cls, git: Git, repo: Repo, path: Path) -> "CheckoutDir":
        return cls(locate(git, repo), path)

    @property
    def in_home(self) -> "CheckoutDir":
        """Return the equivalent location in the home, used by checkouts that predate a separate checkout root."""
        return CheckoutDir(self.user_repo, self.user_repo.git.home / self.path.parent.name / self.path.name)

    def locked(self) -> AbstractContextManager[None]:
        return folder_lock(self.user_repo.git, self.in_home.path)

    def has_files(self) -> bool:
        return self.path.is_dir() and not self.path.is_symlink()

    def git_dir(self) -> Path | None:
        """Return the checkout's git directory, or None if it is not registered.

        This searches the repository's list of worktrees, because an agent can edit the checkout's ``.git`` file.
        """
        likely = self.user_repo.common_dir / "worktrees" / self.path.name
        if self._is_own_git_dir(likely):
            return likely
        return next(filter(self._is_own_git_dir, worktree_git_dirs(self.user_repo)), None)

    def _is_own_git_dir(self, git_dir: Path) -> bool:
        named = _folder_of(git_dir)
        # Also match the location in the home: if that folder was deleted, its git directory still holds its commits and
        # its branch.
        places = (place.parent.resolve() for place in (self.path, self.in_home.path))
        return named.name == self.path.name and named.parent.resolve() in places

    def registered_path(self) -> Path:
        """Return the path that git has recorded for this checkout."""
        git_dir = self.git_dir()
        return _folder_of(git_dir).parent.resolve() / self.path.name if git_dir else self.path

    def is_unfinished(self) -> bool:
        """Return whether the creation of this checkout has started but not finished."""
        git_dir = self.git_dir()
        return git_dir is not None and read_line(git_dir / "locked").startswith((ADDING, _CHECKING_OUT))

    def context(self, git_dir: Path) -> RepoContext:
        user_repo = self.user_repo
        return RepoContext(user_repo.git, self.path, git_dir, user_repo.common_dir, user_repo.env, _CHECKOUT_SETTINGS)

    def intact(self) -> RepoContext | None:
        """Return the checkout's context if it is registered, finished, and linked or lent, or else None."""
        git_dir = self.git_dir()
        if git_dir is None or not self.has_files() or self.is_unfinished():
            return None
        if Loan(self.context(git_dir)).is_open():
            return self.context(git_dir)
        claimed = context_at(self.user_repo.git, self.path)
        return self.context(git_dir) if claimed and claimed.git_dir == git_dir.resolve() else None

    def ready(self) -> RepoContext:
        """Return the checkout's context, after clearing away the lock files and the loan that a crash left in it.

        Refuses with ``worktree_vanished`` if the checkout is not intact.
        """
        context = self.intact()
        if context is None:
            raise Refused(
                "worktree_vanished",
                f"Cannot use the worktree {self.path}: its folder or its .git file is gone."
                " Clean up the worktree to save what is left of it.",
            )
        if locks := list(context.git_dir.glob("*.lock")):
            wait_for_git(context.git, self.path)
            clear_stale_locks(locks)
        if (loan := Loan(context)).is_open() and not loan.has_lender():
            take_back(context)
        return context

    def take_back(self, tag: str | None = None) -> None:
        """End the checkout's loan, if it has one, and that is to ``tag`` if given."""
        if git_dir := self.git_dir():
            take_back(self.context(git_dir), tag)

    def create(self, start: str, *, detach: bool, finish: Callable[[RepoContext], object] | None = None) -> RepoContext:
        """Replace anything at this location with a checkout of ``start``.

        On failure, the location is left empty. ``finish`` is called before the checkout is marked as finished.
        """
        self.destroy()
        try:
            context = self._add(start, detach)
            sparse.check_out(context, self.user_repo)
            if finish:
                finish(context)
        except Exception:
            self.destroy()
            raise
        (context.git_dir / "locked").unlink()
        return context

    def _add(self, start: str, detach: bool) -> RepoContext:
        make_folder(self.path.parent)
        options = ["--no-checkout", "--lock", f"--reason={ADDING}{self.path}", *(["--detach"] if detach else [])]
        with repository_lock(self.user_repo):
            self.user_repo.using(_CHECKOUT_SETTINGS | NOT_SPARSE).run(
                "worktree", "add", *options, "--", str(self.path), start
            )
            if (git_dir := self.git_dir()) is None:
                raise failure(f"Git did not register the new worktree {self.path}.")
            write_line(git_dir / "locked", _CHECKING_OUT)
        return self.context(git_dir)

    def delete_files(self) -> None:
        if self.is_unfinished():
            wait_for_git(self.user_repo.git, self.path)
        # Rename before deleting. Otherwise a crash would leave missing files that look like an agent's deletions.
        trash = self.path.with_name(f".{self.path.name}.deleted")
        delete(trash)
        delete(venv_beside(self.path))
        delete(parked_git_file(self.path))
        delete(self.in_home.path.with_name(trash.name))
        if os.path.lexists(self.path):
            self.path.rename(trash)
            delete(trash)

    def destroy(self) -> None:
        """Delete the files and unregister the worktree, without saving anything."""
        self.delete_files()
        if self.git_dir():
            with repository_lock(self.user_repo):
                if git_dir := self.git_dir():
                    remove_git_dir(git_dir)

    def destroy_copy_in_home(self) -> None:
        """Destroy an older copy of this checkout in the home. Use this only for a disposable checkout."""
        if self.in_home.path != self.path and os.path.lexists(self.in_home.path):
            self.in_home.destroy()


def _folder_of(git_dir: Path) -> Path:
    """Return the worktree folder that a git directory points to."""
    return Path(os.path.normpath(git_dir / read_line(git_dir / "gitdir"))).parent
