"""Tells a worker's own commits from those it was given, and takes files out of their history."""

import os
from collections.abc import Collection, Mapping, Sequence

from attrs import frozen

from worksworn.adapters.git.disk import scratch_dir
from worksworn.adapters.git.hand_in.work_record import WorkRecord, read_record
from worksworn.adapters.git.merge.commits import IN_UTF8, read_merge_config
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import ABSENT, Entry, absent, differences, set_entries, tree_entries
from worksworn.domain.value_objects.ids import OUR_PREFIXES, CommitId

Version = tuple[str, Entry]
"""A path, and what it held."""


@frozen
class OwnCommits:
    context: RepoContext
    parents: Mapping[str, Sequence[str]]
    """The parents of each of the worker's commits, oldest commit first."""
    bases: tuple[str, ...]
    """The given commits that the work builds on."""

    @classmethod
    def of(cls, context: RepoContext, record: WorkRecord, tips: Sequence[str]) -> "OwnCommits":
        if not record.given:
            return cls(context, {}, (tips[0],))
        # The work may have been merged with any of the user's branches. A session's own branches are not among them.
        theirs = ("--not", *(f"--exclude={prefix}*" for prefix in OUR_PREFIXES), "--branches", "--remotes")
        options = ("--parents", "--topo-order", "--reverse", "--ignore-missing")
        rows = context.run("rev-list", *options, *tips, *(f"^{commit}" for commit in record.given), *theirs, "--").line
        parents = {commit: rest for commit, *rest in map(str.split, rows.splitlines())}
        reached = dict.fromkeys([*tips, *(parent for some in parents.values() for parent in some)])
        bases = [commit for commit in reached if commit not in parents] or [record.given[0]]
        if len(bases) > 1:
            bases = context.run("merge-base", "--independent", *bases).line.split()
        return cls(context, parents, tuple(bases))

    def baseline(self) -> str:
        """Return the tree that the worktree would have if the worker had changed nothing."""
        if len(self.bases) == 1:
            return self.bases[0]
        options = ("--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories")
        return self.context.run("merge-tree", *options, *self.bases[:2], ok=(0, 1), slow=True).line.partition("\n")[0]

    def versions(self) -> set[Version]:
        """Return every version of a file that the worker's commits brought in."""
        if not self.parents:
            return set()
        commits = "".join(f"{commit}\n" for commit in self.parents).encode()
        found = differences(self.context, "diff-tree", "--stdin", "--no-commit-id", "--root", "-r", "-c", stdin=commits)
        return {(change.path, change.new) for change in found if change.new.mode != ABSENT}

    def without(self, unwanted: Collection[Version], *, sign: bool = True) -> dict[str, str]:
        """Make the commits again without these versions, and map each commit that changed to its replacement."""
        replaced: dict[str, str] = {}
        options = ["-S"] if sign and read_merge_config(self.context).signs else []
        for commit, old_parents in self.parents.items():
            parents = [replaced.get(parent, parent) for parent in old_parents]
            tree = self._tree_without(commit, parents, unwanted)
            if tree is None and parents == list(old_parents):
                continue
            tree = tree or self.context.tree(commit)
            if len(parents) == 1 and tree == self.context.tree(parents[0]):
                replaced[commit] = parents[0]
            else:
                replaced[commit] = self._commit_like(commit, tree, parents, options)
        return replaced

    def _tree_without(self, commit: str, parents: Sequence[str], unwanted: Collection[Version]) -> str | None:
        """Return the commit's tree with its first parent's versions for the unwanted ones, or None if it has none."""
        paths = [path for path, entry in tree_entries(self.context, commit).items() if (path, entry) in unwanted]
        if not paths:
            return None
        before = tree_entries(self.context, parents[0]) if parents else {}
        with scratch_dir(self.context.git) as folder:
            settings = {"core.splitIndex": "false", "core.sparseCheckout": "false"}
            index = self.context.using(settings, GIT_INDEX_FILE=str(folder / "index"))
            index.run("read-tree", commit, slow=True)
            set_entries(index, {path: before.get(path, absent(commit)) for path in paths})
            return index.run("write-tree", "--missing-ok", slow=True).line

    def _commit_like(self, commit: str, tree: str, parents: Sequence[str], options: Sequence[str]) -> str:
        names = [f"GIT_{role}_{part}" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL", "DATE")]
        template = "--format=format:%an%x00%ae%x00%aI%x00%cn%x00%ce%x00%cI%x00%B"
        shown = self.context.run("log", "-1", "--no-show-signature", "--encoding=UTF-8", template, commit, "--")
        *values, message = shown.out.split(b"\0")
        same_people = self.context.using(IN_UTF8, **dict(zip(names, map(os.fsdecode, values), strict=True)))
        links = (f"-p{parent}" for parent in dict.fromkeys(parents))
        return same_people.run("commit-tree", *options, *links, tree, stdin=message or b"\n").line


def without_copies(context: RepoContext, name: str, commit: str, junk: Collection[str] = ()) -> CommitId:
    """Return a commit of the worktree ``name`` or, if its history has a copied file, an unsigned one that lacks it.

    The paths in ``junk`` are taken out in the same way.
    """
    record = read_record(context.git, name)
    if not (record.copies or junk):
        return CommitId(commit)
    commits = OwnCommits.of(context, record, [commit])
    base = tree_entries(context, commits.baseline())
    ids = set(record.copies.values()) - {entry.id for entry in base.values()}
    paths = {*record.copies, *junk} - base.keys()
    copies = {(path, entry) for path, entry in commits.versions() if entry.id in ids or path in paths}
    return CommitId(commits.without(copies, sign=False).get(commit, commit) if copies else commit)
