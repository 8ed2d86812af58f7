"""The folders that a request may name: the one where the server started, and ``allowed_roots``."""

import heapq
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import frozen

import worksworn as ww

MOST_FOLDERS = 200


@frozen
class Folder:
    name: str
    path: str
    is_repository: bool


@frozen
class Folders:
    """``parent`` is absent at a root. ``truncated`` says that ``path`` has more subfolders than are listed."""

    path: str
    parent: str | None
    roots: tuple[str, ...]
    dirs: tuple[Folder, ...]
    truncated: bool


class Roots:
    def __init__(self, workspace: Path, allowed: Sequence[str]) -> None:
        self.workspace = workspace.resolve()
        found = (Path(os.path.realpath(self.workspace / os.path.expanduser(root))) for root in allowed)
        self._roots = tuple(dict.fromkeys((self.workspace, *found)))

    def resolve(self, path: str) -> Path:
        """``path`` from the workspace, with symlinks followed. It need not exist."""
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                (self.workspace / path).stat()
            return Path(os.path.realpath(self.workspace / path))
        except (OSError, ValueError) as error:
            raise ww.Refused("invalid_path", f"{path[:500]!r} is not a folder that can be reached") from error

    def admit(self, path: str) -> Path:
        """Refuses with ``outside_roots``, whether the folder exists or not."""
        folder = self.resolve(path)
        if not self._holds(folder):
            way_out = "a person can add it to `allowed_roots`"
            raise ww.Refused("outside_roots", f"{path[:500]!r} is outside {self.workspace}; {way_out}")
        return folder

    def folders(self, path: str) -> Folders:
        folder = self.admit(path)
        try:
            names = heapq.nsmallest(MOST_FOLDERS + 1, self._visible(folder), key=lambda name: (name.casefold(), name))
        except OSError as error:
            raise ww.Refused("folder_not_found", f"{path[:500]!r} cannot be listed: {error.strerror}") from error
        parent = str(folder.parent) if folder != folder.parent and self._holds(folder.parent) else None
        found = (Folder(name, str(folder / name), os.path.exists(folder / name / ".git")) for name in names)
        listed = tuple(found)[:MOST_FOLDERS]
        return Folders(str(folder), parent, tuple(map(str, self._roots)), listed, len(names) > MOST_FOLDERS)

    def _visible(self, folder: Path) -> Iterator[str]:
        with os.scandir(folder) as entries:
            for entry in entries:
                leaves = entry.is_symlink() and not self._holds(Path(os.path.realpath(entry)))
                if not (entry.name.startswith(".") or leaves) and os.path.isdir(entry):
                    yield entry.name

    def _holds(self, folder: Path) -> bool:
        return any(folder.is_relative_to(root) for root in self._roots)
