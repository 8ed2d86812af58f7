"""The steps of a recipe's setup. Each faults with ``setup_failed``."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from worksworn.adapters.checks.shell import Shell
from worksworn.adapters.git import GitCheckouts
from worksworn.adapters.transcripts_and_artifacts import make_folder, replacing
from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.git_facts import Repo

SETUP_FAILED = "setup_failed"


def has_submodules(directory: Path) -> bool:
    return (directory / ".gitmodules").exists()


def update_submodules(checkouts: GitCheckouts, repo: Repo, directory: Path) -> None:
    try:
        checkouts.init_submodules(repo, directory)
    except Fault as fault:
        raise Fault(SETUP_FAILED, f"cannot fill the submodules (`submodules = false` skips them): {fault}") from fault


def copy_files(source: Path, paths: Sequence[str], directory: Path) -> None:
    """A file that is already there stays, whether the commit has it or an agent edited it."""
    copied = {Path(os.path.realpath(source), path) for path in paths}
    for path in paths:
        target = directory / path
        if os.path.lexists(target):
            continue
        if not Path(os.path.realpath(target)).is_relative_to(os.path.realpath(directory)):
            raise Fault(SETUP_FAILED, f"cannot copy {path!r}: a link on its way leads out of {directory}; remove it")
        try:
            _copy(source / path, target, copied)
        except OSError as error:
            raise Fault(SETUP_FAILED, f"cannot copy {path!r}: {error}; mend it, or take it out of `copy`") from error


def _copy(source: Path, target: Path, copied: set[Path]) -> None:
    # A link to a file stays a link only among the copies. Any other would dangle, or lead to the person's own file.
    among_copies = source.is_symlink() and not source.readlink().is_absolute() and source.resolve() in copied
    if among_copies or not source.is_file():
        make_folder(target.parent)
        target.symlink_to(source.readlink())
        return
    with source.open("rb") as original, replacing(target) as copy:
        shutil.copyfileobj(original, copy)
        os.fchmod(copy.fileno(), source.stat().st_mode & 0o700)


def run_commands(shell: Shell, commands: Sequence[str], timeout_s: float) -> None:
    for command in commands:
        result = shell.run("setup", command, timeout_s)
        if not result.passed:
            ending, log = result.outcome.replace("_", " "), shell.home / str(result.output_ref)
            raise Fault(SETUP_FAILED, f"the setup command {command!r} {ending} (see {log}):\n{result.output}".rstrip())
