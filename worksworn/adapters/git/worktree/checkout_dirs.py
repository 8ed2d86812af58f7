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
    clear_stale,
    drop_entry,
    entries,
    folder_lock,
    repository_lock,
    wait_for_git,
)
from worksworn.adapters.git.repo_context import RepoContext, locate, site_at
from worksworn.adapters.transcripts_and_artifacts import make_folder
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Repo

_FILLING = "worksworn is filling this worktree"
_OURS = {
    # A relative core.hooksPath would run what an agent wrote, outside its confinement.
    "core.hooksPath": os.devnull,
    "core.ignoreStat": "false",
    "core.fsyncMethod": "batch",
    "rerere.enabled": "false",
}
NOT_SPARSE = {"core.sparseCheckout": "false"}
UNFINISHED = ("rebase-merge", "rebase-apply", "sequencer")


def worktree_path(git: Git, name: str) -> Path:
    """One that is already in the home stays there, since somebody may be working in it."""
    path, in_home = folder_path(git, "worktrees", name), git.home / "worktrees" / name
    return in_home if path == in_home or os.path.lexists(in_home) else path


def folder_path(git: Git, kind: str, name: str) -> Path:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,199}", name):
        raise Refused("invalid_name", f"{name!r} cannot name a checkout; use letters, digits, - and _")
    return git.checkout_root / kind / name


@frozen
class Folder:
    """The place of one checkout of ours, whatever is there now. ``user`` is the repository's own site."""

    user: RepoContext
    path: Path

    @classmethod
    def of(cls, git: Git, repo: Repo, path: Path) -> "Folder":
        return cls(locate(git, repo), path)

    @property
    def in_home(self) -> "Folder":
        """Its place in the home, where it is or was if it was made before the home had a checkout root."""
        return Folder(self.user, self.user.git.home / self.path.parent.name / self.path.name)

    def locked(self) -> AbstractContextManager[None]:
        return folder_lock(self.user.git, self.in_home.path)

    def has_files(self) -> bool:
        return self.path.is_dir() and not self.path.is_symlink()

    def entry(self) -> Path | None:
        """Its git directory, found from the repository's side, which an agent's edits do not reach."""
        likely = self.user.common / "worktrees" / self.path.name
        if self._is_entry(likely):
            return likely
        return next(filter(self._is_entry, entries(self.user)), None)

    def _is_entry(self, entry: Path) -> bool:
        named = _folder_of(entry)
        # The entry of one that vanished from the home still holds its commits and its branch.
        places = (place.parent.resolve() for place in (self.path, self.in_home.path))
        return named.name == self.path.name and named.parent.resolve() in places

    def registered_path(self) -> Path:
        """Where git takes it to be."""
        entry = self.entry()
        return _folder_of(entry).parent.resolve() / self.path.name if entry else self.path

    def is_unfinished(self) -> bool:
        entry = self.entry()
        return entry is not None and read_line(entry / "locked").startswith((ADDING, _FILLING))

    def site(self, entry: Path) -> RepoContext:
        return RepoContext(self.user.git, self.path, entry, self.user.common, settings=_OURS)

    def whole(self) -> RepoContext | None:
        entry = self.entry()
        if entry is None or not self.has_files() or self.is_unfinished():
            return None
        claimed = site_at(self.user.git, self.path)
        return self.site(entry) if claimed and claimed.git_dir == entry.resolve() else None

    def ready(self) -> RepoContext:
        """The whole checkout, free of the locks of a git that was killed in it."""
        site = self.whole()
        if site is None:
            raise Refused(
                "worktree_vanished",
                f"The worktree {self.path}, or its .git file, is gone; clean it up to save what is left",
            )
        if locks := list(site.git_dir.glob("*.lock")):
            wait_for_git(site.git, self.path)
            clear_stale(locks)
        return site

    def make(self, start: str, *, detach: bool, finish: Callable[[RepoContext], object] | None = None) -> RepoContext:
        """Replace whatever is there with a checkout of ``start``. A failure leaves nothing."""
        self.destroy()
        try:
            site = self._add(start, detach)
            site.using(NOT_SPARSE).run("read-tree", "--reset", "-u", "HEAD", slow=True)
            if finish:
                finish(site)
        except Exception:
            self.destroy()
            raise
        (site.git_dir / "locked").unlink()
        return site

    def _add(self, start: str, detach: bool) -> RepoContext:
        make_folder(self.path.parent)
        options = ["--no-checkout", "--lock", f"--reason={ADDING}{self.path}", *(["--detach"] if detach else [])]
        with repository_lock(self.user):
            self.user.using(_OURS | NOT_SPARSE).run("worktree", "add", *options, "--", str(self.path), start)
            if (entry := self.entry()) is None:
                raise failure(f"Git did not register the worktree {self.path}")
            write_line(entry / "locked", _FILLING)
        return self.site(entry)

    def delete_files(self) -> None:
        if self.is_unfinished():
            wait_for_git(self.user.git, self.path)
        # Moved away in one step, or a crash would leave what looks like an agent's deletions.
        doomed = self.path.with_name(f".{self.path.name}.deleted")
        delete(doomed)
        delete(self.in_home.path.with_name(doomed.name))
        if os.path.lexists(self.path):
            self.path.rename(doomed)
            delete(doomed)

    def destroy(self) -> None:
        self.delete_files()
        if self.entry():
            with repository_lock(self.user):
                if entry := self.entry():
                    drop_entry(entry)

    def destroy_copy_in_home(self) -> None:
        """Only for a checkout that holds nobody's work."""
        if self.in_home.path != self.path and os.path.lexists(self.in_home.path):
            self.in_home.destroy()


def _folder_of(entry: Path) -> Path:
    return Path(os.path.normpath(entry / read_line(entry / "gitdir"))).parent
