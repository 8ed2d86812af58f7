"""Decides which of a worker's files are work.

Wherever a name could mean either, the base has the last word: what a repository already commits is work. A guess never
loses a file that a person could have written, because everything but a ``cache`` is saved.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import basename, dirname, join, normpath, splitext
from typing import Literal, Protocol

from attrs import frozen

from worksworn.domain.value_objects import file_names
from worksworn.domain.value_objects.left_out import MOST_FILE_MB, LeftOutReason, WorkRules

MOST_VENDORED_FILES = 100
MOST_NEW_FILES = 2000
"""A folder with more new files than this was installed or generated."""
_MOST_FILE_BYTES = MOST_FILE_MB * 1024 * 1024
_MOST_SOURCE_BYTES = 256 * 1024
_INSTALLED = file_names.DEPENDENCY_FOLDERS | file_names.VENDOR_FOLDERS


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
    def from_setup(self) -> bool: ...


@frozen
class Omission:
    """Why a file is not committed. A ``cache`` is dropped, and ``build`` output is saved without a flag."""

    reason: LeftOutReason | Literal["cache", "build"]
    folder: str | None = None
    """The folder that is left out as a whole, if that is why."""


class Screen:
    """Judges the files of one hand-in, given the paths of the base and of all the files that were added or deleted."""

    def __init__(self, rules: WorkRules, base: Collection[str], added: Collection[str], deleted: Iterable[str]) -> None:
        self._rules = rules
        self._base = base
        self._added = added
        self._deleted_names = set(map(basename, deleted))

    def omission(self, file: File) -> Omission | None:
        """Return why the file is not committed, or None if it is work."""
        if file.copied:
            return Omission("copied")
        if self._rules.by_hand:
            return None
        patterns = [pattern for pattern in self._rules.work if _matches(file.path, pattern)]
        is_new = file.path not in self._base
        if is_new and (generated := self._generated(file, patterns)):
            return generated
        if patterns:
            return None
        if (file.ignored or is_new) and (named := self._by_name(file)):
            return named
        return Omission("setup") if file.from_setup else _by_content(file, is_new)

    def _generated(self, file: File, patterns: list[str]) -> Omission | None:
        """Recognise caches and dependencies. A pattern must name them: ``web`` does not mean ``web/node_modules``."""
        cache = file_names.cache_name(file.path)
        if cache and not self._base_has_folder(file.path, cache):
            return None if any(cache in pattern for pattern in patterns) else Omission("cache")
        folder = next((folder for folder in _folders(file.path) if self._holds_dependencies(folder)), None)
        if folder and not any(basename(folder) in pattern for pattern in patterns):
            return Omission("cache") if file.ignored else Omission("dependencies", folder)
        return None

    def _by_name(self, file: File) -> Omission | None:
        if file_names.is_credential_name(file.path) and not file.moved:
            return Omission("credential")
        if self._is_tagged(file.path):
            return Omission("cache")
        if self._is_built(file):
            return Omission("build" if file.size <= _MOST_SOURCE_BYTES else "cache")
        if (crowded := self._crowded_folder(file.path)) is not None:
            return Omission("ignored" if file.ignored else "dependencies", crowded)
        if file.ignored:
            return Omission("ignored")
        stem, ending = splitext(file.path)
        if ending in (".orig", ".rej") and stem in self._base and ending not in self._base_endings:
            return Omission("conflict_markers")
        return None

    def _base_has_folder(self, path: str, name: str) -> bool:
        in_base = (folder for folder in _folders(path) if folder in self._base_folders)
        return name != "__pycache__" and any(basename(folder).endswith(name) for folder in in_base)

    def _holds_dependencies(self, folder: str) -> bool:
        name = basename(folder)
        return folder not in self._base_folders and (
            name in file_names.DEPENDENCY_FOLDERS
            or folder in self._environments
            or (name in file_names.VENDOR_FOLDERS and self._counts[folder] > MOST_VENDORED_FILES)
        )

    def _is_built(self, file: File) -> bool:
        ending = splitext(file.path)[1]
        if not file.ignored:
            return ending in file_names.OBJECT_ENDINGS and ending not in self._base_endings
        if ending in file_names.BUILT_ENDINGS:
            return True
        for folder in _folders(file.path):
            if basename(folder) == "src":
                return False
            if folder not in self._base_folders and self._is_output_folder(folder, file.path):
                return True
        return False

    def _is_output_folder(self, folder: str, path: str) -> bool:
        # A folder such as `lib` holds sources in one repository, and what is compiled from `src` in another.
        source = join(dirname(folder), "src") + path.removeprefix(folder)
        compiled = basename(folder) in ("lib", "es", "esm", "cjs", "types", "bin") and _stem(source) in self._stems
        if compiled or basename(folder) not in file_names.BUILD_FOLDERS:
            return compiled
        # Tools build beside their project's manifest. Elsewhere, as in `tools/build`, source code is written by hand.
        parent = dirname(folder)
        in_project = not parent or any(_stem(f"{parent}/{name}") in self._stems for name in file_names.MANIFESTS)
        return in_project or splitext(path)[1] not in file_names.SOURCE_ENDINGS

    def _is_tagged(self, path: str) -> bool:
        """Return whether the file is in a folder that its tool has marked as a cache."""
        new_folders = (folder for folder in _folders(path) if folder not in self._base_folders)
        return any(f"{folder}/CACHEDIR.TAG" in self._added for folder in new_folders)

    def _crowded_folder(self, path: str) -> str | None:
        """Return the folder in which too many files were added, if the file is among them."""
        if any(folder in self._base_folders and basename(folder) in _INSTALLED for folder in _folders(path)):
            return None
        return next((folder for folder in ("", *_folders(path)) if self._is_crowded(folder, path)), None)

    def _is_crowded(self, folder: str, path: str) -> bool:
        if folder == "" or folder in self._base_folders:
            return folder == dirname(path) and self._siblings[folder, splitext(path)[1]] > MOST_NEW_FILES
        # A new project's own files must not be blamed for a subfolder that has nearly all the files.
        return self._counts[folder] > MOST_NEW_FILES and self._fullest[folder] < 0.9 * self._counts[folder]

    @cached_property
    def _new(self) -> list[str]:
        """The added files, but for those that are accounted for: moved files, caches and installed packages."""
        moved = self._deleted_names
        return [path for path in self._added if not (basename(path) in moved or file_names.is_generated(path))]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(folder for path in self._new for folder in _folders(path))

    @cached_property
    def _siblings(self) -> Counter[tuple[str, str]]:
        return Counter((dirname(path), splitext(path)[1]) for path in self._new)

    @cached_property
    def _fullest(self) -> Counter[str]:
        """For each folder, the number of new files in its fullest subfolder."""
        return Counter({dirname(folder): count for folder, count in reversed(self._counts.most_common())})

    @cached_property
    def _environments(self) -> set[str]:
        """The folders that are Python environments, whatever their names."""
        marks = ("/pyvenv.cfg", "/conda-meta/history")
        return {path.removesuffix(mark) for path in self._added for mark in marks if path.endswith(mark)}

    @cached_property
    def _base_folders(self) -> set[str]:
        return {folder for parent in set(map(dirname, self._base)) for folder in _folders(f"{parent}/")}

    @cached_property
    def _base_endings(self) -> set[str]:
        return {splitext(path)[1] for path in self._base}

    @cached_property
    def _stems(self) -> set[str]:
        return {_stem(path) for paths in (self._base, self._added) for path in paths}


def _by_content(file: File, is_new: bool) -> Omission | None:
    reason: LeftOutReason | None
    if file.link is not None:
        reason = "link" if _leads_outside(file.path, file.link) else None
    elif file.size > _MOST_FILE_BYTES:
        reason = None if file.in_lfs or file.size_in_base > _MOST_FILE_BYTES else "too_large"
    else:
        reason = "conflict_markers" if file.adds_markers else None
    return Omission(reason) if reason and not (is_new and file.moved) else None


def _leads_outside(path: str, target: str) -> bool:
    """An absolute link into the worktree counts too, because it dangles in every other checkout."""
    return normpath(join(dirname(path), target)).partition("/")[0] in ("", "..", ".git")


def is_listed_as_work(rules: WorkRules, path: str) -> bool:
    return any(_matches(path, pattern) for pattern in rules.work)


def _matches(path: str, pattern: str) -> bool:
    place = normpath(pattern)
    glob = place.replace("**/", "*")
    return f"{path}/".startswith(f"{place}/") or fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*")


def _folders(path: str) -> Iterator[str]:
    """Yield the folders that the path is in, outermost first."""
    end = 0
    while (end := path.find("/", end + 1)) > 0:
        yield path[:end]


def _stem(path: str) -> str:
    return join(dirname(path), basename(path).partition(".")[0])
