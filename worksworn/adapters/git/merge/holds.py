"""Hidden refs that keep a commit from ``git gc``, whatever happens to the branch that it is on."""

from worksworn.adapters.git import refs
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.value_objects.ids import CommitId

HELD = "refs/worksworn/held/"


def hold(context: RepoContext, name: str, commit: CommitId) -> None:
    # Never move the ref back, because a runner that was frozen may call this with an old commit.
    while (held := refs.value(context, HELD + name)) != commit and not (held and context.contains(held, commit)):
        if refs.move(context, HELD + name, held, commit):
            return


def release(context: RepoContext, name: str) -> None:
    if held := refs.value(context, HELD + name):
        refs.move(context, HELD + name, held, None)
