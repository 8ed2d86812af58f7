"""Decides whether deleting a path in a confined session loses anything: only work, and what is outside, can be lost."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from worksworn.domain.value_objects.confinement import SandboxView, WorkFiles
from worksworn.domain.value_objects.file_names import folders_of, is_generated, looks_built
from worksworn.gate.paths import PathContext, is_under
from worksworn.gate.syntax import Unreadable

_MOST_LINKS, _MOST_STEPS = 40, 100_000


class ConfinedFiles:
    """The files as one command of the session would find them. Create a new instance for each command.

    Without a ``view``, the sandbox is taken to show all our files, so a temporary path is private only if we lack it.
    """

    def __init__(self, paths: PathContext, view: SandboxView | None, work: Callable[[], WorkFiles | None]) -> None:
        self._paths, self._view, self._find_work = paths, view, work
        self._root = view.root if view else ""
        self.top = os.path.realpath(paths.workspace)
        self._steps_left = _MOST_STEPS

    @cached_property
    def work(self) -> WorkFiles | None:
        return self._find_work()

    @cached_property
    def _work_folders(self) -> set[str]:
        return {folder for path in (self.work.paths if self.work else ()) for folder in folders_of(path)}

    def expand(self, pattern: str) -> list[str]:
        """Return the real paths that an absolute glob names. A link at its end is followed only before a slash."""
        *folders, last = pattern.split("/")
        places = ["/"]
        for part in folders:
            places = [self._enter(place, name) for place in places for name in self._matches(place, part)]
        if last in ("", ".", ".."):
            return [self._enter(place, last) for place in places]
        return [posixpath.join(place, name) for place in places for name in self._matches(place, last)]

    def is_private(self, real: str) -> bool:
        """Return whether the path, with all that is in it, exists only in the sandbox."""
        if is_under(real, self.top):
            return False
        if self._view is None:
            is_temporary = real.startswith(("/tmp/", "/var/tmp/")) and not self._paths.is_outside(real)
            return is_temporary and not os.path.lexists(real)
        folder = next((folder for folder in self._view.private if is_under(real, folder)), None)
        return folder is not None and not any(
            overlap(real, mount) for mount in self._view.mounts if mount.startswith(f"{folder}/")
        )

    def is_disposable(self, real: str, *, expected: bool = True) -> bool:
        """Return whether nothing is lost with this path. ``expected`` says that the command is meant to find it."""
        if self.is_private(real):
            return True
        if not (path := self.inside(real)) or self.work is None or path in self._work_folders or self.is_in_work(path):
            return False
        if not expected or os.path.lexists(self._root + real):
            return True
        # The command may make it first, or the agent's shell may be in another folder than the agent says.
        return _is_generated(path) or looks_built(f"{path}/") or self.work.base_ignores(f"{path}/")

    def are_disposable(self, folder: str, names: Sequence[str]) -> bool:
        """Return whether nothing is lost with all that has one of these names, at any depth in a real folder."""
        if "*" in names or self.is_private(folder):
            return self.is_disposable(folder)
        if (start := self.inside(folder)) is None or self.work is None or self.is_in_work(start):
            return False
        below = [path for path in self.work.paths if not start or is_under(path, start)]
        parts = {part.lower() for path in below for part in path.split("/")[start.count("/") :]}
        if any(fnmatchcase(part, name.lower()) for name in names for part in parts):
            return False
        # The files of a submodule or a nested repository are not listed.
        are_generated = all(_is_generated(name) for name in names if name != "* *")
        return are_generated or not any(os.path.isdir(f"{self.top}/{path}") for path in below)

    def is_folder(self, real: str) -> bool:
        return os.path.isdir(self._root + real)

    def inside(self, real: str) -> str | None:
        """Return the path from the top of the worktree, or None if it is outside."""
        return real.removeprefix(self.top).lstrip("/") if is_under(real, self.top) else None

    def is_in_work(self, path: str) -> bool:
        return self.work is not None and not self.work.paths.isdisjoint((path, *folders_of(path)))

    def _matches(self, folder: str, part: str) -> list[str]:
        """Return the names that a glob matches, hidden ones too. If there is none, a shell keeps the glob itself."""
        return list(self._listed(folder, part) if re.search(r"[*?\[]", part) else ()) or [part]

    def _listed(self, folder: str, glob: str) -> Iterator[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            # Before bash 5.2, `.*` matches the parent.
            names = [*os.listdir(self._root + folder), *[".."] * glob.startswith(".")]
            self._spend(len(names))
            yield from (name for name in names if name == glob or fnmatchcase(name, glob))

    def _enter(self, folder: str, name: str, links: int = 0) -> str:
        """Return the real path of an entry of a real folder. `realpath` would take an absolute link to our own root."""
        self._spend(1)
        path = posixpath.normpath(posixpath.join(folder, name))
        if not os.path.islink(self._root + path) or path == "/":
            return path
        if links > _MOST_LINKS:
            raise Unreadable("a path has too many links")
        target = os.readlink(self._root + path)
        folder = "/" if target.startswith("/") else folder
        for part in target.split("/"):
            folder = self._enter(folder, part, links + 1)
        return folder

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise Unreadable("a pattern matches too many files")


def _is_generated(path: str) -> bool:
    """Return whether a file or folder of this name is a cache, or holds installed packages."""
    return is_generated(path) or is_generated(f"{path}/")


def overlap(one: str, other: str) -> bool:
    return is_under(one, other) or is_under(other, one)
