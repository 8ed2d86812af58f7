"""``FakeGit``'s commit graph, merges and diffs. A file that both sides changed differently always conflicts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import unified_diff
from hashlib import sha1
from pathlib import PurePosixPath

from attrs import evolve, frozen

from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports import Arrival

Tree = Mapping[str, str]
Edits = Mapping[str, str | None]

MARKER = re.compile(r"^(<{7}|>{7}) [0-9a-f]{40}$", re.MULTILINE)
FILE_PATCH_CHARACTERS = 256 * 1024


@frozen
class Commit:
    id: CommitId
    files: Tree
    parents: tuple[CommitId, ...]
    ancestry: int
    """A bit set of this commit and its ancestors. Bit N stands for the Nth commit that was created."""
    message: str


class History:
    def __init__(self) -> None:
        self._by_id: dict[str, Commit] = {}
        self._in_order: list[Commit] = []

    def __contains__(self, id: object) -> bool:
        return id in self._by_id

    def __getitem__(self, id: str) -> Commit:
        try:
            return self._by_id[id]
        except KeyError:
            raise Fault("git_failed", f"The repository has no commit {id}.") from None

    def add(self, files: Tree, message: str, *parents: CommitId) -> CommitId:
        id = CommitId(sha1(ascii((sorted(files.items()), message, parents)).encode()).hexdigest())
        if id not in self._by_id:
            ancestry = 1 << len(self._in_order) | self._ancestry(parents)
            self._by_id[id] = Commit(id, files, parents, ancestry, message)
            self._in_order.append(self._by_id[id])
        return id

    def contains(self, commit: str, ancestor: str) -> bool:
        return ancestor in self._by_id and not self[ancestor].ancestry & ~self[commit].ancestry

    def between(self, kept: tuple[CommitId, ...], tips: tuple[CommitId, ...]) -> list[Commit]:
        """Return the commits that are reachable from ``tips`` but not from ``kept``."""
        bits = self._ancestry(tips) & ~self._ancestry(tuple(id for id in kept if id in self))
        return [commit for index, commit in enumerate(self._in_order) if bits >> index & 1] if bits else []

    def merge_base(self, one: CommitId, other: CommitId) -> Commit:
        """Return the newest common ancestor, or ``one`` if there is none."""
        common = self[one].ancestry & self[other].ancestry
        return self._in_order[common.bit_length() - 1] if common else self[one]

    def merge_base_files(self, one: CommitId, other: CommitId) -> Tree:
        return self.merge_base(one, other).files

    def merge(self, ours: CommitId, theirs: CommitId, since: CommitId | None = None) -> tuple[Tree, tuple[str, ...]]:
        """Return the merged files, and the paths of those that contain conflict markers."""
        base = self[since].files if since else self.merge_base_files(ours, theirs)
        left, right = self[ours].files, self[theirs].files
        edits = {path: text for path, text in edits_between(base, right).items() if text != left.get(path)}
        conflicts = tuple(path for path in edits if left.get(path) != base.get(path))
        for path in conflicts:
            sides = [text.removesuffix("\n") for text in (left.get(path, ""), right.get(path, ""))]
            edits[path] = f"<<<<<<< {ours}\n{sides[0]}\n=======\n{sides[1]}\n>>>>>>> {theirs}\n"
        return edited(left, edits), conflicts

    def arrival(self, tip: CommitId, base: CommitId, source: CommitId) -> Arrival | None:
        """Follow the tip's first parents from the oldest on, and return where they last got the change."""
        paths, line = edits_between(self[base].files, self[source].files), [self[tip]]
        while line[-1].parents and not self.contains(base, line[-1].parents[0]):
            line.append(self[line[-1].parents[0]])
        found, was_merged = None, False

        def matches(commit: Commit, other: CommitId) -> bool:
            return all(commit.files.get(path) == self[other].files.get(path) for path in paths)

        for commit in reversed(line):
            merges = not was_merged and (was_merged := self.contains(commit.id, source))
            if (found is None or found.reverted) and (merges or matches(commit, source)):
                found = Arrival(commit.id, None if merges else next(iter(commit.parents), None))
            if found and paths and matches(commit, base):
                found = evolve(found, reverted=True)
        return found

    def _ancestry(self, commits: tuple[CommitId, ...]) -> int:
        bits = 0
        for id in commits:
            bits |= self[id].ancestry
        return bits


def edited(files: Tree, edits: Edits) -> dict[str, str]:
    return {path: text for path, text in {**files, **edits}.items() if text is not None}


def mixed(onto: Tree, source: Tree, paths: Sequence[str]) -> dict[str, str]:
    """Return ``onto`` with ``paths`` as ``source`` has them. Where a file and a folder clash, ``paths`` win."""
    taken = {path: source[path] for path in paths if path in source}
    replaced = {*paths, *(folder for path in taken for folder in _folders(path))}
    kept = (path for path in onto if path not in replaced and taken.keys().isdisjoint(_folders(path)))
    return {path: onto[path] for path in kept} | taken


def _folders(path: str) -> Iterator[str]:
    return map(str, PurePosixPath(path).parents)


def edits_between(old: Tree, new: Tree) -> dict[str, str | None]:
    return {path: new.get(path) for path in sorted({**old, **new}) if old.get(path) != new.get(path)}


def changes_between(old: Tree, new: Tree) -> tuple[Change, ...]:
    """Return the changed files. A rename counts as one deletion and one addition."""
    return tuple(_change(path, old.get(path), text) for path, text in edits_between(old, new).items())


def _change(path: str, old: str | None, new: str | None) -> Change:
    if old is None or new is None:
        lines = len((old or new or "").splitlines())
        return Change(path, "added", lines, 0) if old is None else Change(path, "deleted", 0, lines)
    marks = [line[0] for line in _hunks(path, old, new)][2:]
    return Change(path, "modified", marks.count("+"), marks.count("-"))


def patch(path: str, old: Tree, new: Tree) -> str:
    lines = (f"diff --git a/{path} b/{path}", *_hunks(path, old.get(path, ""), new.get(path, "")))
    text = "".join(line.removesuffix("\n") + "\n" for line in lines)
    if len(text) <= FILE_PATCH_CHARACTERS:
        return text
    return text[: text.rfind("\n", 0, FILE_PATCH_CHARACTERS) + 1] + "[The diff of this file is cut here.]\n"


def _hunks(path: str, old: str, new: str) -> Iterator[str]:
    return unified_diff(old.splitlines(keepends=True), new.splitlines(keepends=True), f"a/{path}", f"b/{path}")
