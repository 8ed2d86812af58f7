"""Finds the commit at which a branch got a change, whether it was merged, squashed, rebased or applied as a patch.

A commit has the change if merging the change into it would add nothing. Later commits may edit the same lines, so the
branch's history is searched, and not only its tip. One pass over the patches picks the few commits that are worth a
merge: those by which each of the change's lines has been added or removed. A revert is the arrival of the inverse.
"""

from collections.abc import Sequence
from functools import cached_property

from attrs import evolve

from worksworn.adapters.git.merge import patches
from worksworn.adapters.git.merge.carry import stand_ins
from worksworn.adapters.git.merge.commits import read_merge_config
from worksworn.adapters.git.merge.merge_tree import merge_as_text
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports import Arrival

MOST_COMMITS = 2000
"""How many of the branch's newest commits are searched."""
MOST_TRIALS = 20
"""How many of them are compared with the change in full."""
MOST_PATHS = 200
"""How many of the change's files pick those commits. A command line has a limit."""
MOST_CLASHES = 20
"""In how many files a commit may have edits of its own right beside the change's."""

_NO_FILE = "000000"


class _Change:
    """The change from ``base`` to ``source``."""

    def __init__(self, context: RepoContext, base: CommitId, source: CommitId) -> None:
        self._context = context
        self._base = base
        self._source = source

    @cached_property
    def inverse(self) -> "_Change":
        return _Change(self._context, self._source, self._base)

    @cached_property
    def files(self) -> dict[str, list[str]]:
        return self._differences(self._base, self._source)

    @cached_property
    def paths(self) -> Sequence[str]:
        return list(self.files)[:MOST_PATHS]

    @cached_property
    def lines(self) -> frozenset[bytes]:
        return patches.net_lines(self._context, self._base, self._source, self.paths)

    def is_in(self, commit: CommitId) -> bool:
        theirs = self._differences(self._base, commit, self.paths if len(self.files) <= MOST_PATHS else ())
        if not self.files.keys() <= theirs.keys():
            return False
        # Only a merge tells a file that was deleted from one that was renamed.
        if self.files == theirs and all(mode != _NO_FILE for mode, _ in theirs.values()):
            return True
        context, base, source = self._context, self._base, self._source
        merged = merge_as_text(context, read_merge_config(context), *stand_ins(context, base, commit, source))
        # Git calls edits to neighbouring lines a conflict, such as two entries at the top of a changelog.
        clashes = {*self._differences(commit, merged.tree), *(merged.conflicts or ())}
        if merged.conflicts == () or len(clashes) > MOST_CLASHES or not clashes <= self.files.keys():
            return False
        same_modes = all(theirs[path][0] == self.files[path][0] for path in clashes)
        return same_modes and all(patches.has_edits(context, commit, base, source, path) for path in clashes)

    def _differences(self, old: str, new: str, paths: Sequence[str] = ()) -> dict[str, list[str]]:
        """Return the mode and the blob that ``new`` has for each file that differs."""
        options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
        found = self._context.run("diff-tree", *options, old, new, "--", *patches.literal(paths), slow=True).paths
        return {path: entry.split()[1:4:2] for entry, path in zip(found[::2], found[1::2], strict=True)}


def find_arrival(context: RepoContext, tip: CommitId, base: CommitId, source: CommitId) -> Arrival | None:
    change, merged = _Change(context, base, source), _first_to_contain(context, tip, source)
    if not change.files:
        return Arrival(merged or tip)
    # A merge can also discard what it brings, as with `--strategy=ours`.
    found = Arrival(merged, reverted=change.inverse.is_in(merged)) if merged else None
    if parents := _first_parents(context, tip, merged or base):
        found = _replay(context, change, list(patches.steps(context, parents, change.paths)), found)
    if found and not found.reverted:
        return evolve(found, reverted=found.commit != tip and change.inverse.is_in(tip))
    return Arrival(tip) if change.is_in(tip) else found


def _replay(
    context: RepoContext, change: _Change, steps: Sequence[patches.Step], found: Arrival | None
) -> Arrival | None:
    """Follow the change's arrivals and reverts through the steps, and return what they end with."""
    missing, trials = None, 0
    for index, step in enumerate(steps):
        present = found if found and not found.reverted else None
        awaited = change.inverse if present else change
        missing = (awaited.lines if missing is None else missing) - step.lines
        # A commit on a parallel line of history lacks the change without having reverted it.
        if missing or (found and not context.contains(step.commit, found.commit)):
            continue
        if (trials := trials + 1) > MOST_TRIALS:
            break
        if awaited.is_in(step.commit):
            since = _start(steps[: index + 1], change.lines)
            found, missing = evolve(present, reverted=True) if present else Arrival(step.commit, since), None
    return found


def _start(steps: Sequence[patches.Step], lines: frozenset[bytes]) -> CommitId | None:
    """Return the commit before the shortest run of last steps that has all the lines."""
    for step in reversed(steps):
        if not (lines := lines - step.lines):
            return step.parent
    return None


def _first_to_contain(context: RepoContext, tip: CommitId, source: CommitId) -> CommitId | None:
    """Return the oldest of the tip's first-parent ancestors that has ``source`` in its history."""
    if not context.contains(tip, source):
        return None
    later = _first_parents(context, tip, source, "--ancestry-path")
    commit = tip
    while commit in later and (later[commit] in later or later[commit] == source):
        commit = later[commit]
    return commit


def _first_parents(context: RepoContext, tip: CommitId, known: CommitId, *options: str) -> dict[CommitId, CommitId]:
    """Map the newest commits that ``tip`` has and ``known`` lacks to their first parents, oldest first."""
    order = ("--parents", "--topo-order", "--reverse", f"--max-count={MOST_COMMITS}")
    rows = context.run("rev-list", *order, *options, tip, f"^{known}", "--", slow=True).line.splitlines()
    return {CommitId(row[0]): CommitId(row[1]) for row in map(str.split, rows) if len(row) > 1}
