"""Restricts the folders that a request may name to the server's working folder and the configured ``allowed_roots``."""

import heapq
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import frozen

import worksworn as ww

MAX_FOLDERS = 200


@frozen
class Folder:
    name: str
    path: str
    is_repository: bool


@frozen
class Folders:
    """A folder and its subfolders.

    ``parent`` is null if the parent folder is outside the allowed roots. ``truncated`` is true if there are more
    subfolders than ``dirs`` lists.
    """

    path: str
    parent: str | None
    roots: tuple[str, ...]
    dirs: tuple[Folder, ...]
    truncated: bool


class AllowedRoots:
    def __init__(self, workspace: Path, allowed: Sequence[str]) -> None:
        self.workspace = workspace.resolve()
        found = (Path(os.path.realpath(self.workspace / os.path.expanduser(root))) for root in allowed)
        self._roots = tuple(dict.fromkeys((self.workspace, *found)))

    def resolve(self, path: str) -> Path:
        """Return ``path`` resolved against the workspace, following ``~`` and symlinks. It does not have to exist."""
        try:
            named = self.workspace / os.path.expanduser(path)
            with suppress(FileNotFoundError, NotADirectoryError):
                named.stat()
            return Path(os.path.realpath(named))
        except (OSError, ValueError) as error:
            raise ww.Refused("invalid_path", f"Cannot use {path[:500]!r}: it is not an accessible folder.") from error

    def require_allowed(self, path: str) -> Path:
        """Return the resolved path. Refuses with ``outside_roots`` if it is in no root, whether or not it exists."""
        folder = self.resolve(path)
        if not self._contains(folder):
            raise ww.Refused(
                "outside_roots",
                f"Cannot use {path[:500]!r}: it is outside {self.workspace} and the other allowed folders. "
                "To allow it, add it to `allowed_roots` in config.toml.",
            )
        return folder

    def folders(self, path: str) -> Folders:
        """List the subfolders of ``path``, without hidden ones and symlinks that lead outside the roots."""
        folder = self.require_allowed(path)
        try:
            names = heapq.nsmallest(
                MAX_FOLDERS + 1, self._visible_subfolders(folder), key=lambda name: (name.casefold(), name)
            )
        except OSError as error:
            raise ww.Refused("folder_not_found", f"Cannot list {path[:500]!r}: {error.strerror}.") from error
        parent = str(folder.parent) if folder != folder.parent and self._contains(folder.parent) else None
        found = (Folder(name, str(folder / name), os.path.exists(folder / name / ".git")) for name in names)
        listed = tuple(found)[:MAX_FOLDERS]
        return Folders(str(folder), parent, tuple(map(str, self._roots)), listed, len(names) > MAX_FOLDERS)

    def _visible_subfolders(self, folder: Path) -> Iterator[str]:
        with os.scandir(folder) as entries:
            for entry in entries:
                escapes = entry.is_symlink() and not self._contains(Path(os.path.realpath(entry)))
                if not (entry.name.startswith(".") or escapes) and os.path.isdir(entry):
                    yield entry.name

    def _contains(self, folder: Path) -> bool:
        return any(folder.is_relative_to(root) for root in self._roots)
