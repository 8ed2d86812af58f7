"""The checkouts in which checks run. They hold nobody's work, so they are reset and thrown away freely."""

from collections.abc import Sequence
from pathlib import Path

from worksworn.adapters.git.command import Git, failure
from worksworn.adapters.git.disk import delete, disk_faults
from worksworn.adapters.git.repo_context import RepoContext, locate
from worksworn.adapters.git.worktree.checkout_dirs import NOT_SPARSE, UNFINISHED, Folder, folder_path
from worksworn.adapters.git.worktree.staging import reveal
from worksworn.adapters.git.worktree.submodules import fill_submodules
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId

_CLEANING_ROUNDS = 20


class GitCheckouts:
    def __init__(self, git: Git) -> None:
        self._git = git

    def path(self, name: str) -> Path:
        return folder_path(self._git, "checkouts", name)

    def tree(self, repo: Repo, commit: CommitId) -> str:
        return locate(self._git, repo).tree(commit)

    @disk_faults()
    def reset(self, repo: Repo, name: str, commit: CommitId) -> Path:
        """Make or reuse a detached checkout with exactly that commit's files. Ignored files are left."""
        folder = Folder.of(self._git, repo, self.path(name))
        with folder.locked():
            return reset(folder, commit).directory

    @disk_faults()
    def ignored(self, repo: Repo, directory: Path) -> list[str]:
        """The ignored paths in a checkout or worktree of ours. An ignored folder is one path, with no final slash."""
        options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules", "--ignored=matching", "-unormal")
        site = Folder.of(self._git, repo, directory).ready()
        listed = site.run("status", *options, keep=lambda entry: entry.startswith(b"!! "), slow=True)
        return [entry[3:].removesuffix("/") for entry in listed.paths]

    def ignored_files(self, repo: Repo, patterns: Sequence[str]) -> list[str]:
        """The ignored, untracked files of the user's checkout that match a path, folder or glob from its top."""
        if not patterns:
            return []
        globs = (f":(glob){pattern}" for pattern in patterns)
        options = ("--others", "--ignored", "--exclude-standard", "-z")
        site = locate(self._git, repo)
        return site.run("ls-files", *options, "--", *globs, keep=lambda path: path[-1:] != b"/", slow=True).paths

    @disk_faults()
    def init_submodules(self, repo: Repo, directory: Path) -> None:
        """Put the submodules at their recorded commits, dropping any edits in them.

        One that the user's checkout lacks is cloned from its URL, as ``git submodule update --init`` does.
        """
        folder = Folder.of(self._git, repo, directory)
        fill_submodules(folder.ready(), folder.user)

    @disk_faults()
    def discard(self, repo: Repo, name: str) -> None:
        folder = Folder.of(self._git, repo, self.path(name))
        with folder.locked():
            folder.destroy_copy_in_home()
            folder.destroy()


def reset(folder: Folder, commit: CommitId) -> RepoContext:
    folder.destroy_copy_in_home()
    if folder.whole() is None:
        return folder.make(commit, detach=True)
    site = folder.ready().using(NOT_SPARSE)
    for leftover in (*(site.git_dir / name for name in UNFINISHED), *site.git_dir.glob("BISECT_*")):
        delete(leftover)
    # Detached first: a check may have switched to a branch, which the reset would move.
    site.run("update-ref", "--no-deref", "--", "HEAD", commit)
    reveal(site, absent_too=True)
    site.run("reset", "--hard", "--quiet", slow=True)
    # Deleting an untracked .gitignore uncovers the files that it hid.
    for _ in range(_CLEANING_ROUNDS):
        site.run("clean", "-ffdq", slow=True)
        if not _has_untracked(site):
            return site
    raise failure(f"Files keep appearing in {folder.path}; end the process that writes them")


def _has_untracked(site: RepoContext) -> bool:
    options = ("--others", "--exclude-standard", "--directory", "--no-empty-directory", "-z")
    return bool(site.run("ls-files", *options, cut=True, slow=True).out)
