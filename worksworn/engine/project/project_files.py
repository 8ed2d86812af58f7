"""A project's files as the user left them: those of the base commit or, without git, those of the folder."""

import os
import re
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from worksworn.domain.value_objects.git_facts import Repo, Source
from worksworn.domain.value_objects.ids import CommitId
from worksworn.engine.project.file_tree import NOT_THE_PROJECTS, FileTree
from worksworn.ports import CommitFiles, Repositories

MOST_FOLDERS = 20_000
COMMITS_REMEMBERED = 4


class ProjectFiles:
    """Reads only inside the project: neither ``..`` nor a symlink leads out."""

    def __init__(self, repositories: Repositories, source: Source | None, folder: Path) -> None:
        self._repositories, self._source, self._folder = repositories, source, Path(os.path.realpath(folder))
        self.commit = source.commit if source else None
        self.tree = self._list()

    def find(self, pattern: re.Pattern[str], usual: Sequence[str]) -> Mapping[str, str]:
        """Search the tree. If the adapter cannot list a commit, assume that the ``usual`` paths exist."""
        if self._source and not isinstance(self._repositories, CommitFiles):
            return {path: path for path in usual}
        return self.tree.find(pattern)

    def read(self, paths: Sequence[str], most_bytes: int) -> Mapping[str, bytes]:
        """Return the first ``most_bytes`` of each of these paths that is a file."""
        source, repositories = self._source, self._repositories
        if source and isinstance(repositories, CommitFiles):
            return repositories.read_many(source.repo, source.commit, paths, most_bytes)
        contents = (
            (path, repositories.read(source.repo, source.commit, path) if source else self._read(path, most_bytes))
            for path in paths
        )
        return {path: content[:most_bytes] for path, content in contents if content is not None}

    def _list(self) -> FileTree:
        if self._source is None:
            return self._list_folder()
        if isinstance(self._repositories, CommitFiles):
            return _tree_of(self._repositories, self._source.repo, self._source.commit)
        return FileTree({})

    def _list_folder(self) -> FileTree:
        found: dict[str, str | None] = {}
        waiting, opened = deque([""]), 0
        while waiting and (opened := opened + 1) <= MOST_FOLDERS:
            folder = waiting.popleft()
            # Skip a folder that the user cannot read, since their agents could not read it either.
            with suppress(OSError), os.scandir(self._folder / folder) as entries:
                for entry in entries:
                    path = folder + entry.name
                    if entry.is_dir(follow_symlinks=False):
                        waiting += [] if NOT_THE_PROJECTS.search(path) else [f"{path}/"]
                    else:
                        found[path] = self._link(entry.path) if entry.is_symlink() else None
        return FileTree(found, whole=not waiting)

    def _link(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), os.path.dirname(path))

    def _read(self, path: str, most_bytes: int) -> bytes | None:
        with suppress(OSError, ValueError):
            real = Path(os.path.realpath(self._folder / path))
            if real.is_relative_to(self._folder) and real.is_file():
                with real.open("rb") as file:
                    return file.read(most_bytes)
        return None


@lru_cache(COMMITS_REMEMBERED)
def _tree_of(repositories: CommitFiles, repo: Repo, commit: CommitId) -> FileTree:
    return FileTree(repositories.list_files(repo, commit, lambda _: True))
