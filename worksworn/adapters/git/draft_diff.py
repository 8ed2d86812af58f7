"""Builds the diff of a worktree in which a worker may be writing, from a throwaway index and object store."""

import os
from collections.abc import Collection
from contextlib import suppress

from worksworn.adapters.git.changes import changes_between, patch_for_files
from worksworn.adapters.git.command import readable
from worksworn.adapters.git.disk import scratch_dir
from worksworn.adapters.git.hand_in.preview import staged_by_borrower
from worksworn.adapters.git.hand_in.screening import Screening
from worksworn.adapters.git.hand_in.work_record import read_record
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.adapters.git.worktree.checkout_dirs import CheckoutDir
from worksworn.adapters.git.worktree.entries import path_list
from worksworn.adapters.git.worktree.nested_repos import without_filters
from worksworn.adapters.git.worktree.staging import stage_files, temporary_index
from worksworn.domain.errors import Fault
from worksworn.ports.draft_diffs import DraftDiff

_TRIES = 3


def draft_diff(checkout: CheckoutDir) -> DraftDiff | None:
    """Implement ``DraftDiffs.draft_diff``. It takes no lock, so a file can vanish under it: then it starts again."""
    for _ in range(_TRIES - 1):
        with suppress(Fault, OSError):
            return _read(checkout)
    return _read(checkout)


def _read(checkout: CheckoutDir) -> DraftDiff | None:
    # This is the linked worktree, never the session's private git directory, whose settings the agent can write.
    if (linked := checkout.intact()) is None:
        return None
    if read_record(linked.git, checkout.path.name).from_setup is None:
        # Setup is still running, so nothing here is the worker's.
        return None
    head = linked.run("rev-parse", "--verify", "HEAD").line
    with scratch_dir(linked.git) as objects:
        (objects / "info").mkdir()
        (objects / "info/alternates").write_bytes(bytes(linked.common_dir / "objects") + b"\n")
        harmless = _without_programs(linked).using({"core.fsync": "none"}, GIT_OBJECT_DIRECTORY=str(objects))
        with temporary_index(harmless, head) as context:
            screening = Screening(context, checkout.user_repo, head)
            # That list is as setup left it, and would hide later edits. The record's stamps tell setup's files too.
            screening.around.excluded = set()
            screening.judge(staged_by_borrower(linked))
            filtered = _filtered(context, screening.work)
            stage_files(context, screening.work - filtered)
            screening.around.restore(filtered)
            old, new = screening.around.baseline, screening.tree()
            changes = changes_between(context, old, new)
            patch = patch_for_files(context, old, new, changes, "open the file in the worker's folder.")
    edited = (path for path in sorted(filtered) if _is_newer_than_index(linked, path))
    return DraftDiff(changes, patch, tuple(readable(os.fsencode(path)) for path in edited))


def _without_programs(context: RepoContext) -> RepoContext:
    """Even the user's own filter or merge driver may be a script in the worktree, which the agent can rewrite."""
    drivers = context.run("config", "-z", "--name-only", "--get-regexp", r"^merge\..*\.driver$", ok=ANY_STATUS)
    return without_filters(context).offline().using(dict.fromkeys(drivers.paths, "false"))


def _filtered(context: RepoContext, paths: Collection[str]) -> set[str]:
    """Return the files that a filter converts. Unconverted, one could be gigabytes, or what the filter encrypts."""
    names = {key.split(".", 1)[1].rpartition(".")[0] for key in context.settings if key.startswith("filter.")}
    if not (names and paths):
        return set()
    fields = context.run("check-attr", "-z", "--stdin", "filter", stdin=path_list(paths), slow=True).paths
    return {path for path, name in zip(fields[::3], fields[2::3], strict=True) if name in names}


def _is_newer_than_index(linked: RepoContext, path: str) -> bool:
    """Without its filter, git takes a file for changed if it was checked out in the same second as the index."""
    with suppress(FileNotFoundError):
        return os.lstat(linked.directory / path).st_ctime_ns > (linked.git_dir / "index").stat().st_mtime_ns
    return True
