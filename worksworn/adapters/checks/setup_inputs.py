"""Finds out which files of a checkout its setup depends on, for any setup commands.

A fixed list of lock files would miss a setup that builds from source, and depending on the whole tree would reinstall
the dependencies for every job. Instead, all access times are set to a date in the past before setup runs. Those that
change reveal the files that setup read and the folders that it listed.
"""

import os
import re
from collections.abc import Iterable
from hashlib import file_digest
from pathlib import Path

from worksworn.adapters.checks.file_snapshot import FOLDER, FileSnapshot
from worksworn.adapters.checks.state_files import digest

# Looking for a missing file changes no access time, so the files that installers look for always count as inputs.
_MANIFEST = re.compile(
    r"\..*rc(\..*)?|\..*-versions?|.*\.lockb?|.*[-.](lock|shrinkwrap|workspace)\.(json|yaml)|.*\.toml|.*\.gradle.*"
    r"|(requirements|constraints).*\.txt|(package|composer)\.json|setup\.(py|cfg)|go\.(mod|sum|work)"
    r"|Gemfile|Pipfile|Makefile|pom\.xml"
)
_LONG_AGO_NS = 10**9


class ReadTracker:
    """Detects which of ``paths`` are read after this object is created.

    ``git_file`` is the file that setup sees as ``.git``, if that is not the real one.
    """

    def __init__(self, directory: Path, paths: Iterable[str], git_file: Path | None = None) -> None:
        self._directory = directory
        self._git_file = git_file or directory / ".git"
        self._supported = self._supports_access_times()
        self._times = {path: self._reset_atime(path) for path in ("", ".git", *paths)}

    def touched(self) -> list[str] | None:
        """Return the paths that were read, or None if that is unknown.

        It is unknown if the file system does not record access times, or if ``.git`` was read, because git can read any
        file from the repository.
        """
        touched = [path for path, times in self._times.items() if self._times_of(path) != times]
        return touched if self._supported and ".git" not in touched else None

    def _supports_access_times(self) -> bool:
        before = {path: self._reset_atime(path) for path in ("", ".git")}
        os.listdir(self._directory)
        self._git_file.read_bytes()
        return all(self._times_of(path) != times for path, times in before.items())

    def _file(self, path: str) -> str:
        return str(self._git_file) if path == ".git" else f"{self._directory}/{path}"

    def _reset_atime(self, path: str) -> tuple[int, int] | None:
        file = self._file(path)
        os.utime(file, ns=(_LONG_AGO_NS, os.lstat(file).st_mtime_ns), follow_symlinks=False)
        return self._times_of(path)

    def _times_of(self, path: str) -> tuple[int, int] | None:
        try:
            found = os.lstat(self._file(path))
        except OSError:
            return None
        # Include the link count, because a hard link uses a file without reading it.
        return found.st_atime_ns, 0 if os.path.isdir(self._file(path)) else found.st_nlink


def fingerprint(directory: Path, present: FileSnapshot, touched: Iterable[str], commands: Iterable[str]) -> str:
    """Return a digest of setup's inputs.

    It covers the content of the touched files, of manifests and of files that a command names, and the names in the
    touched folders.
    """
    used = set(touched)
    named = set(re.findall(r"[\w.+@-]+", " ".join(commands)))
    inputs = []
    for path in sorted(present):
        parent, _, name = path.rpartition("/")
        if present[path] != FOLDER and (path in used or name in named or _MANIFEST.fullmatch(name)):
            inputs.append((path, _content(directory / path)))
        elif parent in used:
            inputs.append((path, ""))
    return digest(inputs)


def _content(path: Path) -> str:
    if not path.is_file():
        return os.readlink(path) if path.is_symlink() else ""
    with path.open("rb") as file:
        return f"{os.access(path, os.X_OK)} {file_digest(file, 'sha256').hexdigest()}"
