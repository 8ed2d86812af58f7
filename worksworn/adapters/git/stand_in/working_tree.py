"""Commits the user's working tree in the stand-in directory."""

import os
from collections.abc import Iterator, Sequence

from worksworn.adapters.git.merge.commits import OUR_IDENTITY, commit_tree
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import listed
from worksworn.adapters.git.worktree.staging import stage_all_but_content, stage_files, temporary_index
from worksworn.domain.value_objects.file_names import folders_of, is_generated
from worksworn.domain.value_objects.ids import CommitId

_SETTINGS = {"core.hooksPath": os.devnull, "core.safecrlf": "false", "index.sparse": "false"}
_MARKS = ("/pyvenv.cfg", "/conda-meta/history", "/CACHEDIR.TAG")
"""Files that mark a folder as an environment or a cache, whatever its name."""


def commit_working_tree(stand_in: RepoContext, parents: Sequence[CommitId]) -> CommitId:
    """Return a commit with the staged, unstaged and untracked files, or the first parent if that has the same."""
    with temporary_index(stand_in.using(_SETTINGS, **OUR_IDENTITY), parents[0]) as draft:
        edited = stage_all_but_content(draft)
        stage_files(draft, {*edited, *_new_files(draft)})
        tree = draft.run("write-tree", "--missing-ok", slow=True).line
        return parents[0] if tree == draft.tree(parents[0]) else commit_tree(draft, tree, parents, "The working tree")


def _new_files(context: RepoContext) -> Iterator[str]:
    """Yield the untracked files, except for nested repositories, caches and installed packages."""
    untracked = listed(context, "ls-files", "--others", "--exclude-standard", "-z")
    tracked = {folder for path in listed(context, "ls-files", "-z") for folder in folders_of(path)} if untracked else ()
    marked = {path.removesuffix(mark) for path in untracked for mark in _MARKS if path.endswith(mark)}
    for path in untracked:
        # A folder that the repository tracks is the project's own, even if it is called node_modules.
        new_folders = [folder for folder in folders_of(path) if folder not in tracked]
        new_part = "/".join(path.split("/")[-1 - len(new_folders) :])
        if not (path.endswith("/") or is_generated(new_part)) and marked.isdisjoint(new_folders):
            yield path
