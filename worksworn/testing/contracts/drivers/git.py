"""Drivers for the contract tests that need a git repository."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from shutil import rmtree
from typing import Protocol

from worksworn.adapters.git import Git, GitRepositories
from worksworn.config import Config
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId


class GitDriver(Protocol):
    """Creates repositories, and edits and reads their files as a user or an agent would.

    ``RealGit`` and ``FakeGit`` implement it. ``files`` maps each path to its text, and a text of None deletes the file.
    """

    def init(self, path: Path, files: Mapping[str, str]) -> Repo:
        """Create a repository in the empty folder ``path``, with one commit of ``files`` and ``main`` checked out."""

    def commit(self, repo: Repo, branch: str, files: Mapping[str, str | None]) -> CommitId:
        """Commit ``files`` on ``branch``, and return the commit's id.

        A new branch starts from ``main``. Unless the branch is ``main``, it must not be checked out.
        """

    def write(self, directory: Path, files: Mapping[str, str | None]) -> None:
        """Change files in a folder, without committing them."""

    def read_files(self, directory: Path) -> dict[str, str]:
        """Return the path and text of every file in a folder, except those in ``.git``."""

    def delete(self, directory: Path) -> None:
        """Delete a worktree's folder without telling git or the adapter."""

    def worktrees(self, repo: Repo) -> list[Path]:
        """Return the folders of the repository's worktrees, without its main checkout."""

    def files(self, repo: Repo, ref: str) -> dict[str, str]:
        """Return the path and text of every file in the commit that ``ref`` names."""

    def history(self, repo: Repo, branch: str) -> list[tuple[CommitId, tuple[CommitId, ...]]]:
        """Return the branch's first-parent history, newest first, as pairs of a commit and its parents."""


class RealGit:
    """The ``GitDriver`` that runs the ``git`` on ``PATH``, without the global and system git configuration.

    It keeps its own files in the folder ``scratch``.
    """

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def run(self, directory: str | Path, *arguments: str, text: str = "") -> str:
        """Run git in ``directory`` with ``text`` as input. Assert that it succeeds, and return its output."""
        variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(
            ["git", *arguments], cwd=directory, env=variables, input=text.encode(), capture_output=True, timeout=60
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    def init(self, path: Path, files: Mapping[str, str]) -> Repo:
        self.run(path, "init", "--initial-branch=main", "--template=")
        self.run(path, "config", "user.name", "Test")
        self.run(path, "config", "user.email", "test@example.invalid")
        self._commit_in(path, files)
        return GitRepositories(Git(self._scratch, Config())).find(path)

    def commit(self, repo: Repo, branch: str, files: Mapping[str, str | None]) -> CommitId:
        if branch == "main":
            self._commit_in(Path(repo.path), files)
        else:
            parent = branch if self.run(repo.path, "branch", "--list", branch) else "main"
            edits = "".join(
                f"D {path}\n" if text is None else f"M 644 inline {path}\n{_data(text)}" for path, text in files.items()
            )
            header = f"commit refs/heads/{branch}\ncommitter Test <test@example.invalid> now\n{_data(branch)}"
            script = f"{header}from refs/heads/{parent}^0\n{edits}"
            self.run(repo.path, "fast-import", "--quiet", "--date-format=now", text=script)
        return CommitId(self.run(repo.path, "rev-parse", branch).strip())

    def _commit_in(self, checkout: Path, files: Mapping[str, str | None]) -> None:
        self.write(checkout, files)
        self.run(checkout, "add", "--", *files)
        self.run(checkout, "commit", "--allow-empty", "--message=Change")

    def write(self, directory: Path, files: Mapping[str, str | None]) -> None:
        for name, text in files.items():
            path = Path(directory, name)
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")

    def read_files(self, directory: Path) -> dict[str, str]:
        found = {path.relative_to(directory): path for path in Path(directory).rglob("*") if path.is_file()}
        return {str(name): path.read_text("utf-8") for name, path in found.items() if name.parts[0] != ".git"}

    def delete(self, directory: Path) -> None:
        rmtree(directory)

    def worktrees(self, repo: Repo) -> list[Path]:
        lines = self.run(repo.path, "worktree", "list", "--porcelain", "-z").split("\0")[1:]
        return sorted(Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))

    def files(self, repo: Repo, ref: str) -> dict[str, str]:
        names = self.run(repo.path, "ls-tree", "-r", "-z", "--name-only", ref).split("\0")[:-1]
        return {name: self.run(repo.path, "cat-file", "blob", f"{ref}:{name}") for name in names}

    def history(self, repo: Repo, branch: str) -> list[tuple[CommitId, tuple[CommitId, ...]]]:
        lines = self.run(repo.path, "rev-list", "--first-parent", "--parents", branch, "--").splitlines()
        return [(CommitId(commit), tuple(map(CommitId, parents))) for commit, *parents in map(str.split, lines)]


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
