"""The checkouts in which checks run. They hold nobody's work, so they are reset and thrown away freely."""

from collections.abc import Sequence
from pathlib import Path

from worksworn.adapters.git.command import Git, failure
from worksworn.adapters.git.disk import delete, translate_os_errors
from worksworn.adapters.git.repo_context import RepoContext, locate
from worksworn.adapters.git.worktree.checkout_dirs import IN_PROGRESS_DIRS, NOT_SPARSE, CheckoutDir, checkout_path
from worksworn.adapters.git.worktree.staging import clear_index_flags
from worksworn.adapters.git.worktree.submodules import update_submodules
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId

_CLEANING_ROUNDS = 20


class GitCheckouts:
    def __init__(self, git: Git) -> None:
        self._git = git

    def path(self, name: str) -> Path:
        return checkout_path(self._git, "checkouts", name)

    def tree(self, repo: Repo, commit: CommitId) -> str:
        return locate(self._git, repo).tree(commit)

    @translate_os_errors()
    def reset(self, repo: Repo, name: str, commit: CommitId) -> Path:
        """Make or reuse a detached checkout with exactly that commit's files. Ignored files are left."""
        checkout = CheckoutDir.of(self._git, repo, self.path(name))
        with checkout.locked():
            return reset(checkout, commit).directory

    @translate_os_errors()
    def ignored(self, repo: Repo, directory: Path) -> list[str]:
        """The ignored paths in a checkout or worktree of ours. An ignored folder is one path, with no final slash."""
        options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules", "--ignored=matching", "-unormal")
        context = CheckoutDir.of(self._git, repo, directory).ready()
        listed = context.run("status", *options, keep=lambda entry: entry.startswith(b"!! "), slow=True)
        return [entry[3:].removesuffix("/") for entry in listed.paths]

    def ignored_files(self, repo: Repo, patterns: Sequence[str]) -> list[str]:
        """The ignored, untracked files of the user's checkout that match a path, folder or glob from its top."""
        if not patterns:
            return []
        globs = (f":(glob){pattern}" for pattern in patterns)
        options = ("--others", "--ignored", "--exclude-standard", "-z")
        context = locate(self._git, repo)
        return context.run("ls-files", *options, "--", *globs, keep=lambda path: path[-1:] != b"/", slow=True).paths

    @translate_os_errors()
    def init_submodules(self, repo: Repo, directory: Path) -> None:
        """Put the submodules at their recorded commits, dropping any edits in them.

        One that the user's checkout lacks is cloned from its URL, as ``git submodule update --init`` does.
        """
        checkout = CheckoutDir.of(self._git, repo, directory)
        update_submodules(checkout.ready(), checkout.user_repo)

    @translate_os_errors()
    def discard(self, repo: Repo, name: str) -> None:
        checkout = CheckoutDir.of(self._git, repo, self.path(name))
        with checkout.locked():
            checkout.destroy_copy_in_home()
            checkout.destroy()


def reset(checkout: CheckoutDir, commit: CommitId) -> RepoContext:
    checkout.destroy_copy_in_home()
    if checkout.intact() is None:
        return checkout.create(commit, detach=True)
    context = checkout.ready().using(NOT_SPARSE)
    for leftover in (*(context.git_dir / name for name in IN_PROGRESS_DIRS), *context.git_dir.glob("BISECT_*")):
        delete(leftover)
    # Detached first: a check may have switched to a branch, which the reset would move.
    context.run("update-ref", "--no-deref", "--", "HEAD", commit)
    clear_index_flags(context, include_absent=True)
    context.run("reset", "--hard", "--quiet", slow=True)
    # Deleting an untracked .gitignore uncovers the files that it hid.
    for _ in range(_CLEANING_ROUNDS):
        context.run("clean", "-ffdq", slow=True)
        if not _has_untracked(context):
            return context
    raise failure(f"Files keep appearing in {checkout.path}; end the process that writes them")


def _has_untracked(context: RepoContext) -> bool:
    options = ("--others", "--exclude-standard", "--directory", "--no-empty-directory", "-z")
    return bool(context.run("ls-files", *options, truncate=True, slow=True).out)
