"""What is known of a change before any test runs, and the mixes of its two commits that are worth running."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from posixpath import basename, splitext

from attrs import evolve, frozen

from worksworn.domain.proof.check_commands import Expansion
from worksworn.domain.proof.file_kinds import Layout, SortedFiles, build_file_listing, paths_of, sort_files
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.proof.source.reading import DiffReading, read_diff
from worksworn.domain.value_objects.checks import Check
from worksworn.domain.value_objects.git_facts import Change

_TEST_SCRIPT = re.compile(r"\.(sh|bash|bats|t|go|rs|rb|php|java|kt|cs|swift|exs|lua|c|cc|cpp)$")


@frozen
class ChangeFacts:
    """The changed files, sorted by kind and read."""

    files: SortedFiles
    reading: DiffReading
    added: frozenset[str]
    base_has_tests: bool
    head_has_tests: bool
    build_file: str | None
    """A build file that cannot be swapped, because it lists source files."""

    @property
    def code(self) -> tuple[Edit, ...]:
        """The product's files whose behaviour may have changed."""
        return tuple(edit for edit in self.files.code if edit.path not in self.reading.inert)

    @property
    def only_tests_changed(self) -> bool:
        return not (self.files.code or self.files.dependencies or self.files.other)

    @property
    def taken_to_old_code(self) -> tuple[str, ...]:
        """The paths that the old code gets from the new commit. The new tests may need a new dependency."""
        return (*self.files.test_side, *paths_of(self.files.dependencies))

    def is_named_by(self, check: Check) -> bool:
        """Return whether the check's command names a test file that only the new commit has."""
        stems = {splitext(basename(path))[0] for path in self.files.test_side if path in self.added}
        return not stems.isdisjoint(re.findall(r"[\w-]+", check.run))


def paths_before_and_after(changes: Sequence[Change]) -> tuple[list[str], list[str]]:
    """Return the changed paths that the base has, and those that the new commit has."""
    old = [change.old_path or change.path for change in changes if change.kind != "added"]
    return old, [change.path for change in changes if change.kind != "deleted"]


def study(
    changes: Sequence[Change],
    texts: tuple[Mapping[str, str], Mapping[str, str]],
    head_paths: Collection[str],
    test_paths: Sequence[str],
    commands: tuple[Sequence[Expansion], Sequence[Expansion]],
) -> ChangeFacts:
    """Sort and read a change. ``texts`` and ``commands`` each have the base's first, and then the new commit's."""
    old, new = map(frozenset, paths_before_and_after(changes))
    base_paths = old.union(path for path in head_paths if path not in new)
    layout = Layout(base_paths.union(head_paths), test_paths)
    edits = [_edit(path, path in old, path in new, texts) for path in sorted(old | new)]
    named = {path for side in commands for command in side for path in (*command.scripts, *command.settings)}
    files = sort_files(edits, layout, named)
    reading = read_diff(_read((*files.tests, *files.settings)), _read(files.code))
    # A test file whose tests were not found one by one counts as one test.
    added, removed = (
        tuple(_test_scripts(layout, files, paths - reading.with_tests)) for paths in (new - old, old - new)
    )
    reading = evolve(reading, added=reading.added + added, removed=reading.removed + removed)
    base_has_tests, head_has_tests = (
        layout.has_tests(paths) or any(command.scripts for command in side)
        for paths, side in zip((base_paths, head_paths), commands, strict=True)
    )
    return ChangeFacts(files, reading, new - old, base_has_tests, head_has_tests, build_file_listing(files, old ^ new))


def _edit(path: str, in_base: bool, in_head: bool, texts: tuple[Mapping[str, str], Mapping[str, str]]) -> Edit:
    old, new = (side.get(path) for side in texts)
    # Half of a file's history would look as if the file had been added or deleted.
    return Edit(path, old, new) if (old is not None, new is not None) == (in_base, in_head) else Edit(path, None, None)


def _read(edits: Sequence[Edit]) -> list[Edit]:
    return [edit for edit in edits if edit.old is not None or edit.new is not None]


def _test_scripts(layout: Layout, files: SortedFiles, paths: Collection[str]) -> Iterator[str]:
    for path in paths_of(files.tests):
        if path in paths and _TEST_SCRIPT.search(path) and layout.is_named_as_test(path):
            yield path
