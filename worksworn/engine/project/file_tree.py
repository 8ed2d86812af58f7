"""The paths of a project's files, and the targets of its symlinks."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Mapping

MOST_LINKS = 4

NOT_THE_PROJECTS = re.compile(r"(?:^|/)(?:\.git|\.venv|node_modules|__pycache__)(?:/|$)")


class FileTree:
    def __init__(self, listing: Mapping[str, str | None], *, whole: bool = True) -> None:
        """``listing`` maps each file to None or, if it is a symlink, to its target."""
        self.whole = whole
        self._paths = sorted(listing)
        self._links = {path: target for path, target in listing.items() if target is not None}
        self._found: dict[re.Pattern[str], Mapping[str, str]] = {}

    def find(self, pattern: re.Pattern[str]) -> Mapping[str, str]:
        """Map each matching path to the file's real path. A symlinked folder is searched if its path matches too."""
        if pattern not in self._found:
            self._found[pattern] = self._search(pattern)
        return self._found[pattern]

    def real(self, path: str) -> str | None:
        """Follow the symlinks in a path. Return None if they lead out of the project, or loop."""
        for _ in range(MOST_LINKS + 1):
            starts = (path[: end.start()] for end in re.finditer("/|$", path))
            if (link := next((start for start in starts if start in self._links), None)) is None:
                return path
            if (target := resolve_relative(link, self._links[link] + path[len(link) :])) is None:
                break
            path = target
        return None

    def has_folder(self, path: str) -> bool:
        real = self.real(path)
        return real is not None and self._at_or_under(real) not in ([], [real])

    def _search(self, pattern: re.Pattern[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        level = {path: path for path in filter(pattern.fullmatch, self._paths) if not NOT_THE_PROJECTS.search(path)}
        for _ in range(MOST_LINKS):
            found |= {name: path for name, path in level.items() if path not in self._links}
            targets = ((name, self.real(path)) for name, path in level.items() if path in self._links)
            behind = ((name + path[len(to) :], path) for name, to in targets if to for path in self._at_or_under(to))
            level = {name: path for name, path in behind if pattern.fullmatch(name)}
        return found

    def _at_or_under(self, path: str) -> list[str]:
        # "0" is the character after "/".
        start, after, inside, end = (bisect_left(self._paths, path + suffix) for suffix in ("", "\0", "/", "0"))
        return self._paths[start:after] + self._paths[inside:end]


def resolve_relative(path: str, relative: str) -> str | None:
    """Resolve a path relative to the file at ``path``. Return None if the result is outside the project."""
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
    return None if target.partition("/")[0] in ("", ".", "..") else target
