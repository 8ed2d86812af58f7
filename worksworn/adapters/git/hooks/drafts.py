"""Turns a worktree's work into a draft for the pre-commit hook, and carries the hook's edits back.

The hook runs in a disposable checkout, so one that is killed while it has the work stashed can lose nothing.
"""

from collections.abc import Collection, Mapping, Sequence

from attrs import frozen

from worksworn.adapters.git.hand_in.screening import Screening
from worksworn.adapters.git.merge.commits import OUR_IDENTITY, commit_tree
from worksworn.adapters.git.merge.conflicts import read_heads, refuse_unresolved
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.checkout_dirs import NOT_SPARSE, CheckoutDir
from worksworn.adapters.git.worktree.entries import GITLINK, Entry, differences, listed, set_entries
from worksworn.adapters.git.worktree.own_branch import return_to_own_branch
from worksworn.adapters.git.worktree.staging import stage_files, temporary_index
from worksworn.adapters.git.worktree.untouched import edits, untouched_edits
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports.hooks import Draft


def draft_of(worktree: CheckoutDir, exclude: Sequence[str]) -> Draft | None:
    """Return all that the worker changed, committed or not, apart from what it merged, or None for nothing."""
    with worktree.locked():
        context = worktree.ready()
        refuse_unresolved(context)
        head = return_to_own_branch(context)
        with temporary_index(context, head) as temporary:
            screening = Screening(temporary, worktree.user_repo, head, exclude).stage()
            tree, baseline = screening.tree(), screening.around.baseline
        if tree == context.tree(baseline):
            return None
        ours, parents = context.using(None, **OUR_IDENTITY), [head, *map(CommitId, read_heads(context, "MERGE_HEAD"))]
        # After a merge, the baseline is only a tree.
        is_tree = baseline == context.tree(baseline)
        parent = commit_tree(ours, baseline, parents, "Merge") if is_tree else CommitId(baseline)
        return Draft(commit_tree(ours, tree, [parent], "Draft"), parent)


def apply_edits(worktree: CheckoutDir, exclude: Sequence[str], fixes: Mapping[str, Entry]) -> None:
    """Write these files into the worktree, except over one that is left out of its commit."""
    with worktree.locked():
        context = worktree.ready()
        head = context.run("rev-parse", "--verify", "HEAD").line
        with temporary_index(context, head) as temporary:
            screening = Screening(temporary, worktree.user_repo, head, exclude).stage()
            before = screening.tree()
            with temporary_index(context, before, copied=False) as fixed:
                set_entries(fixed, {path: entry for path, entry in fixes.items() if path not in screening.omitted})
                after = fixed.run("write-tree", slow=True).line
            # Otherwise git would delete the worker's files that are outside a sparse checkout's patterns.
            temporary.using(NOT_SPARSE).run("read-tree", "--reset", "-u", before, after, slow=True)


@frozen
class EditWatch:
    """Finds what a hook changes in the checkout of a draft."""

    checkout: RepoContext
    draft: Draft
    from_setup: Collection[str]

    @classmethod
    def start(cls, checkout: RepoContext, draft: Draft) -> "EditWatch":
        return cls(checkout, draft, _changed(checkout))

    def edits(self, staged: set[str], *, passed: bool) -> dict[str, Entry]:
        """Return the edits that belong in the commit, given the paths that the hook staged.

        A new file counts only if it was staged. So does a file outside the change, unless the hook failed over it.
        """
        context, draft = self.checkout, self.draft
        in_change = {change.path for change in differences(context, "diff-tree", "-r", draft.parent, draft.commit)}
        paths = [
            path
            for path, is_tracked in _changed(context).items()
            if path not in self.from_setup and (path in staged or (is_tracked and (path in in_change or not passed)))
        ]
        if not paths:
            return {}
        with temporary_index(context, draft.commit) as temporary:
            stage_files(temporary, paths)
            return {
                change.path: change.new for change in differences(temporary, "diff-index", "--cached", draft.commit)
            }


def _changed(context: RepoContext) -> dict[str, bool]:
    """Map each file that differs from the index, and is not ignored, to whether the index has it."""
    found = [edit for edit in edits(context) if GITLINK not in (edit.old.mode, edit.new.mode)]
    same = untouched_edits(context, [edit for edit in found if edit.old.mode == edit.new.mode])
    new = listed(context, "ls-files", "--others", "--exclude-standard", "-z")
    return {edit.path: True for edit in found if edit.path not in same} | {
        path: False for path in new if not path.endswith("/")
    }
