"""Saves the commits that a borrower left off our branch, such as stashes, and lists them for the review."""

import os

from attrs import evolve, frozen

from worksworn.adapters.git import refs
from worksworn.adapters.git.command import readable
from worksworn.adapters.git.hand_in.own_commits import without_copies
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
    commits = {without_copies(context, context.directory.name, commit): what for commit, what in commits.items()}
    for commit in commits:
        refs.move(context, _ref(context, commit), None, CommitId(commit))
    if commits:
        described = {commit: readable(os.fsencode(what)) for commit, what in commits.items()}
        update_metadata(context.git_dir, aside=read_metadata(context.git_dir).aside | described)


def set_aside(context: RepoContext) -> list[SetAside]:
    """Return what was saved from this worktree's sessions, and is still missing from its HEAD."""
    saved = read_metadata(context.git_dir).aside.items()
    # Git needs an existing working directory, and the worktree's folder may be gone.
    own_refs = evolve(context, directory=context.git_dir)
    head = own_refs.commit("HEAD") if saved else None
    missing = ((commit, what) for commit, what in saved if not (head and own_refs.contains(head, commit)))
    return [SetAside(_ref(context, commit), commit, what) for commit, what in missing]


def _ref(context: RepoContext, commit: str) -> str:
    return f"{ASIDE_REFS}{context.directory.name}/{commit[:12]}"
