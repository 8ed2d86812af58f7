"""The parts of setup: checking out submodules, copying files and running commands.

Each faults with ``setup_failed``.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from worksworn.adapters.checks.shell import Shell
from worksworn.adapters.git import GitCheckouts
from worksworn.adapters.private_files import atomic_write, make_folder
from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.git_facts import Repo

SETUP_FAILED = "setup_failed"


def has_submodules(directory: Path) -> bool:
    return (directory / ".gitmodules").exists()


def update_submodules(checkouts: GitCheckouts, repo: Repo, directory: Path) -> None:
    try:
        checkouts.init_submodules(repo, directory)
    except Fault as fault:
        message = f"Cannot check out the submodules. To skip them, set `submodules = false` in worksworn.toml. {fault}"
        raise Fault(SETUP_FAILED, message) from fault


def copy_files(source: Path, paths: Sequence[str], directory: Path) -> None:
    """Copy ``paths`` from ``source`` into ``directory``, without overwriting a committed or edited file."""
    copied = {Path(os.path.realpath(source), path) for path in paths}
    for path in paths:
        target = directory / path
        if os.path.lexists(target):
            continue
        if not Path(os.path.realpath(target)).is_relative_to(os.path.realpath(directory)):
            raise Fault(
                SETUP_FAILED,
                f"Cannot copy {path!r}: a symlink in its path leads out of {directory}. Remove that symlink.",
            )
        try:
            _copy(source / path, target, copied)
        except OSError as error:
            message = f"Cannot copy {path!r}: {error}. Fix the file, or remove it from `copy` in worksworn.toml."
            raise Fault(SETUP_FAILED, message) from error


def _copy(source: Path, target: Path, copied: set[Path]) -> None:
    # Keep a symlink to a file only if it is relative and its target is copied too. Any other would dangle or point to
    # the user's own file, so its content is copied instead.
    among_copies = source.is_symlink() and not source.readlink().is_absolute() and source.resolve() in copied
    if among_copies or not source.is_file():
        make_folder(target.parent)
        target.symlink_to(source.readlink())
        return
    with source.open("rb") as original, atomic_write(target) as copy:
        shutil.copyfileobj(original, copy)
        os.fchmod(copy.fileno(), source.stat().st_mode & 0o700)


def run_commands(shell: Shell, commands: Sequence[str], timeout_s: float) -> None:
    for command in commands:
        result = shell.run("setup", command, timeout_s)
        if not result.passed:
            ending, log = result.outcome.replace("_", " "), shell.home / str(result.output_ref)
            raise Fault(SETUP_FAILED, f"The setup command {command!r} {ending} (see {log}):\n{result.output}".rstrip())
