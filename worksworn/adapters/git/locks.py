"""Locks that serialise our git operations, and the cleanup of lock files that a killed git process leaves behind."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import psutil

from worksworn.adapters.file_lock import FileLock
from worksworn.adapters.git.command import Git, failure
from worksworn.adapters.git.disk import delete, home_subdir, read_line
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.processes import UNREADABLE

STALE_AFTER_S = 2
ADDING = "worksworn is adding "
"""The start of a worktree's lock reason during ``git worktree add``. The worktree's path follows it."""


@contextmanager
def _hold(git: Git, name: str, subject: Path) -> Iterator[None]:
    limit_s = git.config.git_merge_timeout_s + git.config.git_timeout_s
    lock = FileLock(home_subdir(git, "locks") / f"git-{name}", poll_s=0.005)
    with ExitStack() as held:
        try:
            held.enter_context(lock.hold(limit_s))
        except TimeoutError as error:
            raise failure(
                f"Cannot use {subject}: another worksworn process has kept it locked for {limit_s:g} s."
                " Wait for that process to finish, or end it, and try again."
            ) from error
        yield


@contextmanager
def folder_lock(git: Git, folder: Path) -> Iterator[None]:
    """Lock one checkout folder.

    Never hold two of these locks together, which could deadlock: folders are hashed onto a fixed set of lock files, so
    that the files do not accumulate.
    """
    with _hold(git, sha256(bytes(folder)).hexdigest()[:3], folder):
        yield


@contextmanager
def repository_lock(context: RepoContext) -> Iterator[None]:
    """Lock the repository's list of worktrees, and remove any worktree that a crash left partly added.

    Hold this lock to add, remove or list worktrees, because git fails when it reads a partly written one.
    """
    with _hold(context.git, context.repo_id, context.common_dir):
        roots = (context.git.home, context.git.checkout_root)
        for git_dir in worktree_git_dirs(context):
            reason = read_line(git_dir / "locked")
            # Worktrees are added only under this lock, so the process that wrote this reason has died.
            if reason.startswith(tuple(f"{ADDING}{root}/" for root in roots)):
                folder = Path(reason.removeprefix(ADDING))
                if folder.resolve().parent.parent in roots and len(list(folder.glob("*"))) <= 1:
                    delete(folder)
                remove_git_dir(git_dir)
        yield


def worktree_git_dirs(context: RepoContext) -> list[Path]:
    """Return the git directories of the repository's linked worktrees."""
    try:
        return list((context.common_dir / "worktrees").iterdir())
    except FileNotFoundError:
        return []


def remove_git_dir(git_dir: Path) -> None:
    """Unregister a linked worktree by deleting its git directory."""
    # Delete this file first. Git ignores a directory without it, so an interrupted deletion does no harm.
    (git_dir / "gitdir").unlink(missing_ok=True)
    delete(git_dir)


def clear_stale_locks(files: Iterable[Path]) -> None:
    """Wait for git's lock files to disappear, and delete any that stays unchanged for ``STALE_AFTER_S``."""
    for file in files:
        with suppress(FileNotFoundError, NotADirectoryError):
            first = file.stat()
            deadline = time.monotonic() + min(STALE_AFTER_S, first.st_mtime + STALE_AFTER_S - time.time())
            while file.stat().st_ctime_ns == first.st_ctime_ns:
                if time.monotonic() >= deadline:
                    file.unlink()
                time.sleep(0.02)


def wait_for_git(git: Git, folder: Path) -> None:
    """Wait until no git process is running in ``folder``, for at most ``git_timeout_s``.

    Such a process may have outlived an engine that was killed, or be a user's ``git commit`` that is waiting for its
    editor.
    """
    deadline = time.monotonic() + git.config.git_timeout_s
    while pids := [pid for pid in psutil.pids() if _is_git_running_in(pid, folder)]:
        if time.monotonic() > deadline:
            raise failure(f"Cannot use {folder}: git (process {pids[0]}) is running there. Try again when it finishes.")
        time.sleep(0.05)


def _is_git_running_in(pid: int, folder: Path) -> bool:
    with suppress(*UNREADABLE):
        process = psutil.Process(pid)
        return process.name() == "git" and Path(process.cwd()) == folder
    return False
