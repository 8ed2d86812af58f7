"""Keeps the branches that a session was given from the user's ``git gc``, with one ref that lasts as long as the loan.

Git does not know who borrows its objects. Without the ref, a session that has switched to a branch would lose its
footing as soon as the user deleted that branch and pruned.
"""

from collections.abc import Iterable

from worksworn.adapters.git import refs
from worksworn.adapters.git.merge.commits import OUR_IDENTITY
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.domain.value_objects.ids import CommitId

_MOST_PARENTS = 1000


def pin(context: RepoContext, commits: Iterable[str]) -> None:
    """Keep the first thousand of these commits reachable, in place of those that were pinned before."""
    distinct = list(dict.fromkeys(commits))[:_MOST_PARENTS]
    options = ("-m", "Keep what a session of worksworn borrows", *(f"-p{commit}" for commit in distinct))
    # This fails if the user has just pruned one of them, which is no reason to stop the session.
    made = context.using(None, **OUR_IDENTITY).run("commit-tree", *options, f"{distinct[0]}^{{tree}}", ok=ANY_STATUS)
    if made.code == 0:
        refs.move(context, _ref(context), refs.value(context, _ref(context)), CommitId(made.line))


def unpin(context: RepoContext) -> None:
    if pinned := refs.value(context, _ref(context)):
        refs.move(context, _ref(context), pinned, None)


def _ref(context: RepoContext) -> str:
    return f"refs/worksworn/lent/{context.directory.name}"
