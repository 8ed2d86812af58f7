"""Makes and removes our checkouts, so that a kill at any moment leaves one whole or plainly unfinished.

Git's ``locked`` file carries the stage: adding, then filling, then gone. Only a checkout without
it is whole, so the files that a failed fill left out are never taken for deletions.
"""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from attrs import frozen

from worksworn.adapters.git.command import Git, failure
from worksworn.adapters.git.disk import delete, read_line, write_line
from worksworn.adapters.git.locks import (
    ADDING,
    clear_stale_locks,
    folder_lock,
    remove_git_dir,
    repository_lock,
    wait_for_git,
    worktree_git_dirs,
)
from worksworn.adapters.git.repo_context import RepoContext, locate, site_at
from worksworn.adapters.transcripts_and_artifacts import make_folder
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Repo

_CHECKING_OUT = "worksworn is filling this worktree"
_CHECKOUT_SETTINGS = {
    # A relative core.hooksPath would run what an agent wrote, outside its confinement.
    "core.hooksPath": os.devnull,
    "core.ignoreStat": "false",
    "core.fsyncMethod": "batch",
    "rerere.enabled": "false",
}
NOT_SPARSE = {"core.sparseCheckout": "false"}
IN_PROGRESS_DIRS = ("rebase-merge", "rebase-apply", "sequencer")


def worktree_path(git: Git, name: str) -> Path:
    """One that is already in the home stays there, since somebody may be working in it."""
    path, in_home = checkout_path(git, "worktrees", name), git.home / "worktrees" / name
    return in_home if path == in_home or os.path.lexists(in_home) else path


def checkout_path(git: Git, kind: str, name: str) -> Path:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,199}", name):
        raise Refused("invalid_name", f"{name!r} cannot name a checkout; use letters, digits, - and _")
    return git.checkout_root / kind / name


@frozen
class CheckoutDir:
    """The place of one checkout of ours, whatever is there now. ``user_repo`` is the repository's own site."""

    user_repo: RepoContext
    path: Path

    @classmethod
    def of(cls, git: Git, repo: Repo, path: Path) -> "CheckoutDir":
        return cls(locate(git, repo), path)

    @property
    def in_home(self) -> "CheckoutDir":
        """Its place in the home, where it is or was if it was made before the home had a checkout root."""
        return CheckoutDir(self.user_repo, self.user_repo.git.home / self.path.parent.name / self.path.name)

    def locked(self) -> AbstractContextManager[None]:
        return folder_lock(self.user_repo.git, self.in_home.path)

    def has_files(self) -> bool:
        return self.path.is_dir() and not self.path.is_symlink()

    def git_dir(self) -> Path | None:
        """Its git directory, found from the repository's side, which an agent's edits do not reach."""
        likely = self.user_repo.common / "worktrees" / self.path.name
        if self._is_own_git_dir(likely):
            return likely
        return next(filter(self._is_own_git_dir, worktree_git_dirs(self.user_repo)), None)

    def _is_own_git_dir(self, git_dir: Path) -> bool:
        named = _folder_of(git_dir)
        # The entry of one that vanished from the home still holds its commits and its branch.
        places = (place.parent.resolve() for place in (self.path, self.in_home.path))
        return named.name == self.path.name and named.parent.resolve() in places

    def registered_path(self) -> Path:
        """Where git takes it to be."""
        git_dir = self.git_dir()
        return _folder_of(git_dir).parent.resolve() / self.path.name if git_dir else self.path

    def is_unfinished(self) -> bool:
        git_dir = self.git_dir()
        return git_dir is not None and read_line(git_dir / "locked").startswith((ADDING, _CHECKING_OUT))

    def context(self, git_dir: Path) -> RepoContext:
        return RepoContext(self.user_repo.git, self.path, git_dir, self.user_repo.common, settings=_CHECKOUT_SETTINGS)

    def intact(self) -> RepoContext | None:
        git_dir = self.git_dir()
        if git_dir is None or not self.has_files() or self.is_unfinished():
            return None
        claimed = site_at(self.user_repo.git, self.path)
        return self.context(git_dir) if claimed and claimed.git_dir == git_dir.resolve() else None

    def ready(self) -> RepoContext:
        """The whole checkout, free of the locks of a git that was killed in it."""
        context = self.intact()
        if context is None:
            raise Refused(
                "worktree_vanished",
                f"The worktree {self.path}, or its .git file, is gone; clean it up to save what is left",
            )
        if locks := list(context.git_dir.glob("*.lock")):
            wait_for_git(context.git, self.path)
            clear_stale_locks(locks)
        return context

    def create(self, start: str, *, detach: bool, finish: Callable[[RepoContext], object] | None = None) -> RepoContext:
        """Replace whatever is there with a checkout of ``start``. A failure leaves nothing."""
        self.destroy()
        try:
            context = self._add(start, detach)
            context.using(NOT_SPARSE).run("read-tree", "--reset", "-u", "HEAD", slow=True)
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
                raise failure(f"Git did not register the worktree {self.path}")
            write_line(git_dir / "locked", _CHECKING_OUT)
        return self.context(git_dir)

    def delete_files(self) -> None:
        if self.is_unfinished():
            wait_for_git(self.user_repo.git, self.path)
        # Moved away in one step, or a crash would leave what looks like an agent's deletions.
        trash = self.path.with_name(f".{self.path.name}.deleted")
        delete(trash)
        delete(self.in_home.path.with_name(trash.name))
        if os.path.lexists(self.path):
            self.path.rename(trash)
            delete(trash)

    def destroy(self) -> None:
        self.delete_files()
        if self.git_dir():
            with repository_lock(self.user_repo):
                if git_dir := self.git_dir():
                    remove_git_dir(git_dir)

    def destroy_copy_in_home(self) -> None:
        """Only for a checkout that holds nobody's work."""
        if self.in_home.path != self.path and os.path.lexists(self.in_home.path):
            self.in_home.destroy()


def _folder_of(git_dir: Path) -> Path:
    return Path(os.path.normpath(git_dir / read_line(git_dir / "gitdir"))).parent
