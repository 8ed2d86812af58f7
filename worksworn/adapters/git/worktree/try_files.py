"""Tells the user's edits in a try checkout from what its setup and its tests have left there."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from worksworn.adapters.git.hand_in.left_out_files import flagged
from worksworn.adapters.git.hand_in.screening import Screening
from worksworn.adapters.git.hand_in.work_record import read_record, stamp, update_record
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import listed
from worksworn.adapters.git.worktree.staging import temporary_index, untracked_files
from worksworn.domain.value_objects.adoption import is_test_output
from worksworn.domain.value_objects.file_names import DEPENDENCY_FOLDERS, is_generated
from worksworn.domain.value_objects.left_out import LeftOut, shortened

_NOT_EDITS = ("dependencies", "setup", "leftover")


def new_marker(context: RepoContext) -> Path:
    """Return the file that exists until the checkout's first setup has ended. Until then, nobody has been let in."""
    return context.git_dir / "worksworn-new"


def edited_tree(
    context: RepoContext, user_repo: RepoContext, head: str, reports: Sequence[str]
) -> tuple[str, tuple[LeftOut, ...]]:
    """Return the tree of ``head`` with the user's edits, and the edits that do not belong in a commit."""
    with temporary_index(context, head) as index:
        added = set(listed(index, "diff-index", "--cached", "--name-only", "-z", "--diff-filter=A", head, "--"))
        screening = Screening(index, user_repo, head).stage()
        around = screening.around
        output = [path for path in screening.work - added if path not in around.base and is_test_output(path, reports)]
        from_setup = around.record.from_setup or {}
        deleted = [path for path, was in from_setup.items() if not was and around.is_as_setup_left_it(path)]
        around.restore([*output, *deleted])
        omitted = {
            path: why
            for path, why in screening.omitted.items()
            if path not in screening.ignored and why.reason not in _NOT_EDITS
        }
        return screening.tree(), shortened(flagged(omitted))


@contextmanager
def recording_setup(context: RepoContext) -> Iterator[None]:
    """Note what the block creates or changes as setup's, unless the user has edited it."""
    is_first = new_marker(context).exists()
    before = {} if is_first else _stamps(context, *_differing(context))
    try:
        yield
    finally:
        known = read_record(context.git, context.directory.name).from_setup or {}
        changed, untracked = _differing(context)

        def is_setups(path: str) -> bool:
            if path in before:
                return before[path] == known.get(path) or (path in known and path in untracked)
            # The user may have saved a file of the repository while setup ran.
            return is_first or path in known or path in untracked or "lock" in os.path.basename(path)

        made = {path: now for path, now in _stamps(context, changed, untracked).items() if is_setups(path)}
        update_record(context.git, context.directory.name, from_setup=known | made)
        new_marker(context).unlink(missing_ok=True)


def as_setup_left_them(context: RepoContext, paths: Sequence[str]) -> list[str]:
    stamps = read_record(context.git, context.directory.name).from_setup or {}
    return [path for path in paths if stamps.get(path) == stamp(context.directory / path)]


def _differing(context: RepoContext) -> tuple[set[str], set[str]]:
    """Return the tracked files that differ from HEAD, and all untracked ones that no package manager installed."""
    head = context.run("rev-parse", "--verify", "HEAD").line
    with temporary_index(context, head) as index:
        index.run("update-index", "-q", "--refresh", ok=(0, 1), slow=True)
        changed = listed(index, "diff-index", "--name-only", "-z", "--ignore-submodules", head, "--")
        return set(changed), untracked_files(index, head, *(f"--exclude={name}/" for name in DEPENDENCY_FOLDERS))


def _stamps(context: RepoContext, changed: set[str], untracked: set[str]) -> dict[str, str]:
    paths = changed | {path for path in untracked if not is_generated(path)}
    return {path: stamp(context.directory / path) for path in paths}
