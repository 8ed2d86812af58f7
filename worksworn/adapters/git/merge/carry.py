"""Carries a change over to a history that lacks the commit that it was made on, and finds such rewritten commits."""

from worksworn.adapters.git.merge.commits import MergeConfig, commit_tree
from worksworn.adapters.git.merge.merge_tree import Merged, TreeMerger
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import listed
from worksworn.domain.value_objects.ids import OUR_PREFIXES, CommitId

_MERGES_OF_OURS = tuple(f"merge {prefix}" for prefix in OUR_PREFIXES)


def merge_from_base(
    trees: TreeMerger, context: RepoContext, merge_config: MergeConfig, onto: CommitId, base: CommitId, source: CommitId
) -> Merged:
    """Merge the trees of ``onto`` and ``source``, with ``base`` as the merge base whatever their histories are."""
    return trees.merge(context, merge_config, *stand_ins(context, base, onto, source))


def stand_ins(context: RepoContext, base: CommitId, one: CommitId, other: CommitId) -> tuple[CommitId, CommitId]:
    # merge-tree has --merge-base only from git 2.40. Two stand-ins whose only parent is the base have the same effect.
    ours, theirs = (commit_tree(context, f"{side}^{{tree}}", [base], f"Stand in for {side}") for side in (one, other))
    return ours, theirs


def former_tips(context: RepoContext, ref: str) -> set[CommitId]:
    log = ("log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%H %gs", "--ignore-missing", ref, "--")
    entries = (entry.partition(" ") for entry in listed(context, *log))
    # A fast-forward to one of our branches puts the work's own commits in the reflog.
    return {CommitId(commit) for commit, _, action in entries if not action.startswith(_MERGES_OF_OURS)}
