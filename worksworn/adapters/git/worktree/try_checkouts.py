"""The git side of ``TryCheckouts``. The user works in these checkouts at any time, so reading one takes no lock."""

import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import psutil

from worksworn.adapters.git import refs, sparse
from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import delete, home_subdir, translate_os_errors
from worksworn.adapters.git.hand_in.before_work import record_copies
from worksworn.adapters.git.hand_in.work_record import update_record
from worksworn.adapters.git.merge.commits import commit_tree, read_merge_config, reproducible
from worksworn.adapters.git.merge.conflicts import is_rebasing, read_heads
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.adapters.git.worktree import rescue, try_files
from worksworn.adapters.git.worktree.checkout_dirs import CheckoutDir, worktree_path
from worksworn.adapters.git.worktree.entries import GITLINK, differences, listed
from worksworn.adapters.git.worktree.metadata import read_metadata, update_metadata
from worksworn.adapters.git.worktree.submodules import submodule_states, update_submodules
from worksworn.adapters.git.worktree.user_filters import for_reading
from worksworn.adapters.git.worktree.worktrees import GitWorktrees
from worksworn.adapters.private_files import private_opener
from worksworn.adapters.processes import UNREADABLE
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.left_out import WorkRules
from worksworn.ports.tries import CheckoutState


class GitTryCheckouts:
    """Implements all of ``TryCheckouts`` but the setup. ``clone`` gives this machine's clone of a repository."""

    def __init__(self, git: Git, clone: Callable[[Repo], Repo]) -> None:
        self._git = git
        self._clone = clone
        self._worktrees = GitWorktrees(git)

    def path(self, name: str) -> Path:
        return worktree_path(self._git, name)

    def _checkout(self, repo: Repo, name: str) -> CheckoutDir:
        return CheckoutDir.of(self._git, self._clone(repo), self.path(name))

    @contextmanager
    def using(self, repo: Repo, name: str, at: CommitId, recipe: Recipe) -> Iterator[None]:
        with self._use_lock(name, fcntl.LOCK_SH):
            self._create(self._checkout(repo, name), at, recipe)
            yield

    @translate_os_errors()
    def _create(self, checkout: CheckoutDir, at: CommitId, recipe: Recipe) -> None:
        def finish(context: RepoContext) -> None:
            update_metadata(context.git_dir, base=at)
            try_files.new_marker(context).touch()

        with checkout.locked():
            if checkout.intact() is None:
                rescue.save_leftovers(checkout, at)
                checkout.create(at, detach=True, finish=finish)
            update_record(self._git, checkout.path.name, rules=WorkRules(recipe.copy, recipe.work))

    @translate_os_errors()
    def follow(self, repo: Repo, name: str, commit: CommitId) -> bool:
        checkout = self._checkout(repo, name)
        if (context := checkout.intact()) is None or (head := context.commit("HEAD")) is None:
            return False
        base = read_metadata(context.git_dir).base
        with checkout.locked():
            # The checkout may have been given commits that the user has since taken off the task's branch.
            if head != commit and (head == base or not context.contains(head, commit)):
                has_own_commits = head != base and not context.contains(commit, head)
                if has_own_commits or _unfinished(context) or not _switch(checkout, head, commit):
                    return False
            if base != commit:
                update_metadata(context.git_dir, base=commit)
        return True

    def recording_setup(self, repo: Repo, name: str, copies: Sequence[str]) -> AbstractContextManager[None]:
        """Note that the ``copies`` of the user's files, and whatever the block leaves in the checkout, are no edits."""
        checkout = self._checkout(repo, name)
        with checkout.locked():
            context = checkout.ready()
            record_copies(checkout.user_repo, name, copies, context.run("rev-parse", "--verify", "HEAD").line)
        return try_files.recording_setup(context)

    def tracked(self, repo: Repo, name: str) -> tuple[CommitId, list[str]]:
        """Return the task's commit that the checkout was given, and the paths in its index."""
        context = self._checkout(repo, name).ready()
        return CommitId(read_metadata(context.git_dir).base or ""), listed(context, "ls-files", "-z")

    def is_new(self, repo: Repo, name: str) -> bool:
        return try_files.new_marker(self._checkout(repo, name).ready()).exists()

    @translate_os_errors()
    def state(self, repo: Repo, name: str, reports: Sequence[str], message: str = "") -> CheckoutState | None:
        if not self.path(name).is_dir():
            return None
        checkout = self._checkout(repo, name)
        if (context := checkout.intact()) is None or try_files.new_marker(context).exists():
            return None
        base = CommitId(read_metadata(context.git_dir).base or context.run("rev-parse", "--verify", "HEAD").line)
        # A new orphan branch has no commit yet.
        commit = head = context.commit("HEAD") or base
        reader = context if message else for_reading(context, checkout.user_repo)
        tree, left_out = try_files.edited_tree(reader, checkout.user_repo, head, reports)
        if tree != context.tree(head) and message:
            commit = commit_tree(checkout.user_repo, tree, [head], message, signed=read_merge_config(context).signs)
        elif tree != context.tree(head):
            commit = commit_tree(reproducible(checkout.user_repo), tree, [head], "Compare the edits")
        return CheckoutState(base, head, commit, left_out, _unfinished(context))

    @translate_os_errors()
    def commit(self, repo: Repo, name: str, state: CheckoutState) -> None:
        if state.commit == state.head:
            return
        checkout = self._checkout(repo, name)
        with checkout.locked():
            context = checkout.ready()
            if context.commit("HEAD") not in (state.head, None):
                message = f"Cannot adopt the edits in {checkout.path}: a commit was made there meanwhile. Try again."
                raise Refused("stale_adoption", message)
            # The index comes first, so that a crash in between leaves the edits staged.
            context.run("reset", "--quiet", state.commit, "--", ".", slow=True)
            # If the user has switched to a branch of their own, that branch stays where it is.
            old = state.head if context.commit("HEAD") else ""
            context.run("update-ref", "--no-deref", "-m", "worksworn adopt", "HEAD", state.commit, *filter(None, [old]))

    @translate_os_errors()
    def remove(self, repo: Repo, name: str, kept_in: CommitId) -> bool:
        checkout = self._checkout(repo, name)
        if not (checkout.has_files() or checkout.git_dir()):
            return True
        with suppress(BlockingIOError), self._use_lock(name, fcntl.LOCK_EX | fcntl.LOCK_NB):
            if not _has_process(checkout.path):
                self._worktrees.remove(self._clone(repo), name, None, kept_in)
                return True
        return False

    def saved(self, repo: Repo, name: str) -> Sequence[str]:
        ref, folder = rescue.RESCUE_REFS + name, self._worktrees.rescue_folder(name)
        has_ref = refs.value(self._checkout(repo, name).user_repo, ref)
        return [*([ref] if has_ref else []), *([str(folder)] if folder else [])]

    @contextmanager
    def _use_lock(self, name: str, mode: int) -> Iterator[None]:
        with translate_os_errors():
            file = open(home_subdir(self._git, "locks") / name, "a", opener=private_opener)  # noqa: SIM115
        with file:
            fcntl.flock(file, mode)
            yield


def _unfinished(context: RepoContext) -> str:
    heads = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
    if is_rebasing(context.git_dir):
        return "rebase"
    if (context.git_dir / "BISECT_START").exists():
        return "bisection"
    return next((operation for name, operation in heads.items() if read_heads(context, name)), "")


def _switch(checkout: CheckoutDir, head: CommitId, commit: CommitId) -> bool:
    """Check out ``commit`` and keep the uncommitted edits. Git refuses if it would have to overwrite one."""
    context = checkout.ready()
    if context.run("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).code == 0:
        return False
    changes = list(differences(context, "diff-tree", "-r", head, commit))
    moves_submodules = any(GITLINK in (change.old.mode, change.new.mode) for change in changes)
    submodules = [path for path, filled in submodule_states(context) if filled] if moves_submodules else []
    specs = (f":(literal){path}" for path in submodules)
    if submodules and context.run("status", "--porcelain", "--ignore-submodules=none", "--", *specs, slow=True).out:
        return False
    # What setup did to a file would stand in the way. Setup runs again if the file is one of its inputs.
    for path in try_files.as_setup_left_them(context, [change.path for change in changes]):
        delete(context.directory / path)
        context.run("checkout-index", "--quiet", "--index", "--", path, ok=(0, 1))
    options = ("--quiet", "--detach", "--no-overwrite-ignore")
    if context.run("checkout", *options, commit, "--", ok=ANY_STATUS, slow=True).code:
        return False
    sparse.check_out_work(context, checkout.user_repo)
    if submodules:
        update_submodules(context, checkout.user_repo, every=False)
    return True


def _has_process(folder: Path) -> bool:
    """Return whether a process runs in the checkout, or was started from a command that did."""
    folder = folder.resolve()
    for process in psutil.process_iter():
        with suppress(*UNREADABLE):
            if Path(process.cwd()).is_relative_to(folder):
                return True
            if process.pid != os.getpid() and process.environ().get("WORKSWORN_CHECKOUT") == str(folder):
                return True
    return False
