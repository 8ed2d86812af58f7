"""The ``Integrator`` port on git. A clean merge needs no checkout, and takes two git calls within a batch."""

from collections.abc import Container, Sequence

from attrs import frozen

from worksworn.adapters.git import sparse
from worksworn.adapters.git.changes import merge_base
from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import translate_os_errors
from worksworn.adapters.git.hand_in import left_out_files
from worksworn.adapters.git.hand_in.screening import screened_tree
from worksworn.adapters.git.merge import advance_branch, carry, holds, vetoes
from worksworn.adapters.git.merge.arrival import find_arrival
from worksworn.adapters.git.merge.commits import MergeConfig, commit_tree, read_merge_config, reproducible
from worksworn.adapters.git.merge.conflicts import read_heads, refuse_unresolved, start_merge
from worksworn.adapters.git.merge.merge_tree import TreeMerger
from worksworn.adapters.git.refs import HEADS, new_name
from worksworn.adapters.git.repo_context import RepoContext, locate
from worksworn.adapters.git.worktree import rescue
from worksworn.adapters.git.worktree.checkout_dirs import CheckoutDir, worktree_path
from worksworn.adapters.git.worktree.metadata import CommittedState, read_metadata, update_metadata
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.message_text import with_trailers
from worksworn.ports import Arrival, Conflicted, TrialMerge


@frozen
class _LastMerge:
    """The latest merge commit that has not landed. A merge on top of it reuses these values and saves git calls."""

    commit: CommitId
    tree: str
    merge_config: MergeConfig


class GitIntegrator:
    """Implements ``Integrator`` and ``Landings``, whose docstrings describe each method."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._trees = TreeMerger()
        self._last_merges: dict[Repo, _LastMerge] = {}
        self._vetoed: set[CommitId] = set()

    @translate_os_errors()
    def merge(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | Conflicted:
        context = locate(self._git, repo)
        last = self._last_merges.pop(repo, None)
        last = last if last and last.commit == tip else None
        merge_config = last.merge_config if last else read_merge_config(context)
        merged = self._trees.merge(context, merge_config, tip, source)
        if merged.conflicts is not None:
            return Conflicted(merged.conflicts)
        # If the merge changed the tree, the tip cannot already contain the source, so that check is skipped.
        if (last is None or last.tree == merged.tree) and context.contains(tip, source):
            return tip
        commit = self._commit_to_land(context, merge_config, merged.tree, [tip, source], message)
        self._last_merges[repo] = _LastMerge(commit, merged.tree, merge_config)
        return commit

    @translate_os_errors()
    def squash(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | Conflicted:
        context = locate(self._git, repo)
        merge_config = read_merge_config(context)
        merged = self._trees.merge(context, merge_config, tip, source)
        if merged.conflicts is not None:
            return Conflicted(merged.conflicts)
        if merged.tree == context.tree(tip):
            return tip
        return self._commit_to_land(context, merge_config, merged.tree, [tip], message)

    @translate_os_errors()
    def try_merge(self, repo: Repo, tip: CommitId, source: CommitId, base: CommitId | None = None) -> TrialMerge:
        context = locate(self._git, repo)
        fixed = reproducible(context)
        sides = carry.stand_ins(fixed, base, tip, source) if base else (tip, source)
        merged = self._trees.merge(context, read_merge_config(context), *sides)
        return TrialMerge(commit_tree(fixed, merged.tree, [], "Try a merge"), merged.conflicts)

    def _commit_to_land(
        self, context: RepoContext, config: MergeConfig, tree: str, parents: Sequence[CommitId], message: str
    ) -> CommitId:
        # The same merge in the same second gives the same commit, which could never land.
        while (commit := commit_tree(context, tree, parents, message, signed=config.signs)) in self._vetoed:
            message = with_trailers(message.rstrip(), f"Worksworn-Replaces: {commit}")
        return commit

    def _conflict_worktree(self, repo: Repo, name: str) -> CheckoutDir:
        return CheckoutDir.of(self._git, repo, worktree_path(self._git, name))

    @translate_os_errors()
    def stage_conflict(self, repo: Repo, scene: str, tip: CommitId, source: CommitId) -> None:
        def conflict(context: RepoContext) -> None:
            start_merge(context, tip, source)
            sparse.check_out_work(context, checkout.user_repo)
            # An unedited conflict worktree holds no work to rescue, because repeating the merge recreates it.
            tree, _ = screened_tree(context, checkout.user_repo, tip)
            update_metadata(context.git_dir, base=tip, settled=(CommittedState(tip, tree, tip),))

        checkout = self._conflict_worktree(repo, scene)
        with checkout.locked():
            if checkout.intact() is None:
                rescue.save_leftovers(checkout, tip)
                checkout.create(tip, detach=True, finish=conflict)

    @translate_os_errors()
    def resolution(
        self, repo: Repo, scene: str, tip: CommitId, source: CommitId, message: str, exclude: Sequence[str] = ()
    ) -> CommitId:
        """Commit the conflict worktree's files with the parents ``tip`` and ``source``. The worktree is not changed."""
        checkout = self._conflict_worktree(repo, scene)
        with checkout.locked():
            context = checkout.ready()
            head = _require_both_sides(context, tip, source)
            refuse_unresolved(context)
            work, omitted = screened_tree(context, checkout.user_repo, head, exclude)
            left_out_files.save(context, omitted)
            tree = screened_tree(context, checkout.user_repo, head)[0] if exclude else work
            commit = self._commit_to_land(
                checkout.user_repo, read_merge_config(checkout.user_repo), work, [tip, source], message
            )
            update_metadata(
                context.git_dir, settled=(*read_metadata(context.git_dir).settled, CommittedState(head, tree, commit))
            )
            return commit

    @translate_os_errors()
    def advance(self, repo: Repo, branch: str, *, old: CommitId, new: CommitId) -> bool:
        self._last_merges.pop(repo, None)
        context = locate(self._git, repo)
        landed = advance_branch.advance(context, HEADS + branch, old, new)
        if not landed and vetoes.is_vetoed(context, new):
            self._vetoed.add(new)
        return landed

    def has_landed(self, repo: Repo, commit: CommitId, *, on: str) -> bool:
        return advance_branch.has_landed(locate(self._git, repo), HEADS + on, commit)

    @translate_os_errors()
    def carry(
        self, repo: Repo, onto: CommitId, base: CommitId, source: CommitId, message: str
    ) -> CommitId | Conflicted:
        context = locate(self._git, repo)
        merge_config = read_merge_config(context)
        merged = carry.merge_from_base(self._trees, context, merge_config, onto, base, source)
        if merged.conflicts is not None:
            return Conflicted(merged.conflicts)
        if merged.tree == context.tree(onto):
            return onto
        return commit_tree(context, merged.tree, [onto], message, signed=merge_config.signs and bool(message))

    def graft(self, repo: Repo, tip: CommitId, base: CommitId) -> CommitId:
        message = f"Follow the rewritten branch\n\nThe work was built on {base[:12]}, which the branch does not have."
        return commit_tree(locate(self._git, repo), f"{tip}^{{tree}}", [tip, base], message)

    def merge_base(self, repo: Repo, tip: CommitId, source: CommitId) -> CommitId:
        return CommitId(merge_base(locate(self._git, repo), tip, source))

    def arriving(self, repo: Repo, tip: CommitId, sources: Sequence[CommitId]) -> Sequence[CommitId]:
        # A source that is gone must fail its own job, and no other.
        options = ("--topo-order", "--ignore-missing")
        found = locate(self._git, repo).run("rev-list", *options, *sources, f"^{tip}", "--", slow=True)
        return list(map(CommitId, found.line.split()))

    @translate_os_errors()
    def arrival(self, repo: Repo, tip: CommitId, base: CommitId, source: CommitId) -> Arrival | None:
        return find_arrival(reproducible(locate(self._git, repo)), tip, base, source)

    def new_name(self, repo: Repo, branch: str) -> str | None:
        return new_name(locate(self._git, repo), branch)

    def former_tips(self, repo: Repo, branch: str) -> Container[CommitId]:
        return carry.former_tips(locate(self._git, repo), HEADS + branch)

    @translate_os_errors()
    def hold(self, repo: Repo, name: str, commit: CommitId) -> None:
        holds.hold(locate(self._git, repo), name, commit)

    @translate_os_errors()
    def release(self, repo: Repo, name: str) -> None:
        holds.release(locate(self._git, repo), name)

    @translate_os_errors()
    def veto(self, repo: Repo, commit: CommitId) -> None:
        vetoes.veto(locate(self._git, repo), commit)


def _require_both_sides(context: RepoContext, tip: CommitId, source: CommitId) -> CommitId:
    """Return HEAD. Refuses with ``unresolved_conflict`` unless HEAD and MERGE_HEAD together contain both commits."""
    head = context.commit("HEAD")
    parents = [head, *read_heads(context, "MERGE_HEAD")] if head else []
    if head and all(any(context.contains(parent, side) for parent in parents) for side in (tip, source)):
        return head
    raise Refused(
        "unresolved_conflict",
        f"Cannot complete the merge in {context.directory}: it was aborted or reset, so the worktree does not"
        f" contain both sides. Merge {source} into {tip} there again, or retry the job.",
    )
