"""Carries what a borrower changed on another branch over to ours, as a cherry-pick would."""

import os
from pathlib import Path

from worksworn.adapters.git import sparse
from worksworn.adapters.git.isolation.pin import OUR_IDENTITY
from worksworn.adapters.git.isolation.private_dir import clear_state
from worksworn.adapters.git.merge.conflicts import record_conflicts, unmerged
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.adapters.git.worktree.entries import nul_terminated
from worksworn.adapters.git.worktree.staging import stage_all_but_content, stage_files

_PROBLEM = "it was made after a switch or a reset to other history, and conflicts with the worktree's own branch"


def commit_change(linked: RepoContext, private: Path, fork: str, tip: str) -> str:
    """Return a child of ``fork`` with the tracked files as they are on disk.

    Untracked files stay out, and stay on disk, unless checking out ``tip`` would overwrite them.
    """
    staged = linked.using({"core.splitIndex": "false"}, GIT_INDEX_FILE=str(private / "index"))
    (private / "index.lock").unlink(missing_ok=True)
    if not (private / "index").exists() or staged.run("ls-files", "--unmerged", ok=ANY_STATUS, truncate=True).code > 0:
        (private / "index").unlink(missing_ok=True)
        sparse.read_tree(staged, fork)
    stage_files(staged, stage_all_but_content(staged))
    if in_the_way := _in_the_way(staged, tip):
        listed = nul_terminated(b":(literal)" + os.fsencode(path) for path in in_the_way)
        options = ("--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
        staged.run("add", *options, stdin=listed, slow=True)
    tree = staged.run("write-tree", slow=True).line
    committer = linked.using(None, **OUR_IDENTITY)
    return committer.run("commit-tree", "-p", fork, "-m", "The change on another branch", tree).line


def _in_the_way(staged: RepoContext, tip: str) -> set[Path]:
    """Return the untracked files, and the folders, that are where ``tip`` has a file or needs a folder."""
    options = ("--cached", "--name-only", "--no-renames", "--ignore-submodules", "--diff-filter=D", "-z")
    wanted = map(Path, staged.run("diff-index", *options, tip, "--", slow=True).paths)
    found = set()
    for path in wanted:
        for part in (*reversed(path.parents[:-1]), path):
            file = staged.directory / part
            if file.is_symlink() or file.is_file() or (part == path and file.is_dir()):
                found.add(part)
                break
    return found


def apply_change(linked: RepoContext, tip: str, change: str) -> None:
    """Check out ``tip``, which is HEAD, with ``change`` staged on it. A clash leaves conflict markers."""
    linked.run("read-tree", "--reset", change, slow=True)
    linked.run("read-tree", "--reset", "-u", tip, slow=True)
    picked = linked.using(None, **OUR_IDENTITY).run("cherry-pick", "--no-commit", change, ok=ANY_STATUS, slow=True)
    clear_state(linked.git_dir)
    if paths := unmerged(linked):
        # No ref will keep the change's commit, so it cannot be named as a side.
        record_conflicts(linked, tip, tip, paths, problem=_PROBLEM)
    elif picked.code:
        raise picked.failure()
