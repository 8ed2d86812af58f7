"""Worktrees in which agents and users work. Only ``discard`` and ``show`` drop work without saving it first."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from worksworn.adapters.git import refs, sparse
from worksworn.adapters.git.changes import changes_between, merge_base
from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import translate_os_errors
from worksworn.adapters.git.draft_diff import draft_diff
from worksworn.adapters.git.hand_in import before_work, left_out_files
from worksworn.adapters.git.hand_in.history_screening import clean_history
from worksworn.adapters.git.hand_in.preview import preview
from worksworn.adapters.git.hand_in.screening import Screening, screened_tree
from worksworn.adapters.git.hand_in.work_record import read_record, record_file, update_record
from worksworn.adapters.git.merge.commits import IN_UTF8, message_bytes
from worksworn.adapters.git.merge.conflicts import display_paths, read_heads, refuse_unresolved, start_merge, unresolved
from worksworn.adapters.git.refs import HEADS
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree import rescue
from worksworn.adapters.git.worktree.checkout_dirs import CheckoutDir, worktree_path
from worksworn.adapters.git.worktree.disposable_checkouts import GitCheckouts, reset
from worksworn.adapters.git.worktree.metadata import read_metadata, update_metadata
from worksworn.adapters.git.worktree.own_branch import return_to_own_branch
from worksworn.domain.errors import Fault, WorkswornError
from worksworn.domain.hand_in import Omission
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.left_out import HandInPreview, LeftOut, WorkRules
from worksworn.domain.value_objects.message_text import MergeSubjects
from worksworn.ports import WorktreeStatus
from worksworn.ports.draft_diffs import DraftDiff


class GitWorktrees:
    """Implements ``Worktrees``, ``HandIns`` and ``DraftDiffs``, whose docstrings describe each method."""

    def __init__(self, git: Git) -> None:
        self._git = git

    def path(self, name: str) -> Path:
        return worktree_path(self._git, name)

    def _checkout(self, repo: Repo, name: str) -> CheckoutDir:
        return CheckoutDir.of(self._git, repo, self.path(name))

    @translate_os_errors()
    def exists(self, repo: Repo, name: str) -> bool:
        return self._checkout(repo, name).intact() is not None

    @translate_os_errors()
    def open(self, repo: Repo, name: str, at: CommitId, branch: str | None) -> Path:
        checkout = self._checkout(repo, name)
        with checkout.locked():
            if checkout.intact() is None:
                _create(checkout, at, branch)
        return checkout.path

    @translate_os_errors()
    def merge_in(
        self, repo: Repo, name: str, commit: CommitId, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> tuple[str, ...]:
        checkout = self._checkout(repo, name)
        with checkout.locked():
            context = checkout.ready()
            if earlier := unresolved(context):
                return display_paths(earlier)
            # Without a merge to make way for, work that a hook has refused stays out of the history.
            if not read_heads(context, "MERGE_HEAD") and context.contains(return_to_own_branch(context), commit):
                return ()
            subjects = read_record(self._git, name).subjects
            head, omitted = _collect(checkout, context, subjects.saved, exclude, hooks)
            left_out_files.make_way_for_merge(context, omitted, head, commit)
            conflicts = start_merge(context, head, commit)
            sparse.check_out_work(context, checkout.user_repo)
            if conflicts:
                return conflicts
            _collect(checkout, context, subjects.merged, exclude, hooks)
            return ()

    @translate_os_errors()
    def collect(
        self, repo: Repo, name: str, message: str, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> CommitId:
        checkout = self._checkout(repo, name)
        with checkout.locked():
            return _collect(checkout, checkout.ready(), message, exclude, hooks)[0]

    @translate_os_errors()
    def status(self, repo: Repo, name: str, base: CommitId, kept_in: CommitId | None) -> WorktreeStatus:
        """Return the status, with uncommitted changes included. For a deleted worktree, report what git still has."""
        checkout = self._checkout(repo, name)
        with checkout.locked():
            work = rescue.find_work(checkout, None, base)
            assert work
            risk = rescue.at_risk(checkout, work, [kept_in, base])
            return WorktreeStatus(
                head=work.head,
                dirty=risk.dirty,
                ahead_of_base=rescue.count_commits(checkout.user_repo, [work.head], [base]),
                changes=changes_between(checkout.user_repo, merge_base(checkout.user_repo, base, work.head), work.tree),
                unmerged=rescue.describe(risk),
            )

    @translate_os_errors()
    def remove(
        self, repo: Repo, name: str, branch: str | None, kept_in: CommitId | None, *, keep_branch: bool = False
    ) -> str | None:
        checkout = self._checkout(repo, name)
        with checkout.locked():
            if checkout.intact():
                # This waits for any git process in the worktree, which may be writing a commit.
                checkout.ready()
            # Read the tip before saving, so that the branch is not deleted if it moves in the meantime.
            found = refs.branch_at(checkout.user_repo, HEADS + branch) if branch and not keep_branch else None
            saved = rescue.save(checkout, branch, kept_in)
            checkout.delete_files()
            if found:
                refs.delete_branch(checkout.user_repo, found, leaving=checkout.registered_path())
            checkout.destroy()
            record_file(self._git, name).unlink(missing_ok=True)
            return saved

    @translate_os_errors()
    def show(self, repo: Repo, name: str, commit: CommitId) -> Path:
        checkout = self._checkout(repo, name)
        with checkout.locked():
            reset(checkout, commit)
        return checkout.path

    @translate_os_errors()
    def discard(self, repo: Repo, name: str) -> None:
        checkout = self._checkout(repo, name)
        with checkout.locked():
            checkout.destroy()

    @translate_os_errors()
    def set_rules(self, repo: Repo, name: str, rules: WorkRules, given: Sequence[CommitId]) -> None:
        checkout = self._checkout(repo, name)
        with checkout.locked():
            update_record(self._git, name, rules=rules, given=tuple(given))
            if rules.copy and read_record(self._git, name).from_setup is None:
                copies = GitCheckouts(self._git).ignored_files(repo, rules.copy)
                before_work.record_copies(checkout.user_repo, name, copies, given[0])

    @translate_os_errors()
    def set_subjects(self, repo: Repo, name: str, subjects: MergeSubjects) -> None:
        with self._checkout(repo, name).locked():
            update_record(self._git, name, subjects=subjects)

    @translate_os_errors()
    def record_setup(self, repo: Repo, name: str, exclude: Sequence[str]) -> None:
        checkout = self._checkout(repo, name)
        with checkout.locked():
            if read_record(self._git, name).from_setup is None:
                context = checkout.ready()
                before_work.record_setup(context, context.run("rev-parse", "--verify", "HEAD").line, exclude)

    @translate_os_errors()
    def preview(self, repo: Repo, name: str, exclude: Sequence[str]) -> HandInPreview:
        checkout = self._checkout(repo, name)
        with checkout.locked():
            context = checkout.ready()
            return preview(context, checkout.user_repo, context.run("rev-parse", "--verify", "HEAD").line, exclude)

    @translate_os_errors()
    def draft_diff(self, repo: Repo, name: str) -> DraftDiff | None:
        return draft_diff(self._checkout(repo, name))

    @translate_os_errors()
    def left_out(self, repo: Repo, name: str) -> tuple[LeftOut, ...]:
        return tuple(left_out_files.saved(self._git, name))

    def rescue_folder(self, name: str) -> Path | None:
        folder = self._git.home / "rescued" / name
        return folder if folder.is_dir() else None


def _create(checkout: CheckoutDir, at: CommitId, branch: str | None) -> None:
    """Create the worktree and, if necessary, its branch. If that fails, delete a branch that this call created."""
    user_repo = checkout.user_repo
    tip = refs.value(user_repo, HEADS + branch) if branch else None
    rescue.save_leftovers(checkout, tip or at)
    if branch is None:
        checkout.create(at, detach=True, finish=lambda context: update_metadata(context.git_dir, base=at))
        return
    refs.ensure_branch(user_repo, branch, at)
    try:
        checkout.create(
            branch, detach=False, finish=lambda context: update_metadata(context.git_dir, base=at, branch=branch)
        )
    except WorkswornError:
        if tip is None and (made := refs.branch_at(user_repo, HEADS + branch)) and made.tip == at:
            refs.delete_branch(user_repo, made)
        raise


def _collect(
    checkout: CheckoutDir, context: RepoContext, message: str, exclude: Sequence[str], hooks: bool, retries: int = 2
) -> tuple[CommitId, Mapping[str, Omission]]:
    """Commit the worktree's changes, if there are any. Return HEAD, and the files that it leaves out."""
    refuse_unresolved(context)
    head = return_to_own_branch(context)
    metadata = read_metadata(context.git_dir)
    if not (context.git_dir / "index").exists():
        sparse.read_tree(context, head)
    if not read_record(context.git, checkout.path.name).rules.by_hand:
        update_record(context.git, checkout.path.name, excluded=tuple(exclude))
    screening = Screening(context, checkout.user_repo, head, exclude).stage()
    left_out_files.save(context, screening.omitted)
    if (
        read_heads(context, "MERGE_HEAD")
        or context.run("diff-index", "--cached", "--quiet", head, "--", ok=(0, 1)).code
    ):
        folder = checkout.user_repo.hooks_folder() if hooks else None
        screened = screening.tree() if folder and (screening.omitted or (folder / "pre-commit").exists()) else None
        try:
            head = _commit(context, message, folder)
        except Fault:
            if not (screened and retries) or screened_tree(context, checkout.user_repo, head, exclude)[0] == screened:
                raise
            # A formatter has fixed files, and failed so that they get staged.
            return _collect(checkout, context, message, exclude, hooks, retries - 1)
        if screened and screening.omitted and screened != context.tree(head):
            # A hook staged files, as with `git add --all`, and they may be those that were left out.
            return _collect(checkout, context, message, exclude, hooks=False)
    if metadata.merge:
        update_metadata(context.git_dir, merge=None)
    return clean_history(screening.around, head, {*screening.omitted, *screening.unconverted}), screening.omitted


def _commit(context: RepoContext, message: str, hooks: Path | None) -> CommitId:
    """``hooks`` is the folder of the user's own checkout, never one whose hooks an agent could have edited."""
    refs.clear_stale_ref_lock(context, context.run("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).line)
    locale = {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")} if hooks else {}
    options = ("--quiet", "--cleanup=whitespace", "--allow-empty-message", "--file=-")
    committing = context.using({**IN_UTF8, "core.hooksPath": str(hooks or os.devnull)}, **locale)
    committing.run("commit", *options, "--verify" if hooks else "--no-verify", stdin=message_bytes(message), slow=True)
    return CommitId(context.run("rev-parse", "HEAD").line)
