"""Carries what a borrower changed on another branch over to ours, as a cherry-pick would."""

import os
from pathlib import Path

from worksworn.adapters.git import sparse
from worksworn.adapters.git.isolation import set_aside
from worksworn.adapters.git.merge.commits import OUR_IDENTITY
from worksworn.adapters.git.merge.conflicts import record_conflicts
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
    tree, stages = _merge(linked, tip, change)
    paths = list(dict.fromkeys(stage.partition(b"\t")[2] for stage in stages))
    if paths:
        # Markers cannot hold both versions of a binary file.
        set_aside.save(linked, {change: "a change that conflicted after a switch of branch"})
    # The first call tells git which of the files on disk the second may replace or delete.
    linked.run("read-tree", "--reset", change, slow=True)
    linked.run("read-tree", "--reset", "-u", tree, slow=True)
    if paths:
        options = ("--force", "--ignore-skip-worktree-bits", "-z", "--stdin")
        linked.run("checkout-index", *options, stdin=nul_terminated(paths), ok=(0, 1), slow=True)
        removals = (b"0 %s\t%s" % (b"0" * len(tip), path) for path in paths)
        linked.run("update-index", "-z", "--index-info", stdin=nul_terminated([*removals, *stages]), slow=True)
        # The change's commit may be pruned, so it cannot be named as a side.
        record_conflicts(linked, tip, tip, map(os.fsdecode, paths), problem=_PROBLEM)


def _merge(linked: RepoContext, tip: str, change: str) -> tuple[str, list[bytes]]:
    """Return the merged tree, and the index entries of its conflicts. Unlike a cherry-pick, this reads no file."""
    # Give our files the change's parent, which makes that the merge base.
    options = ("-p", f"{change}^", "-m", "The worktree's own branch", f"{tip}^{{tree}}")
    ours = linked.using(None, **OUR_IDENTITY).run("commit-tree", *options).line
    done = linked.run("merge-tree", "--write-tree", "-z", "--no-messages", ours, change, ok=(0, 1), slow=True)
    if not done.records:
        raise done.failure()
    # Any output of a merge driver comes before the tree's id.
    return done.records[0][-len(tip) :].decode(), done.records[1:]
