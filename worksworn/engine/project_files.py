"""A project's files as the user left them: those of the base commit or, without git, those of the folder."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from worksworn.domain.source import Source
from worksworn.ports import CommitFiles, Repositories

MOST_FOLDERS = 20_000
MOST_LINKS = 4

_NOT_THE_PROJECTS = re.compile(r"(?:^|/)(?:\.git|\.venv|node_modules|__pycache__)(?:/|$)")


class ProjectFiles:
    """No path leads out of the project, by ``..`` or by a symlink."""

    def __init__(self, repositories: Repositories, source: Source | None, folder: Path) -> None:
        self._repositories, self._source, self._folder = repositories, source, Path(os.path.realpath(folder))
        self.commit = source.commit if source else None
        self.searched_all = True
        """False if a folder without git had too many folders in it."""

    def find(self, pattern: re.Pattern[str], usual: Sequence[str]) -> dict[str, str]:
        """Map each path that matches to where the file really is. A linked folder is searched if it matches too.

        An adapter that cannot list a commit is taken to have the ``usual`` paths.
        """
        if self._source and not isinstance(self._repositories, CommitFiles):
            return {path: path for path in usual}
        found: dict[str, str] = {}
        aliases = {"": ""}
        for _ in range(MOST_LINKS):
            aliases = self._follow(aliases, pattern, found) if aliases else {}
        return found

    def read(self, paths: Sequence[str], most_bytes: int) -> Mapping[str, bytes]:
        """Return the start of each of these that is a file."""
        source, repositories = self._source, self._repositories
        if source and isinstance(repositories, CommitFiles):
            return repositories.read_many(source.repo, source.commit, paths, most_bytes)
        contents = (
            (path, repositories.read(source.repo, source.commit, path) if source else self._read(path, most_bytes))
            for path in paths
        )
        return {path: content[:most_bytes] for path, content in contents if content is not None}

    def _follow(self, aliases: dict[str, str], pattern: re.Pattern[str], found: dict[str, str]) -> dict[str, str]:
        """Add the files at or under the targets of these links to ``found``, and return the links among them."""
        by_target: dict[str, list[str]] = {}
        for alias, target in aliases.items():
            by_target.setdefault(target, []).append(alias)

        def names(path: str) -> list[str]:
            if "" in by_target:
                return [path] if pattern.fullmatch(path) and not _NOT_THE_PROJECTS.search(path) else []
            ends = [match.start() for match in re.finditer("/|$", path)]
            every = (alias + path[end:] for end in ends for alias in by_target.get(path[:end], ()))
            return list(filter(pattern.fullmatch, every))

        links: dict[str, str] = {}
        for path, link in self._list(lambda path: bool(names(path))).items():
            if link is None:
                found |= dict.fromkeys(names(path), path)
            elif inside := beside(path, link):
                links |= dict.fromkeys(names(path), inside)
        return links

    def _list(self, wanted: Callable[[str], bool]) -> Mapping[str, str | None]:
        if self._source and isinstance(self._repositories, CommitFiles):
            return self._repositories.list_files(self._source.repo, self._source.commit, wanted)
        found: dict[str, str | None] = {}
        waiting, opened = deque([""]), 0
        while waiting and (opened := opened + 1) <= MOST_FOLDERS:
            folder = waiting.popleft()
            # What the user cannot read, no agent of theirs could.
            with suppress(OSError), os.scandir(self._folder / folder) as entries:
                for entry in entries:
                    path = folder + entry.name
                    if entry.is_dir(follow_symlinks=False):
                        waiting += [] if _NOT_THE_PROJECTS.search(path) else [f"{path}/"]
                    elif wanted(path):
                        found[path] = self._link(entry.path) if entry.is_symlink() else None
        self.searched_all &= not waiting
        return found

    def _link(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), os.path.dirname(path))

    def _read(self, path: str, most_bytes: int) -> bytes | None:
        with suppress(OSError, ValueError):
            real = Path(os.path.realpath(self._folder / path))
            if real.is_relative_to(self._folder) and real.is_file():
                with real.open("rb") as file:
                    return file.read(most_bytes)
        return None


def beside(path: str, relative: str) -> str | None:
    """Resolve a name that the file at ``path`` gives. Return None if it is not inside the project."""
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
    return None if target.partition("/")[0] in ("", ".", "..") else target
