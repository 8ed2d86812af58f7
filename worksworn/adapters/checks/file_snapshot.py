"""Takes snapshots of a directory's file metadata, to find out which files a command created or changed."""

import os
import shutil
import stat
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

FOLDER = "folder"

FileSnapshot = dict[str, str]
"""Maps each path in a directory, parents first, to a stamp that changes whenever the file changes."""


def walk(directory: Path, skip: Container[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Yield each path and its status, parents first, skipping the top-level ``.git`` and not following symlinks.

    The caller may remove the path that it has just received.
    """
    waiting = [""]
    while waiting:
        parent = waiting.pop()
        for entry in _entries(f"{directory}/{parent}"):
            path = parent + entry.name
            if path != ".git" and path not in skip:
                found = entry.stat(follow_symlinks=False)
                yield path, found
                if stat.S_ISDIR(found.st_mode):
                    waiting.append(f"{path}/")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        return list(os.scandir(folder))
    return []


def stamp(found: os.stat_result) -> str:
    """Return a string that changes whenever the file changes. All folders have the stamp ``FOLDER``."""
    # ctime is left out, because it changes whenever an installer creates another hard link to the file.
    if stat.S_ISDIR(found.st_mode):
        return FOLDER
    return f"{found.st_mode} {found.st_size} {found.st_mtime_ns} {found.st_ino}"


def take_snapshot(directory: Path, skip: Container[str] = ()) -> FileSnapshot:
    return {path: stamp(found) for path, found in walk(directory, skip)}


def changed_paths(before: FileSnapshot, after: FileSnapshot) -> FileSnapshot:
    """Return the entries of ``after`` that are new or changed. Deleted paths are not included."""
    return {path: now for path, now in after.items() if before.get(path) != now}


def remove(path: Path) -> None:
    """Remove a file or a folder tree, even if a command made it read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for inner, found in walk(path):
        if stat.S_ISDIR(found.st_mode):
            (path / inner).chmod(0o700)
    shutil.rmtree(path)
