"""Reads patches without context lines, to compare what two commits have done to the same files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import frozen

from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.value_objects.ids import CommitId

# With these marks, no line of a file looks like one of the patch's headers.
_ADDED, _REMOVED = b">", b"<"
_PATCH = ("diff-tree", "--patch", "-U0", "--no-renames", "--output-indicator-new=>", "--output-indicator-old=<")


@frozen
class Step:
    """One commit, and the marked lines that it adds to its first parent or removes from it."""

    commit: CommitId
    parent: CommitId
    lines: frozenset[bytes]


@frozen
class _Hunk:
    """Replaces the old file's lines from ``start`` up to ``end`` with ``added``."""

    start: int
    end: int
    added: bytes

    def edits_among(self, edits: Sequence["_Hunk"]) -> list["_Hunk"]:
        """Return those of the edits that this hunk makes. No line of it counts for two of them."""
        found = [edit for edit in edits if self._includes(edit)]
        return found if sum(len(edit.added) for edit in found) <= len(self.added) else []

    def _includes(self, other: "_Hunk") -> bool:
        if other.start < self.start or self.end < other.end:
            return False
        if not other.added:
            # To edit a line is not to delete it.
            return not self.added
        # The lines count only next to a line that was kept. Amid rewritten ones, they may be there by chance.
        made, wanted = b"\n" + self.added, b"\n" + other.added
        if self.start == other.start:
            return wanted in made if self.end == other.end else made.startswith(wanted)
        return self.end == other.end and made.endswith(wanted)


def literal(paths: Sequence[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]


def net_lines(context: RepoContext, old: str, new: str, paths: Sequence[str]) -> frozenset[bytes]:
    """Return the marked lines that any way of getting from ``old`` to ``new`` has to add or remove."""
    counts = Counter(_marked(context.run(*_PATCH, old, new, "--", *literal(paths), truncate=True, slow=True).out))
    return frozenset(line for line in counts if counts[line] > counts[_opposite(line)])


def _opposite(line: bytes) -> bytes:
    return (_REMOVED if line.startswith(_ADDED) else _ADDED) + line[1:]


def steps(context: RepoContext, parents: dict[CommitId, CommitId], paths: Sequence[str]) -> Iterator[Step]:
    """Yield those commits that change one of the paths. ``parents`` maps each commit to its first parent."""
    request = "".join(f"{commit} {parent}\n" for commit, parent in parents.items()).encode()
    # A partial clone would fetch the files of one commit after another. Instead, git stops at the first that it lacks.
    arguments = *_PATCH, "--stdin", "--", *literal(paths)
    patches = context.offline().run(*arguments, stdin=request, ok=(0, 128), truncate=True, slow=True).out
    parts = re.split(rb"(?m)^([0-9a-f]{40,64})\n", patches)
    for commit, patch in zip((CommitId(name.decode()) for name in parts[1::2]), parts[2::2], strict=True):
        yield Step(commit, parents[commit], frozenset(_marked(patch)))


def has_edits(context: RepoContext, commit: str, base: str, source: str, path: str) -> bool:
    """Return whether ``commit`` makes each edit that ``source`` makes to a text file, among any others."""
    wanted, made = (list(_hunks(context, base, side, path)) for side in (source, commit))
    included = [edit for hunk in made for edit in hunk.edits_among(wanted)]
    return bool(wanted) and included == wanted


def _hunks(context: RepoContext, old: str, new: str, path: str) -> Iterator[_Hunk]:
    patch = context.run(*_PATCH, old, new, "--", *literal([path]), slow=True).out
    parts = re.split(rb"(?m)^@@ -(\d+)(?:,(\d+))? ", patch)
    for first, count, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        # A hunk that removes nothing names the line before it.
        start = int(first) - (count != b"0")
        added = b"".join(line + b"\n" for line in _marked(body) if line.startswith(_ADDED))
        yield _Hunk(start, start + int(count or 1), added)


def _marked(patch: bytes) -> Iterator[bytes]:
    return (line for line in patch.split(b"\n") if line.startswith((_ADDED, _REMOVED)))
