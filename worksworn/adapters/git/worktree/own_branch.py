"""Keeps the engine's commits off the user's branches, when someone has switched branch in one of our worktrees."""

from worksworn.adapters.git import refs
from worksworn.adapters.git.merge.conflicts import is_rebasing
from worksworn.adapters.git.refs import HEADS
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.metadata import read_metadata
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.ids import CommitId


def own_branch(context: RepoContext) -> str | None:
    """Return the full name of the branch that the worktree was created on, if it is on it or is rebasing it."""
    name = read_metadata(context.git_dir).branch
    return HEADS + name if name and (is_rebasing(context.git_dir) or _current(context)) else None


def return_to_own_branch(context: RepoContext) -> CommitId:
    """Make HEAD our branch or detached, without changing a file or moving another branch, and return its commit.

    Refuses with ``wrong_branch`` if the other branch lacks commits of ours, because its files would then undo them, and
    with ``worktree_vanished`` if HEAD has no commit.
    """
    head, current, name = context.commit("HEAD"), _current(context), read_metadata(context.git_dir).branch
    if head is None:
        problem = (
            f"Cannot commit in {context.directory}: its branch is gone. Clean up the worktree to save what is left."
        )
        raise Refused("worktree_vanished", problem)
    if not current or current == f"{HEADS}{name}":
        return head
    if name is None:
        context.run("update-ref", "--no-deref", "HEAD", head)
        return head
    tip = refs.value(context, HEADS + name)
    if (tip and not context.contains(head, tip)) or not refs.move(context, HEADS + name, tip, head):
        raise Refused(
            "wrong_branch",
            f"Cannot commit in {context.directory}: it was switched to {current.removeprefix(HEADS)}, which lacks"
            f" commits of its own branch. Run `git switch --merge {name}` there to take your edits along.",
        )
    context.run("symbolic-ref", "HEAD", HEADS + name)
    return head


def _current(context: RepoContext) -> str:
    return context.run("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).line
