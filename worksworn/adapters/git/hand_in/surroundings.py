"""What a worktree's files are compared with to tell whether they are work. Each part is looked up when first needed."""

import os
import re
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cached_property

from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.hand_in.base_tree import BaseTree
from worksworn.adapters.git.hand_in.own_commits import OwnCommits
from worksworn.adapters.git.hand_in.pasted_secrets import PastedSecrets
from worksworn.adapters.git.hand_in.work_record import read_record, stamp
from worksworn.adapters.git.merge.conflicts import read_heads
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import GITLINK, absent, differences, set_entries
from worksworn.adapters.git.worktree.metadata import read_metadata
from worksworn.adapters.git.worktree.submodules import submodule_names
from worksworn.domain.value_objects.file_names import DEPENDENCY_FOLDERS

# A submodule's git directory is further down, under `modules`.
_WORKTREE_LINK = re.compile(r"/worktrees/[^/]+(/loan/private)?$")


def _packages_in(row: bytes) -> Iterator[str]:
    details, _, path = os.fsdecode(row).partition("\t")
    yield from DEPENDENCY_FOLDERS.intersection(path.split("/")[:-1])
    if details.startswith(GITLINK):
        yield GITLINK


class Surroundings:
    def __init__(self, context: RepoContext, user_repo: RepoContext, head: str, exclude: Sequence[str]) -> None:
        self.context = context
        self.user_repo = user_repo
        self.head = head
        self.record = read_record(context.git, context.directory.name)
        self.excluded = set(exclude or self.record.excluded)
        """The files and folders that setup made."""
        self._worktrees: dict[str, bool] = {}

    @cached_property
    def baseline(self) -> str:
        """The tree that the worktree would have if its worker had changed nothing."""
        tips = [self.head, *read_heads(self.context, "MERGE_HEAD")]
        return OwnCommits.of(self.context, self.record, tips).baseline()

    @cached_property
    def base(self) -> BaseTree:
        """The entries of ``baseline``."""
        return BaseTree(self.context, self.baseline)

    @cached_property
    def committed_packages(self) -> set[str]:
        """The names of the dependency folders that the index has, and ``GITLINK`` if it has a submodule."""
        found: set[str] = set()
        self.context.run("ls-files", "--stage", "-z", keep=lambda row: found.update(_packages_in(row)), slow=True)
        return found

    @cached_property
    def deleted(self) -> dict[str, str]:
        """The blob of each file that the base has and the index lacks."""
        options = ("--cached", "--diff-filter=D", self.baseline)
        return {change.path: change.old.id for change in differences(self.context, "diff-index", *options)}

    @cached_property
    def deleted_ids(self) -> set[str]:
        return set(self.deleted.values())

    @cached_property
    def copied_ids(self) -> set[str]:
        """The blobs of the copied files, except for content that the base has too."""
        return set(self.record.copies.values()) - {entry.id for entry in self.base.values()}

    @cached_property
    def copied_secrets(self) -> PastedSecrets:
        copies = (path for path, blob in self.record.copies.items() if blob)
        return PastedSecrets(self.context, self.user_repo, copies, self.baseline)

    @cached_property
    def conflicted(self) -> Container[str]:
        """The files in which our own merge put markers. A commit is refused while those remain."""
        merge = read_metadata(self.context.git_dir).merge
        return merge.left if merge else ()

    @cached_property
    def submodule_names(self) -> dict[str, str]:
        return submodule_names(self.context)

    def is_worktree(self, folder: str) -> bool:
        """Return whether the folder has a linked worktree's ``.git`` file, even if its git directory is gone."""
        if folder not in self._worktrees:
            git_file = self.context.directory / folder / ".git"
            self._worktrees[folder] = git_file.is_file() and bool(_WORKTREE_LINK.search(read_line(git_file)))
        return self._worktrees[folder]

    def is_as_setup_left_it(self, path: str) -> bool:
        stamps = self.record.from_setup or {}
        return path in stamps and stamps[path] == stamp(self.context.directory / path)

    def restore(self, paths: Collection[str]) -> None:
        """Give these paths in the index the entries that they have in the base."""
        set_entries(self.context, {path: self.base.get(path, absent(self.head)) for path in paths})
