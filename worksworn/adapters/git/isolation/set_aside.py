"""Saves the commits that a borrower left off our branch, such as stashes, and lists them for the review."""

import os

from attrs import frozen

from worksworn.adapters.git import refs
from worksworn.adapters.git.command import readable
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.metadata import read_metadata, update_metadata
from worksworn.domain.value_objects.ids import CommitId

ASIDE_REFS = "refs/worksworn/aside/"


@frozen
class SetAside:
    """A commit that was made in a worktree but not on its branch, and the ref that keeps it."""

    ref: str
    commit: str
    what: str
    """Where it was, such as "a stash" or "the branch fix"."""


def save(context: RepoContext, commits: dict[str, str]) -> None:
    """Give each of these described commits a ref. The refs outlive the worktree, as a rescue ref does."""
    for commit in commits:
        refs.move(context, _ref(context, commit), None, CommitId(commit))
    if commits:
        described = {commit: readable(os.fsencode(what)) for commit, what in commits.items()}
        update_metadata(context.git_dir, aside=read_metadata(context.git_dir).aside | described)


def set_aside(context: RepoContext) -> list[SetAside]:
    """Return what was saved from this worktree's sessions, and is still missing from its HEAD."""
    saved = read_metadata(context.git_dir).aside.items()
    return [
        SetAside(_ref(context, commit), commit, what) for commit, what in saved if not context.contains("HEAD", commit)
    ]


def _ref(context: RepoContext, commit: str) -> str:
    return f"{ASIDE_REFS}{context.directory.name}/{commit[:12]}"
