"""Stages every file that is not ignored, including files that ``git add --all`` would skip."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from worksworn.adapters.git import sparse
from worksworn.adapters.git.disk import scratch_dir
from worksworn.adapters.git.merge.conflicts import read_heads
from worksworn.adapters.git.repo_context import RepoContext


def nul_terminated(records: Iterable[bytes]) -> bytes:
    return b"".join(record + b"\0" for record in records)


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


def stage_all(context: RepoContext) -> None:
    clear_index_flags(context)
    # For a nested repository, git would store no files, only the id of a commit that exists nowhere else. But git
    # treats a folder as ordinary once the index has a path in it, so add a placeholder, which `git add` then removes.
    untracked = ("ls-files", "--others", "--exclude-standard", "-z")
    while nested := context.run(*untracked, keep=lambda path: path.endswith(b"/"), slow=True).records:
        empty = context.run("hash-object", "-w", "--stdin").out.strip()
        placeholders = (b"100644 %s\t%s.worksworn-stand-in" % (empty, folder) for folder in nested)
        context.run("update-index", "--replace", "-z", "--index-info", stdin=nul_terminated(placeholders))
        if context.run(*untracked, keep=nested.__contains__, slow=True).out:
            break
    context.run("add", "--all", "--sparse", "--no-ignore-errors", slow=True)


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
        listed = nul_terminated(f":(literal){path}".encode(errors="surrogateescape") for path in paths)
        context.run("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", head, stdin=listed, slow=True)


def write_working_tree(temporary: RepoContext) -> str:
    """Stage all files in a temporary index, and return the id of the resulting tree."""
    stage_all(temporary)
    return temporary.run("write-tree", slow=True).line
