"""The steps of staging a worktree's files, including those that ``git add --all`` would skip."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from worksworn.adapters.git import sparse
from worksworn.adapters.git.disk import scratch_dir
from worksworn.adapters.git.merge.conflicts import read_heads
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import (
    ABSENT,
    GITLINK,
    Entry,
    absent,
    listed,
    nul_terminated,
    path_list,
    set_entries,
)
from worksworn.adapters.git.worktree.untouched import edits, untouched_edits


def clear_index_flags(context: RepoContext, *, include_absent: bool = False) -> None:
    """Clear the assume-unchanged and skip-worktree flags, which hide edits from git.

    Files that a sparse checkout omits keep their flag, so that they do not look deleted, unless ``include_absent`` is
    set.
    """
    flagged: list[bytes] = []
    # Collect the records as they arrive, because a large sparse checkout has more than the output limit allows.
    context.run("ls-files", "-v", "-z", keep=lambda r: flagged.append(r) if r[:1] in b"hSs" else None, slow=True)
    paths = [
        record[2:]
        for record in flagged
        if include_absent or record[:1] == b"h" or os.path.lexists(context.directory / os.fsdecode(record[2:]))
    ]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if paths else ():
        context.run("update-index", flag, "-z", "--stdin", stdin=nul_terminated(paths), slow=True)


def stage_all_but_content(context: RepoContext) -> dict[str, Entry]:
    """Stage deletions, modes and submodules' commits. Return the edited files, with their modes and staged blobs."""
    clear_index_flags(context)
    found = edits(context)
    same = untouched_edits(context, found)
    entries, links, edited = {}, [], {}
    for path, old, new, status in found:
        # A repository that has replaced a file is staged later, as its files.
        if new.mode == ABSENT or (new.mode == GITLINK and status == "T"):
            entries[path] = absent(old.id)
        elif new.mode == GITLINK:
            links.append(path)
        elif path not in same:
            edited[path] = Entry(new.mode, old.id)
        elif new.mode != old.mode:
            entries[path] = Entry(new.mode, old.id)
    set_entries(context, entries)
    stage_files(context, links)
    return edited


def stage_files(context: RepoContext, paths: Collection[str]) -> None:
    if paths:
        options = ("--add", "--remove", "--replace", "-z", "--stdin")
        context.run("update-index", *options, stdin=path_list(sorted(paths)), slow=True)


def untracked_files(context: RepoContext, any_id: str, *options: str) -> set[str]:
    """List the files that the index lacks, including those in nested repositories."""
    # For a nested repository, git would store no files, only the id of a commit that exists nowhere else. But git
    # treats a folder as ordinary once the index has a path in it, so add a placeholder for as long as it lists them.
    placeholders: set[str] = set()
    while True:
        paths = listed(context, "ls-files", "--others", "-z", *options)
        if not (nested := {f"{path}.worksworn-stand-in" for path in paths if path.endswith("/")} - placeholders):
            break
        set_entries(context, dict.fromkeys(nested, Entry("100644", any_id)))
        placeholders |= nested
    set_entries(context, dict.fromkeys(placeholders, absent(any_id)))
    return {path for path in paths if not path.endswith("/")}


@contextmanager
def temporary_index(context: RepoContext, head: str, *, copied: bool = True) -> Iterator[RepoContext]:
    """Yield the context with a throwaway index.

    This is a copy of the real index if ``copied`` is set and there is one, and is otherwise built from ``head``.
    """
    with scratch_dir(context.git) as folder:
        temporary = context.using({"core.splitIndex": "false"}, GIT_INDEX_FILE=str(folder / "index"))
        if copied and (context.git_dir / "index").exists():
            # Preserve the modification time, which git uses to decide which cached entries it can trust.
            shutil.copy2(context.git_dir / "index", folder / "index")
        else:
            sparse.read_tree(temporary, head)
        yield temporary


def exclude_paths(context: RepoContext, head: str, paths: Sequence[str]) -> None:
    """Reset these paths in the index to their state in ``head``, except those that a merge in progress changes."""
    for theirs in read_heads(context, "MERGE_HEAD") if paths else ():
        brought = context.run("diff-tree", "-r", "-z", "--name-only", "--merge-base", head, theirs, slow=True).paths
        within = {str(part) for path in map(PurePosixPath, brought) for part in (path, *path.parents)}
        paths = [path for path in paths if path not in within]
    if paths:
        specs = nul_terminated(f":(literal){path}".encode(errors="surrogateescape") for path in paths)
        context.run("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", head, stdin=specs, slow=True)
