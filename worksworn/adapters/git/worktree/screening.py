"""Stages the files of a worktree that are work, and reports the others. Those are never stored in the repository."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from worksworn.adapters.git.merge.conflicts import read_heads
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree import submodule_work
from worksworn.adapters.git.worktree.entries import (
    GITLINK,
    Difference,
    Entry,
    absent,
    differences,
    set_entries,
    tree_entries,
)
from worksworn.adapters.git.worktree.file_facts import CommittedFile, DiskFile, Surroundings
from worksworn.adapters.git.worktree.metadata import read_metadata
from worksworn.adapters.git.worktree.own_commits import OwnCommits, Version
from worksworn.adapters.git.worktree.staging import (
    exclude_paths,
    stage_all_but_content,
    stage_files,
    temporary_index,
    untracked_files,
)
from worksworn.adapters.git.worktree.submodules import submodule_names
from worksworn.adapters.git.worktree.untouched import untouched
from worksworn.adapters.git.worktree.work_record import read_record
from worksworn.domain.hand_in import Omission, Screen, is_listed_as_work
from worksworn.domain.value_objects.file_names import DEPENDENCY_FOLDERS, is_generated

_NOT_THE_WORKERS = Omission("cache")


class Screening:
    """One pass over a worktree's files. It changes the index of ``context``, and nothing else."""

    def __init__(self, context: RepoContext, user_repo: RepoContext, head: str, exclude: Sequence[str] = ()) -> None:
        self.context = context
        self.record = read_record(context.git, context.directory.name)
        self.omitted: dict[str, Omission] = {}
        """The files and submodules that differ from the base, and are not staged."""
        self._user_repo = user_repo
        self._head = head
        self._exclude = exclude
        self._restored: set[str] = set()
        self._work: set[str] = set()
        self._deleted: dict[str, str] = {}

    def judge(self) -> "Screening":
        """Decide on every file, and take those that are not work out of the index. No content is stored yet."""
        edited = stage_all_but_content(self.context)
        if self.record.rules.by_hand and not self.record.copies:
            self._work = {*edited, *untracked_files(self.context, self._head, "--exclude-standard")}
            return self
        staged = {change.path: change for change in differences(self.context, "diff-index", "--cached", self._baseline)}
        if not self.record.rules.by_hand:
            self._restore_untouched(staged, edited)
            self._judge_submodules(staged)
        self._judge_files(staged, edited)
        return self

    def stage(self) -> "Screening":
        """Judge the files, and stage those that are work."""
        self.judge()
        stage_files(self.context, self._work)
        if self.record.rules.by_hand:
            exclude_paths(self.context, self._head, self._exclude)
        return self

    def tree(self) -> str:
        return self.context.run("write-tree", slow=True).line

    def unwanted(self, commits: OwnCommits, head: str) -> set[Version]:
        """Return the versions in the worker's own commits that must not land in the history of ``head``."""
        versions = commits.versions()
        if not versions or not (versions := versions - tree_entries(self.context, head).items()):
            return set()
        links = {(path, entry) for path, entry in versions if entry.mode == GITLINK}
        added = {path for path, _ in versions if path not in self._base}
        screen = Screen(self.record.rules, self._base, added, self._deleted)
        return {
            (path, entry)
            for path, entry, size in self._with_sizes(versions - links)
            if path in self.omitted
            or path in self._restored
            or screen.omission(CommittedFile(self._around, path, entry, size))
        } | {(path, entry) for path, entry in links if not (self.record.rules.by_hand or self._may_point(path, entry))}

    def _with_sizes(self, versions: Collection[Version]) -> Iterator[tuple[str, Entry, int]]:
        ids = "".join(f"{entry.id}\n" for _, entry in versions).encode()
        sizes = self.context.run("cat-file", "--batch-check=%(objectsize)", stdin=ids, slow=True).line.splitlines()
        for (path, entry), size in zip(versions, sizes, strict=True):
            yield path, entry, int(size) if size.isdigit() else 0

    def _restore_untouched(self, staged: dict[str, Difference], edited: dict[str, Entry]) -> None:
        """Undo the conversion of files that the worker never edited, but staged or committed along with others."""
        modified = {
            path: change.old
            for path, change in staged.items()
            if change.status == "M"
            and change.old.id != change.new.id
            and not is_listed_as_work(self.record.rules, path)
        }
        paths = untouched(self.context, modified, self._baseline)
        modes = {path: edited.pop(path, staged[path].new).mode for path in paths}
        set_entries(self.context, {path: Entry(modes[path], staged.pop(path).old.id) for path in paths})
        self._restored |= paths

    def _judge_submodules(self, staged: dict[str, Difference]) -> None:
        moved = {path: staged.pop(path) for path in [path for path in staged if staged[path].new.mode == GITLINK]}
        if not moved and all(entry.mode != GITLINK for entry in self._base.values()):
            return
        added = {path for path, change in moved.items() if change.old.mode != GITLINK}
        new_submodules = added & self._submodule_names.keys()
        # If a merge moved the pointer, the submodule's folder is still where setup left it.
        stale = {path for path, change in moved.items() if change.new.id == (self.record.from_setup or {}).get(path)}
        dangling = {path for path in moved.keys() - stale if not self._may_point(path, moved[path].new)}
        if dangling & new_submodules:
            # They share `.gitmodules`, so they land together or not at all.
            dangling |= new_submodules
            self.omitted[".gitmodules"] = Omission("submodule")
        links = submodule_work.gitlinks(self.context)
        self._restore(stale | dangling)
        # A repository that is not a submodule is committed as its files.
        for path in links.keys() - (added - new_submodules):
            if path in dangling or self._has_edits(path):
                self.omitted[path] = Omission("submodule", path)

    def _may_point(self, path: str, entry: Entry) -> bool:
        is_submodule = path in self._submodule_names or self._base.get(path, absent("")).mode == GITLINK
        names = self._submodule_names
        return is_submodule and submodule_work.is_published(self.context, self._user_repo, names, path, entry.id)

    def _has_edits(self, submodule: str) -> bool:
        files = submodule_work.files_written(self.context, submodule)
        written = any(not (is_generated(path) or self._is_as_setup_left_it(path)) for path in files)
        return written or submodule_work.has_other_commits(self.context, submodule)

    def _judge_files(self, staged: Mapping[str, Difference], edited: Collection[str]) -> None:
        self._deleted = {path: change.old.id for path, change in staged.items() if change.status == "D"}
        visible = untracked_files(self.context, self._head, "--exclude-standard")
        ignored = set() if self.record.rules.by_hand else self._ignored_files(visible)
        ignored -= untouched(
            self.context, {path: self._base[path] for path in ignored & self._base.keys()}, self._baseline
        )
        # A sparse checkout may have staged files that are not on disk.
        on_disk = {path for path in staged if os.path.lexists(self.context.directory / path)} - self._deleted.keys()
        aside = tuple(f"{path}/" for path in self.omitted)
        paths = {*edited, *on_disk, *visible, *ignored} - self.omitted.keys()
        paths = {path for path in paths if not path.startswith(aside)}
        screen = Screen(self.record.rules, self._base, paths - self._base.keys(), self._deleted)
        for path in paths:
            unstaged = path in edited or path in visible or path in ignored
            if omission := self._omission(screen, path, path in ignored):
                self.omitted[path] = omission
            elif unstaged:
                self._work.add(path)
        self._restore(self.omitted.keys() & on_disk)

    def _omission(self, screen: Screen, path: str, ignored: bool) -> Omission | None:
        file = DiskFile(self._around, path, self._head, ignored)
        is_copy = path in self.record.copies and path not in self._base
        is_given = is_copy or (file.from_setup and not self.record.rules.by_hand)
        if is_given and (self._is_as_setup_left_it(path) or is_generated(path)):
            return _NOT_THE_WORKERS
        if is_copy and file.id == self.record.copies[path]:
            return _NOT_THE_WORKERS
        return screen.omission(file)

    def _ignored_files(self, visible: set[str]) -> set[str]:
        # Ignored dependencies are only a cache, so they need not be walked, unless the repository says otherwise.
        tracked = {name for path in self._base for name in path.split("/")[:-1]}
        unwanted = (name for name in DEPENDENCY_FOLDERS - tracked if name not in "\0".join(self.record.rules.work))
        return untracked_files(self.context, self._head, *(f"--exclude={name}/" for name in unwanted)) - visible

    def _restore(self, paths: Collection[str]) -> None:
        set_entries(self.context, {path: self._base.get(path, absent(self._head)) for path in paths})

    def _is_as_setup_left_it(self, path: str) -> bool:
        return self.record.is_as_setup_left_it(self.context.directory, path)

    @cached_property
    def _submodule_names(self) -> dict[str, str]:
        return submodule_names(self.context)

    @cached_property
    def _baseline(self) -> str:
        tips = [self._head, *read_heads(self.context, "MERGE_HEAD")]
        return OwnCommits.of(self.context, self.record, tips).baseline()

    @cached_property
    def _base(self) -> dict[str, Entry]:
        return tree_entries(self.context, self._baseline)

    @cached_property
    def _around(self) -> Surroundings:
        merge = read_metadata(self.context.git_dir).merge
        copied = set(self.record.copies.values()) - {entry.id for entry in self._base.values()}
        excluded = () if self.record.rules.by_hand else set(self._exclude)
        deleted = set(self._deleted.values())
        return Surroundings(
            self.context, self.record, self._base, deleted, copied, excluded, merge.left if merge else ()
        )


def screened_tree(
    context: RepoContext, user_repo: RepoContext, head: str, exclude: Sequence[str] = ()
) -> tuple[str, dict[str, Omission]]:
    """Return the tree of the files that are work, and the other files. The worktree and its index are not changed."""
    with temporary_index(context, head) as temporary:
        screening = Screening(temporary, user_repo, head, exclude).stage()
        return screening.tree(), screening.omitted
