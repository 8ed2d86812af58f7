"""Worktrees that hold somebody's work. Nothing but ``discard`` deletes what has not been saved."""

import os
from collections.abc import Sequence
from pathlib import Path

from worksworn.adapters.git import refs
from worksworn.adapters.git.changes import changes_between, parting
from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import disk_faults
from worksworn.adapters.git.merge.commits import message_bytes
from worksworn.adapters.git.merge.conflicts import heads_in, refuse_unresolved, shown, start_merge, unresolved
from worksworn.adapters.git.refs import HEADS
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree import rescue
from worksworn.adapters.git.worktree.check_checkouts import reset
from worksworn.adapters.git.worktree.checkout_dirs import Folder, worktree_path
from worksworn.adapters.git.worktree.metadata import note, recall
from worksworn.adapters.git.worktree.staging import leave_out, stage_all
from worksworn.domain.errors import Refused, WorkswornError
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports import WorktreeStatus


class GitWorktrees:
    def __init__(self, git: Git) -> None:
        self._git = git

    def path(self, name: str) -> Path:
        return worktree_path(self._git, name)

    def _folder(self, repo: Repo, name: str) -> Folder:
        return Folder.of(self._git, repo, self.path(name))

    @disk_faults()
    def exists(self, repo: Repo, name: str) -> bool:
        return self._folder(repo, name).whole() is not None

    @disk_faults()
    def open(self, repo: Repo, name: str, at: CommitId, branch: str | None) -> Path:
        folder = self._folder(repo, name)
        with folder.locked():
            if folder.whole() is None:
                _make(folder, at, branch)
        return folder.path

    @disk_faults()
    def merge_in(
        self, repo: Repo, name: str, commit: CommitId, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> tuple[str, ...]:
        folder = self._folder(repo, name)
        with folder.locked():
            site = folder.ready()
            if earlier := unresolved(site):
                return shown(earlier)
            head = _collect(folder, site, "Save work before a merge", exclude, hooks)
            if conflicts := start_merge(site, head, commit):
                return conflicts
            _collect(folder, site, f"Merge {commit}", exclude, hooks)
            return ()

    @disk_faults()
    def collect(
        self, repo: Repo, name: str, message: str, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> CommitId:
        folder = self._folder(repo, name)
        with folder.locked():
            return _collect(folder, folder.ready(), message, exclude, hooks)

    @disk_faults()
    def status(self, repo: Repo, name: str, base: CommitId, kept_in: CommitId | None) -> WorktreeStatus:
        """``changes`` has uncommitted ones too. A worktree that vanished is told by what is left of it."""
        folder = self._folder(repo, name)
        with folder.locked():
            work = rescue.survey(folder, None, base)
            assert work
            risk = rescue.at_risk(folder, work, [kept_in, base])
            return WorktreeStatus(
                head=work.head,
                dirty=risk.dirty,
                ahead_of_base=rescue.count(folder.user, [work.head], [base]),
                changes=changes_between(folder.user, parting(folder.user, base, work.head), work.tree),
                unmerged=rescue.in_words(risk),
            )

    @disk_faults()
    def remove(
        self, repo: Repo, name: str, branch: str | None, kept_in: CommitId | None, *, keep_branch: bool = False
    ) -> str | None:
        folder = self._folder(repo, name)
        with folder.locked():
            if folder.whole():
                # Waits for a git at work in it, which may be writing a commit.
                folder.ready()
            # Read before saving: a branch that moves after that is not deleted.
            found = refs.branch_at(folder.user, HEADS + branch) if branch and not keep_branch else None
            saved = rescue.save(folder, branch, kept_in)
            folder.delete_files()
            if found:
                refs.delete_branch(folder.user, found, leaving=folder.registered_path())
            folder.destroy()
            return saved

    @disk_faults()
    def show(self, repo: Repo, name: str, commit: CommitId) -> Path:
        folder = self._folder(repo, name)
        with folder.locked():
            reset(folder, commit)
        return folder.path

    @disk_faults()
    def discard(self, repo: Repo, name: str) -> None:
        folder = self._folder(repo, name)
        with folder.locked():
            folder.destroy()


def _make(folder: Folder, at: CommitId, branch: str | None) -> None:
    user = folder.user
    tip = refs.value(user, HEADS + branch) if branch else None
    rescue.save_remains(folder, tip or at)
    if branch is None:
        folder.make(at, detach=True, finish=lambda site: note(site.git_dir, base=at))
        return
    refs.ensure_branch(user, branch, at)
    try:
        folder.make(branch, detach=False, finish=lambda site: note(site.git_dir, base=at, branch=branch))
    except WorkswornError:
        if tip is None and (made := refs.branch_at(user, HEADS + branch)) and made.tip == at:
            refs.delete_branch(user, made)
        raise


def _collect(folder: Folder, site: RepoContext, message: str, exclude: Sequence[str], hooks: bool) -> CommitId:
    refuse_unresolved(site)
    head = site.commit("HEAD")
    if head is None:
        raise Refused("worktree_vanished", f"The branch of {folder.path} is gone; clean it up to save what is left")
    memo = recall(site.git_dir)
    if not (site.git_dir / "index").exists():
        site.run("read-tree", head, slow=True)
    stage_all(site)
    leave_out(site, head, exclude)
    if heads_in(site, "MERGE_HEAD") or site.run("diff-index", "--cached", "--quiet", head, "--", ok=(0, 1)).code:
        head = _commit(folder, site, message, hooks)
    if memo.merge:
        note(site.git_dir, merge=None)
    return head


def _commit(folder: Folder, site: RepoContext, message: str, hooks: bool) -> CommitId:
    refs.unlock(site, site.run("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).line)
    # The hooks are those of the user's own checkout, never ones that the agent could rewrite.
    path = folder.user.run("rev-parse", "--path-format=absolute", "--git-path", "hooks").line if hooks else os.devnull
    options = ("--quiet", "--cleanup=whitespace", "--allow-empty-message", "--file=-")
    site.using({"core.hooksPath": path}).run("commit", *options, stdin=message_bytes(message), slow=True)
    return CommitId(site.run("rev-parse", "HEAD").line)
