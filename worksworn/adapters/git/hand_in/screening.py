"""Stages the files of a worktree that are work, and reports the others. Those are never stored in the repository."""

import filecmp
import os
from collections.abc import Collection, Sequence

from attrs import evolve

from worksworn.adapters.git.hand_in.file_facts import DiskFile
from worksworn.adapters.git.hand_in.submodule_screening import judge_submodules, stage_new_submodules
from worksworn.adapters.git.hand_in.surroundings import Surroundings
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import ABSENT, GITLINK, Difference, Entry, differences, set_entries
from worksworn.adapters.git.worktree.staging import (
    exclude_paths,
    stage_all_but_content,
    stage_files,
    temporary_index,
    untracked_files,
)
from worksworn.adapters.git.worktree.untouched import untouched
from worksworn.domain.build_output import too_much_to_save
from worksworn.domain.hand_in import Omission, Screen, is_listed_as_work
from worksworn.domain.value_objects.file_names import DEPENDENCY_FOLDERS, is_generated
from worksworn.domain.value_objects.left_out import WorkRules

_NOT_THE_WORKERS = Omission("cache")


class Screening:
    """One pass over a worktree's files. It changes the index of ``context``, and nothing else."""

    def __init__(self, context: RepoContext, user_repo: RepoContext, head: str, exclude: Sequence[str] = ()) -> None:
        self.around = Surroundings(context, user_repo, head, exclude)
        self.work: set[str] = set()
        """The files that are new or changed, and are work."""
        self.omitted: dict[str, Omission] = {}
        """The files and submodules that are new or changed, and are not."""
        self.unconverted: set[str] = set()
        """The files that the worker had staged or committed, although it never edited them."""
        self.ignored: set[str] = set()
        self._context = context
        self._unstaged: set[str] = set()

    @property
    def _rules(self) -> WorkRules:
        return self.around.record.rules

    def judge(self, forced: Collection[str] = ()) -> "Screening":
        """Decide on every file, and take those that are not work out of the index. No content is stored yet.

        The files in ``forced`` do not count as ignored.
        """
        edited = stage_all_but_content(self._context)
        if self.around.record.keeps_everything:
            self.work = self._unstaged = {*edited, *self._untracked("--exclude-standard")}
            return self
        staged = self._staged() if self._rules.by_hand else self._staged_by_worker(edited)
        visible = self._untracked("--exclude-standard")
        # Where nothing is staged, the base has what the index has.
        self.around.base.note(dict.fromkeys(edited, True) | dict.fromkeys(visible, False))
        self.ignored = set() if self._rules.by_hand else self._ignored(visible)
        self._unstaged = {*edited, *visible, *self.ignored}
        # A sparse checkout may have staged files that are not on disk.
        in_index = {path for path, change in staged.items() if change.status != "D" and self._is_on_disk(path)}
        self._judge_files(self._unstaged | in_index, self.ignored.difference(forced))
        self.around.restore(self.omitted.keys() & (in_index | (visible & self.around.base.keys())))
        return self

    def stage(self) -> "Screening":
        """Judge the files, and stage those that are work."""
        self.judge()
        stage_files(self._context, self.work & self._unstaged)
        if self._rules.by_hand:
            exclude_paths(self._context, self.around.head, sorted(self.around.excluded))
        return self

    def tree(self) -> str:
        return self._context.run("write-tree", slow=True).line

    def _staged(self) -> dict[str, Difference]:
        changes = differences(self._context, "diff-index", "--cached", self.around.baseline)
        staged = {change.path: change for change in changes}
        self.around.base.note({path: change.old.mode != ABSENT for path, change in staged.items()})
        return staged

    def _staged_by_worker(self, edited: dict[str, Entry]) -> dict[str, Difference]:
        """Deal with the staged submodules and untouched files, and return the other staged changes."""
        stage_new_submodules(self.around)
        staged = self._staged()
        self._restore_untouched(staged, edited)
        links = {path: change for path, change in staged.items() if change.new.mode == GITLINK}
        self.omitted |= judge_submodules(self.around, links)
        return {path: change for path, change in staged.items() if path not in links and path not in self.unconverted}

    def _restore_untouched(self, staged: dict[str, Difference], edited: dict[str, Entry]) -> None:
        """Undo the conversion of files that the worker never edited, but staged or committed along with others."""
        modified = {path: old for path, old, new, status in staged.values() if status == "M" and old.id != new.id}
        unlisted = {path: old for path, old in modified.items() if not is_listed_as_work(self._rules, path)}
        self.unconverted = untouched(self._context, unlisted, self.around.baseline)
        modes = {path: edited.pop(path, staged[path].new).mode for path in self.unconverted}
        set_entries(self._context, {path: Entry(mode, modified[path].id) for path, mode in modes.items()})

    def _ignored(self, visible: set[str]) -> set[str]:
        """Return the ignored files, except those of the base that were merely taken out of the index."""
        base, patterns = self.around.base, "\0".join(self._rules.work)
        # Ignored dependencies are only a cache, so they need not be walked, unless the repository says otherwise.
        tracked = self.around.committed_packages
        skipped = (f"--exclude={name}/" for name in DEPENDENCY_FOLDERS - tracked if name not in patterns)
        ignored = self._untracked(*skipped) - visible
        base.note(dict.fromkeys(ignored, False))
        known = {path: base[path] for path in ignored & base.keys()}
        return ignored - untouched(self._context, known, self.around.baseline)

    def _judge_files(self, paths: set[str], ignored: set[str]) -> None:
        submodules = tuple(f"{path}/" for path in self.omitted)
        paths = {path for path in paths - self.omitted.keys() if not path.startswith(submodules)}
        base = self.around.base.keys()
        screen = Screen(self._rules, base, paths - base, self.around.deleted, ignored)
        for path in paths:
            file = DiskFile(self.around, path, path in ignored)
            if omission := _NOT_THE_WORKERS if self._was_given(file) else screen.omission(file):
                self.omitted[path] = omission
            else:
                self.work.add(path)
        self.omitted |= dict.fromkeys(self._output_to_drop(), Omission("cache"))

    def _output_to_drop(self) -> list[str]:
        """Return the build output that only repeats a source file, or for which there is no room."""
        built = {path: DiskFile(self.around, path, True) for path, why in self.omitted.items() if why.reason == "build"}
        if not built:
            return []
        sources = {os.path.basename(path): path for path in (*self.around.base.keys(), *self.work)}
        repeats = {path for path in built if self._are_alike(path, sources.get(os.path.basename(path)))}
        sizes = {path: file.size for path, file in built.items() if path not in repeats}
        return [*repeats, *too_much_to_save(sizes, lambda path: built[path].start)]

    def _are_alike(self, path: str, source: str | None) -> bool:
        if source is None or source in self.omitted:
            return False
        files = self._context.directory / path, self._context.directory / source
        return all(file.is_file() and not file.is_symlink() for file in files) and filecmp.cmp(*files, shallow=False)

    def _was_given(self, file: DiskFile) -> bool:
        """Return whether the file was copied or made by setup, and nobody has edited it."""
        if file.has_copied_path or (not self._rules.by_hand and file.from_setup):
            copies, path = self.around.record.copies, file.path
            return self.around.is_as_setup_left_it(path) or is_generated(path) or file.id == copies.get(path)
        return False

    def _untracked(self, *options: str) -> set[str]:
        return untracked_files(self._context, self.around.head, *options)

    def _is_on_disk(self, path: str) -> bool:
        return os.path.lexists(f"{self._context.directory}/{path}")


def ignored_by_hand(context: RepoContext, user_repo: RepoContext, head: str) -> dict[str, Omission]:
    """Return the ignored files that someone wrote in a manual worktree, whose commits never look at ignored files."""
    with temporary_index(context, head) as temporary:
        screening = Screening(temporary, user_repo, head)
        screening.around.record = evolve(screening.around.record, rules=WorkRules())
        screening.judge()
    return {path: why for path, why in screening.omitted.items() if path in screening.ignored and why.reason != "build"}


def screened_tree(
    context: RepoContext, user_repo: RepoContext, head: str, exclude: Sequence[str] = ()
) -> tuple[str, dict[str, Omission]]:
    """Return the tree of the files that are work, and the other files. The worktree and its index are not changed."""
    with temporary_index(context, head) as temporary:
        screening = Screening(temporary, user_repo, head, exclude).stage()
        return screening.tree(), screening.omitted
