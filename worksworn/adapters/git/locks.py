"""Our locks, which end with their holder, and git's lock files, which a kill leaves behind."""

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


@contextmanager
def _hold(git: Git, name: str, subject: Path) -> Iterator[None]:
    limit_s = git.config.git_merge_timeout_s + git.config.git_timeout_s
    lock = FileLock(home_subdir(git, "locks") / f"git-{name}", poll_s=0.005)
    with ExitStack() as held:
        try:
            held.enter_context(lock.hold(limit_s))
        except TimeoutError as error:
            raise failure(f"Another worksworn process has been busy with {subject} for {limit_s:g} s") from error
        yield


@contextmanager
def folder_lock(git: Git, folder: Path) -> Iterator[None]:
    """Never take two at once: folders share a fixed number of lock files, so that none piles up."""
    with _hold(git, sha256(bytes(folder)).hexdigest()[:3], folder):
        yield


@contextmanager
def repository_lock(context: RepoContext) -> Iterator[None]:
    """Hold this to add, remove or list worktrees: git dies on one that is half written."""
    with _hold(context.git, context.repo_id, context.common):
        roots = (context.git.home, context.git.checkout_root)
        for git_dir in worktree_git_dirs(context):
            reason = read_line(git_dir / "locked")
            # Adding happens under this lock, so whoever wrote that reason is dead.
            if reason.startswith(tuple(f"{ADDING}{root}/" for root in roots)):
                folder = Path(reason.removeprefix(ADDING))
                if folder.resolve().parent.parent in roots and len(list(folder.glob("*"))) <= 1:
                    delete(folder)
                remove_git_dir(git_dir)
        yield


def worktree_git_dirs(context: RepoContext) -> list[Path]:
    """The git directories of the linked worktrees."""
    try:
        return list((context.common / "worktrees").iterdir())
    except FileNotFoundError:
        return []


def remove_git_dir(git_dir: Path) -> None:
    # Git passes over an entry without this file, however little of the rest is left.
    (git_dir / "gitdir").unlink(missing_ok=True)
    delete(git_dir)


def clear_stale_locks(files: Iterable[Path]) -> None:
    """Wait for git's lock files to go, and delete those that stay for longer than a write takes."""
    for file in files:
        with suppress(FileNotFoundError, NotADirectoryError):
            first = file.stat()
            deadline = time.monotonic() + min(STALE_AFTER_S, first.st_mtime + STALE_AFTER_S - time.time())
            while file.stat().st_ctime_ns == first.st_ctime_ns:
                if time.monotonic() >= deadline:
                    file.unlink()
                time.sleep(0.02)


def wait_for_git(git: Git, folder: Path) -> None:
    """Git outlives an engine that is killed, and a person's ``git commit`` waits for their editor."""
    deadline = time.monotonic() + git.config.git_timeout_s
    while pids := [pid for pid in psutil.pids() if _is_git_running_in(pid, folder)]:
        if time.monotonic() > deadline:
            raise failure(f"Another git (process {pids[0]}) is at work in {folder}; let it finish, then try again")
        time.sleep(0.05)


def _is_git_running_in(pid: int, folder: Path) -> bool:
    with suppress(*UNREADABLE):
        process = psutil.Process(pid)
        return process.name() == "git" and Path(process.cwd()) == folder
    return False
