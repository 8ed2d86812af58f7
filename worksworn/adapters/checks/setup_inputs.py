"""Finds which files of a checkout its setup depends on, whatever the commands are.

A list of lock files would miss a setup that builds from the sources, and the whole tree would
install dependencies for every job. So the access times are put back before setup runs, and those
that moved name the files that it read and the folders that it listed.
"""

import os
import re
from collections.abc import Iterable
from hashlib import file_digest
from pathlib import Path

from worksworn.adapters.checks.file_snapshot import FOLDER, FileSnapshot
from worksworn.adapters.checks.state_files import digest

# Looking for a file that is not there leaves no trace. These are what installers look for.
_MANIFEST = re.compile(
    r"\..*rc(\..*)?|\..*-versions?|.*\.lockb?|.*[-.](lock|shrinkwrap|workspace)\.(json|yaml)|.*\.toml|.*\.gradle.*"
    r"|(requirements|constraints).*\.txt|(package|composer)\.json|setup\.(py|cfg)|go\.(mod|sum|work)"
    r"|Gemfile|Pipfile|Makefile|pom\.xml"
)
_LONG_AGO_NS = 10**9


class ReadTracker:
    """Watches the surveyed paths from now on. ``git_file`` is what setup finds as ``.git``, if not the real one."""

    def __init__(self, directory: Path, paths: Iterable[str], git_file: Path | None = None) -> None:
        self._directory = directory
        self._git_file = git_file or directory / ".git"
        self._supported = self._supports_access_times()
        self._times = {path: self._reset_atime(path) for path in ("", ".git", *paths)}

    def touched(self) -> list[str] | None:
        """None if anything may have been: the disk keeps no access times, or git was asked."""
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
        # A file can be used without being read, through a hard link.
        return found.st_atime_ns, 0 if os.path.isdir(self._file(path)) else found.st_nlink


def fingerprint(directory: Path, present: FileSnapshot, touched: Iterable[str], commands: Iterable[str]) -> str:
    """Changes with any touched file, the names in any touched folder, and any manifest or file that a command names."""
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
