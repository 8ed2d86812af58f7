"""Merges and lands. A clean merge needs no checkout, and costs two calls of git."""

from collections.abc import Sequence

from attrs import frozen

from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import disk_faults
from worksworn.adapters.git.merge import advance_branch
from worksworn.adapters.git.merge.commits import Customs, customs_of, merge_commit
from worksworn.adapters.git.merge.conflicts import heads_in, refuse_unresolved, start_merge
from worksworn.adapters.git.merge.merge_tree import TreeMerger
from worksworn.adapters.git.refs import HEADS
from worksworn.adapters.git.repo_context import RepoContext, locate
from worksworn.adapters.git.worktree import rescue
from worksworn.adapters.git.worktree.checkout_dirs import Folder, worktree_path
from worksworn.adapters.git.worktree.metadata import Settled, note, recall
from worksworn.adapters.git.worktree.staging import leave_out, spare_index, tree_of_files
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports import Conflicted


@frozen
class _Link:
    """The last merge of a chain that has not landed. The next one on it need not ask git for these again."""

    commit: CommitId
    tree: str
    customs: Customs


class GitIntegrator:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._trees = TreeMerger()
        self._chains: dict[Repo, _Link] = {}

    @disk_faults()
    def merge(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | Conflicted:
        site = locate(self._git, repo)
        link = self._chains.pop(repo, None)
        link = link if link and link.commit == tip else None
        customs = link.customs if link else customs_of(site)
        merged = self._trees.merge(site, customs, tip, source)
        if merged.conflicts is not None:
            return Conflicted(merged.conflicts)
        # A source that changes the tree is not in the tip already.
        if (link is None or link.tree == merged.tree) and site.contains(tip, source):
            return tip
        commit = merge_commit(site, customs, merged.tree, tip, source, message)
        self._chains[repo] = _Link(commit, merged.tree, customs)
        return commit

    def _scene(self, repo: Repo, name: str) -> Folder:
        return Folder.of(self._git, repo, worktree_path(self._git, name))

    @disk_faults()
    def stage_conflict(self, repo: Repo, scene: str, tip: CommitId, source: CommitId) -> None:
        def conflict(site: RepoContext) -> None:
            start_merge(site, tip, source)
            # Until somebody edits it, a scene holds nothing that merging again would not give.
            note(site.git_dir, base=tip, settled=(Settled(tip, _files(site, tip), tip),))

        folder = self._scene(repo, scene)
        with folder.locked():
            if folder.whole() is None:
                rescue.save_remains(folder, tip)
                folder.make(tip, detach=True, finish=conflict)

    @disk_faults()
    def resolution(
        self, repo: Repo, scene: str, tip: CommitId, source: CommitId, message: str, exclude: Sequence[str] = ()
    ) -> CommitId:
        """The scene is not changed. The commit's parents are always ``tip`` and ``source``."""
        folder = self._scene(repo, scene)
        with folder.locked():
            site = folder.ready()
            head = _head_of_both(site, tip, source)
            refuse_unresolved(site)
            with spare_index(site, head) as spare:
                tree = tree_of_files(spare)
                leave_out(spare, head, exclude)
                work = spare.run("write-tree", slow=True).line if exclude else tree
            commit = merge_commit(folder.user, customs_of(folder.user), work, tip, source, message)
            note(site.git_dir, settled=(*recall(site.git_dir).settled, Settled(head, tree, commit)))
            return commit

    @disk_faults()
    def advance(self, repo: Repo, branch: str, *, old: CommitId, new: CommitId) -> bool:
        self._chains.pop(repo, None)
        return advance_branch.advance(locate(self._git, repo), HEADS + branch, old, new)

    def has_landed(self, repo: Repo, commit: CommitId, *, on: str) -> bool:
        return advance_branch.has_landed(locate(self._git, repo), HEADS + on, commit)


def _files(site: RepoContext, head: CommitId) -> str:
    with spare_index(site, head) as spare:
        return tree_of_files(spare)


def _head_of_both(site: RepoContext, tip: CommitId, source: CommitId) -> CommitId:
    head = site.commit("HEAD")
    parents = [head, *heads_in(site, "MERGE_HEAD")] if head else []
    if head and all(any(site.contains(parent, side) for parent in parents) for side in (tip, source)):
        return head
    raise Refused(
        "unresolved_conflict",
        f"{site.directory} no longer holds both sides: its merge was aborted or reset."
        f" Merge {source} into {tip} there again, or retry the job",
    )
