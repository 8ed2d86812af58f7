"""The entries of a tree, which is listed only for a question that the worktree's changes do not already answer."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import Entry, tree_entries


class BaseTree(Mapping[str, Entry]):
    def __init__(self, context: RepoContext, tree: str) -> None:
        self._context = context
        self._tree = tree
        self._has: dict[str, bool] = {}

    def note(self, has: Mapping[str, bool]) -> None:
        """Remember whether the tree has these paths. The first answer for a path stands."""
        self._has = {**has, **self._has}

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return tree_entries(self._context, self._tree)

    def __contains__(self, path: object) -> bool:
        return self._has[path] if isinstance(path, str) and path in self._has else path in self._entries

    def __getitem__(self, path: str) -> Entry:
        return self._entries[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
