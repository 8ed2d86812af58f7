"""Takes in every file that is not ignored, including those that ``git add --all`` passes over."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from worksworn.adapters.git.disk import scratch
from worksworn.adapters.git.merge.conflicts import heads_in
from worksworn.adapters.git.repo_context import RepoContext


def nul_ended(records: Iterable[bytes]) -> bytes:
    return b"".join(record + b"\0" for record in records)


def reveal(site: RepoContext, *, absent_too: bool = False) -> None:
    """Clear the index flags that hide a file's edits. What a sparse checkout left out stays hidden."""
    flagged = site.run("ls-files", "-v", "-z", keep=lambda record: record[:1] in b"hSs", slow=True).records
    paths = [
        record[2:]
        for record in flagged
        if absent_too or record[:1] == b"h" or os.path.lexists(site.directory / os.fsdecode(record[2:]))
    ]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if paths else ():
        site.run("update-index", flag, "-z", "--stdin", stdin=nul_ended(paths), slow=True)


def stage_all(site: RepoContext) -> None:
    reveal(site)
    # Of a repository made inside ours, git would store a commit id that nobody else has, and no file.
    # It treats a folder as plain once the index has a path in it, and `add` drops that path again.
    untracked = ("ls-files", "--others", "--exclude-standard", "-z")
    while nested := site.run(*untracked, keep=lambda path: path.endswith(b"/"), slow=True).records:
        empty = site.run("hash-object", "-w", "--stdin").out.strip()
        stand_ins = (b"100644 %s\t%s.worksworn-stand-in" % (empty, folder) for folder in nested)
        site.run("update-index", "--replace", "-z", "--index-info", stdin=nul_ended(stand_ins))
        if site.run(*untracked, keep=nested.__contains__, slow=True).out:
            break
    site.run("add", "--all", "--sparse", "--no-ignore-errors", slow=True)


@contextmanager
def spare_index(site: RepoContext, head: str, *, copied: bool = True) -> Iterator[RepoContext]:
    """The same site with an index that can be thrown away: a copy of its own, or else that of ``head``."""
    with scratch(site.git) as folder:
        spare = site.using({"core.splitIndex": "false"}, GIT_INDEX_FILE=str(folder / "index"))
        if copied and (site.git_dir / "index").exists():
            # The copy keeps the file's time, from which git tells which entries it may trust.
            shutil.copy2(site.git_dir / "index", folder / "index")
        else:
            spare.run("read-tree", head, slow=True)
        yield spare


def leave_out(site: RepoContext, head: str, paths: Sequence[str]) -> None:
    """Stage these paths as ``head`` has them, whatever is on disk. What a merge brings is never left out."""
    for theirs in heads_in(site, "MERGE_HEAD") if paths else ():
        brought = site.run("diff-tree", "-r", "-z", "--name-only", "--merge-base", head, theirs, slow=True).paths
        within = {str(part) for path in map(PurePosixPath, brought) for part in (path, *path.parents)}
        paths = [path for path in paths if path not in within]
    if paths:
        listed = nul_ended(f":(literal){path}".encode(errors="surrogateescape") for path in paths)
        site.run("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", head, stdin=listed, slow=True)


def tree_of_files(spare: RepoContext) -> str:
    stage_all(spare)
    return spare.run("write-tree", slow=True).line
