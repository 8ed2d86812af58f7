"""Finds the two commits of a change in the user's checkout, without writing anything there."""

from attrs import frozen

from worksworn.adapters.git.disk import translate_os_errors, write_line
from worksworn.adapters.git.merge.conflicts import read_heads
from worksworn.adapters.git.repo_context import RepoContext, locate
from worksworn.adapters.git.stand_in.base_choice import BaseChoice, commit_named
from worksworn.adapters.git.stand_in.directory import stand_in_for
from worksworn.adapters.git.stand_in.working_tree import commit_working_tree
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId


@frozen
class Comparison:
    """A change from ``base`` to ``head``. Give ``repo`` only to adapters that have the same home."""

    repo: Repo
    base: CommitId
    head: CommitId
    is_empty: bool
    is_committed: bool
    """False if ``head`` holds uncommitted changes, and so lasts only as long as the home."""
    description: str


@translate_os_errors()
def compare(user: RepoContext, base: str | None, head: str | None) -> Comparison:
    """Compare ``head``, or else the working tree, with its base. Refuses with ``no_commit`` or ``invalid_base_ref``."""
    committed = user.commit("HEAD") if head is None else commit_named(user, head)
    if committed is None:
        raise Refused("no_commit", f"The repository at {user.directory} has no commit yet, so make one first.")
    repo = stand_in_for(user, committed)
    stand_in = locate(user.git, repo)
    merging = map(CommitId, read_heads(user, "MERGE_HEAD"))
    new = commit_working_tree(stand_in, (committed, *merging)) if head is None else committed
    choice = BaseChoice(user, stand_in, new)
    old = choice.default(is_working_tree=head is None) if base is None else choice.named(base)
    # As for a task, a sparse checkout then has every file that changed since the base.
    write_line(stand_in.git_dir / "HEAD", old.commit)
    described = f"{new[:12] if new == committed else 'the working tree'} with {old.commit[:12]}, {old.reason}"
    is_empty = stand_in.tree(old.commit) == stand_in.tree(new)
    return Comparison(repo, old.commit, new, is_empty, new == committed, described)
