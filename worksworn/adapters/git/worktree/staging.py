"""Takes in every file that is not ignored, including those that ``git add --all`` passes over."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from worksworn.adapters.git.disk import scratch_dir
from worksworn.adapters.git.merge.conflicts import read_heads
from worksworn.adapters.git.repo_context import RepoContext


def nul_terminated(records: Iterable[bytes]) -> bytes:
    return b"".join(record + b"\0" for record in records)


def clear_index_flags(context: RepoContext, *, include_absent: bool = False) -> None:
    """Clear the index flags that hide a file's edits. What a sparse checkout left out stays hidden."""
    flagged = context.run("ls-files", "-v", "-z", keep=lambda record: record[:1] in b"hSs", slow=True).records
    paths = [
        record[2:]
        for record in flagged
        if include_absent or record[:1] == b"h" or os.path.lexists(context.directory / os.fsdecode(record[2:]))
    ]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if paths else ():
        context.run("update-index", flag, "-z", "--stdin", stdin=nul_terminated(paths), slow=True)


def stage_all(context: RepoContext) -> None:
    clear_index_flags(context)
    # Of a repository made inside ours, git would store a commit id that nobody else has, and no file.
    # It treats a folder as plain once the index has a path in it, and `add` drops that path again.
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
    """The same site with an index that can be thrown away: a copy of its own, or else that of ``head``."""
    with scratch_dir(context.git) as folder:
        temporary = context.using({"core.splitIndex": "false"}, GIT_INDEX_FILE=str(folder / "index"))
        if copied and (context.git_dir / "index").exists():
            # The copy keeps the file's time, from which git tells which entries it may trust.
            shutil.copy2(context.git_dir / "index", folder / "index")
        else:
            temporary.run("read-tree", head, slow=True)
        yield temporary


def exclude_paths(context: RepoContext, head: str, paths: Sequence[str]) -> None:
    """Stage these paths as ``head`` has them, whatever is on disk. What a merge brings is never left out."""
    for theirs in read_heads(context, "MERGE_HEAD") if paths else ():
        brought = context.run("diff-tree", "-r", "-z", "--name-only", "--merge-base", head, theirs, slow=True).paths
        within = {str(part) for path in map(PurePosixPath, brought) for part in (path, *path.parents)}
        paths = [path for path in paths if path not in within]
    if paths:
        listed = nul_terminated(f":(literal){path}".encode(errors="surrogateescape") for path in paths)
        context.run("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", head, stdin=listed, slow=True)


def write_working_tree(temporary: RepoContext) -> str:
    stage_all(temporary)
    return temporary.run("write-tree", slow=True).line
