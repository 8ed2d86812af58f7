"""Looks at a directory's files without reading them, to tell what a command made or changed."""

import os
import shutil
import stat
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

FOLDER = "folder"

FileSnapshot = dict[str, str]
"""Each path in a directory, parents first, with a stamp that changes when its file does."""


def walk(directory: Path, skip: Container[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Parents first, following no link. The caller may remove the path that it was just given."""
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
    # Without the time of the last change of status, which moves whenever an installer links the same file elsewhere.
    if stat.S_ISDIR(found.st_mode):
        return FOLDER
    return f"{found.st_mode} {found.st_size} {found.st_mtime_ns} {found.st_ino}"


def take_snapshot(directory: Path, skip: Container[str] = ()) -> FileSnapshot:
    return {path: stamp(found) for path, found in walk(directory, skip)}


def changed_paths(before: FileSnapshot, after: FileSnapshot) -> FileSnapshot:
    return {path: now for path, now in after.items() if before.get(path) != now}


def remove(path: Path) -> None:
    """Remove a file, or a folder with all in it, even one that a command left read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for inner, found in walk(path):
        if stat.S_ISDIR(found.st_mode):
            (path / inner).chmod(0o700)
    shutil.rmtree(path)
