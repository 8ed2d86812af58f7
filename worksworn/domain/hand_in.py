"""Decides which of a worker's files are work.

Wherever a name could mean either, the base has the last word: what a repository already commits is work. Only what is
certainly a ``cache`` is dropped. What is guessed at is saved, and is also flagged unless git ignores it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Set
from functools import cached_property
from posixpath import basename, dirname, join, normpath, splitext
from typing import Literal, Protocol

from attrs import frozen

from worksworn.domain.build_output import BuildOutput, is_program
from worksworn.domain.crowded_folders import MOST_FILES_IN_SUBFOLDERS, CrowdedFolders
from worksworn.domain.value_objects import file_names
from worksworn.domain.value_objects.file_names import folders_of, matches
from worksworn.domain.value_objects.left_out import MOST_FILE_MB, LeftOutReason, WorkRules

MOST_VENDORED_FILES = 100
_MOST_FILE_BYTES = MOST_FILE_MB * 1024 * 1024
_CACHE_TAGS = ("CACHEDIR.TAG", ".buildinfo")
"""Files with which a tool marks a folder as its own. The second is Sphinx's."""
_INSTALLED = file_names.DEPENDENCY_FOLDERS | file_names.VENDOR_FOLDERS
_PRIVATE_KEY = re.compile(rb"\s*(-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----|PuTTY-User-Key-File-)")


class File(Protocol):
    """A file that differs from the base. A fact is asked for only if it matters, since some are slow to find."""

    @property
    def path(self) -> str: ...

    @property
    def size(self) -> int: ...

    @property
    def size_in_base(self) -> int: ...

    @property
    def ignored(self) -> bool:
        """Whether git ignores it, and the worker did not add it regardless."""

    @property
    def start(self) -> bytes:
        """Its first few bytes."""

    @property
    def link(self) -> str | None:
        """The target, if it is a symlink."""

    @property
    def adds_markers(self) -> bool:
        """Whether it has conflict markers, and had none in the base."""

    @property
    def in_lfs(self) -> bool: ...

    @property
    def moved(self) -> bool:
        """Whether its content is that of a file which the worker deleted from the base."""

    @property
    def copied(self) -> bool:
        """Whether it has the path or the content of a file that was copied from the user's checkout."""

    @property
    def has_copied_secret(self) -> bool:
        """Whether it holds a secret from such a file, which the base does not have."""

    @property
    def from_setup(self) -> bool: ...

    @property
    def inner_worktree(self) -> str | None:
        """The folder that it is in, if that is another git worktree or a copy of this one."""


@frozen
class Omission:
    """Why a file is not committed. A ``cache`` is dropped, and ``build`` output is saved without a flag."""

    reason: LeftOutReason | Literal["cache", "build"]
    folder: str | None = None
    """The folder that is left out as a whole, if that is why."""


class Screen:
    """Judges the files of one hand-in, given the paths of the base, and those that were added, deleted or ignored."""

    def __init__(
        self, rules: WorkRules, base: Set[str], added: Set[str], deleted: Iterable[str], ignored: Set[str] = frozenset()
    ) -> None:
        self._rules = rules
        self._base = base
        self._added = added
        self._ignored = ignored
        self._deleted_names = set(map(basename, deleted))

    def omission(self, file: File) -> Omission | None:
        """Return why the file is not committed, or None if it is work."""
        if file.copied:
            return Omission("copied")
        if self._rules.by_hand:
            return None
        patterns = [pattern for pattern in self._rules.work if matches(file.path, pattern)]
        is_new = file.path not in self._base
        if is_new and (generated := self._generated(file, patterns)):
            return generated
        if patterns:
            return None
        if is_new and file.inner_worktree:
            return Omission("checkout", file.inner_worktree)
        if (file.ignored or is_new) and (named := self._by_name(file)):
            return named
        if file.has_copied_secret:
            return Omission("copied_secret")
        return Omission("setup") if file.from_setup else _by_content(file, is_new)

    def _generated(self, file: File, patterns: list[str]) -> Omission | None:
        """Recognise caches and dependencies. A pattern must name them: ``web`` does not mean ``web/node_modules``."""
        cache = file_names.cache_name(file.path)
        if cache and not self._base_has_folder(file.path, cache):
            return None if any(cache in pattern for pattern in patterns) else Omission("cache")
        folder = self._dependency_folder(file.path)
        if folder and not any(basename(folder) in pattern for pattern in patterns):
            return Omission("cache") if file.ignored else Omission("dependencies", folder)
        return None

    def _by_name(self, file: File) -> Omission | None:
        if file_names.is_credential_name(file.path) and not (file.moved or self._is_built_copy(file)):
            return Omission("credential")
        if self._is_tagged(file.path):
            return Omission("cache")
        if built := self._built(file) if file.ignored else self._leftover(file):
            return built
        if (crowded := self._crowded_folder(file)) is not None:
            return Omission("ignored" if file.ignored else "dependencies", crowded)
        if file.ignored:
            return Omission("ignored")
        stem, ending = splitext(file.path)
        if ending in (".orig", ".rej") and stem in self._base and ending not in self._base_endings:
            return Omission("conflict_markers")
        return None

    def _base_has_folder(self, path: str, name: str) -> bool:
        in_base = (folder for folder in folders_of(path) if folder in self._base_folders)
        return name != "__pycache__" and any(basename(folder).endswith(name) for folder in in_base)

    def _dependency_folder(self, path: str) -> str | None:
        return next(filter(self._holds_dependencies, folders_of(path)), None)

    def _holds_dependencies(self, folder: str) -> bool:
        name = basename(folder)
        return (
            name in file_names.DEPENDENCY_FOLDERS
            or folder in self._environments
            or (name in file_names.VENDOR_FOLDERS and self._counts[folder] > MOST_VENDORED_FILES)
        ) and folder not in self._base_folders

    def _built(self, file: File) -> Omission | None:
        if self._output.includes(file.path) or is_program(file.start):
            return Omission("cache" if self._output.is_compiled(file.path, file.start) else "build")
        return None

    def _leftover(self, file: File) -> Omission | None:
        """Recognise what git does not ignore, but is named like a cache, a backup or an object file."""
        for folder in folders_of(file.path):
            if basename(folder) == ".cache" and folder not in self._base_folders:
                return Omission("leftover", folder)
        ending = splitext(file.path)[1]
        if file.path.endswith("~") or (ending in file_names.OBJECT_ENDINGS and ending not in self._base_endings):
            is_made = self._output.has_source(file.path) and not file_names.is_fixture(file.path)
            return Omission("build" if is_made else "leftover")
        return None

    def _is_built_copy(self, file: File) -> bool:
        return file.ignored and self._output.includes(file.path) and self._output.may_be_a_copy(file.path)

    def _is_tagged(self, path: str) -> bool:
        """Return whether the file is in a folder that its tool has marked as a cache."""
        tagged = (folder for folder in folders_of(path) for tag in _CACHE_TAGS if f"{folder}/{tag}" in self._added)
        return any(folder not in self._base_folders for folder in tagged)

    def _crowded_folder(self, file: File) -> str | None:
        if len(self._added) <= MOST_FILES_IN_SUBFOLDERS:
            return None
        if any(folder in self._base_folders and basename(folder) in _INSTALLED for folder in folders_of(file.path)):
            return None
        return self._crowds[file.ignored].around(file.path)

    @cached_property
    def _output(self) -> BuildOutput:
        return BuildOutput(self._base_folders, {*self._base, *(self._added - self._ignored)})

    @cached_property
    def _crowds(self) -> dict[bool, CrowdedFolders]:
        """By whether the files are ignored, so that a new project is not blamed for what its tools made."""
        new = {path for path in self._new if not (self._is_tagged(path) or self._dependency_folder(path))}
        parts = {True: new & self._ignored, False: new - self._ignored}
        return {ignored: CrowdedFolders(self._base_folders, paths) for ignored, paths in parts.items()}

    @cached_property
    def _new(self) -> list[str]:
        """The added files, but for those that are accounted for: moved files, caches and installed packages."""
        moved = self._deleted_names
        return [path for path in self._added if not (basename(path) in moved or file_names.is_generated(path))]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(folder for path in self._new for folder in folders_of(path))

    @cached_property
    def _environments(self) -> set[str]:
        """The folders that are Python environments, whatever their names."""
        marks = ("/pyvenv.cfg", "/conda-meta/history")
        return {path.removesuffix(mark) for path in self._added for mark in marks if path.endswith(mark)}

    @cached_property
    def _base_folders(self) -> set[str]:
        return {folder for parent in set(map(dirname, self._base)) for folder in folders_of(f"{parent}/")}

    @cached_property
    def _base_endings(self) -> set[str]:
        return {splitext(path)[1] for path in self._base}


def _by_content(file: File, is_new: bool) -> Omission | None:
    reason: LeftOutReason | None
    if file.link is not None:
        reason = "link" if _leads_outside(file.path, file.link) else None
    elif file.size > _MOST_FILE_BYTES:
        reason = None if file.in_lfs or file.size_in_base > _MOST_FILE_BYTES else "too_large"
    elif file_names.is_fixture(file.path) and is_new:
        reason = None
    elif is_new and _PRIVATE_KEY.match(file.start):
        reason = "credential"
    else:
        reason = "conflict_markers" if file.adds_markers else None
    return Omission(reason) if reason and not (is_new and file.moved) else None


def _leads_outside(path: str, target: str) -> bool:
    """An absolute link into the worktree counts too, because it dangles in every other checkout."""
    return normpath(join(dirname(path), target)).partition("/")[0] in ("", "..", ".git")


def is_listed_as_work(rules: WorkRules, path: str) -> bool:
    return any(matches(path, pattern) for pattern in rules.work)
