"""What is known of a change before any mix runs."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from worksworn.domain.proof.check_commands import Expansion
from worksworn.domain.proof.file_kinds import MANIFEST, SortedFiles, paths_of, sort_files
from worksworn.domain.proof.layout import Layout
from worksworn.domain.proof.shared_files import defines_a_test, is_build_file, listing
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.checks import Check

if TYPE_CHECKING:
    from worksworn.domain.proof.source.reading import DiffReading

_TEST_SCRIPT = re.compile(r"\.(sh|bash|bats|t|go|rs|rb|php|java|kt|cs|swift|exs|lua|c|cc|cpp)$")


@frozen
class Side:
    """The base or the new commit of a change."""

    changed: frozenset[str]
    """The changed paths that it has."""
    texts: Mapping[str, str]
    """The text of those that were read."""
    commands: Sequence[Expansion] = ()
    """What each test check runs in it."""

    @property
    def steering(self) -> set[str]:
        return {path for command in self.commands for path in (*command.scripts, *command.settings)}

    @property
    def package_scripts(self) -> set[tuple[str, str]]:
        return {script for command in self.commands for script in command.package_scripts}

    @property
    def scripts(self) -> set[str]:
        return {path for command in self.commands for path in command.scripts}


@frozen
class ChangeFacts:
    """The changed files, sorted by kind and read."""

    files: SortedFiles
    reading: "DiffReading"
    added: frozenset[str]
    base_has_tests: bool
    head_has_tests: bool
    build_file: str | None
    """A build file that cannot be swapped, because it lists source files that only one commit has."""

    @property
    def code(self) -> tuple[Edit, ...]:
        """The product's files whose behaviour may have changed."""
        return tuple(edit for edit in self.files.code if edit.path not in self.reading.inert)

    @property
    def only_tests_changed(self) -> bool:
        return not (self.files.code or self.files.dependencies or self.files.other)

    @property
    def changes_dependencies(self) -> bool:
        return bool(self.files.dependencies) or any(MANIFEST.search(edit.path) for edit in self.files.settings)

    @property
    def taken_to_old_code(self) -> tuple[str, ...]:
        """The paths that the old code gets from the new commit. The new tests may need a new dependency."""
        return (*self.files.test_side, *paths_of(self.files.dependencies))

    def is_named_by(self, check: Check) -> bool:
        """Return whether the check's command names a test file that only the new commit has."""
        words = [word.removeprefix("./") for word in re.findall(r"[\w./-]+", check.run)]
        named = [word for word in words if "." in word or "/" in word]
        if "unittest" in words:
            # unittest takes a module, which may be followed by a class and a method.
            dotted = (word.split(".") for word in words[words.index("unittest") + 1 :])
            named += ["/".join(parts[: end + 1]) + ".py" for parts in dotted for end in range(len(parts))]
        endings = tuple(f"/{word}" for word in named)
        return any(f"/{path}".endswith(endings) for path in self.added.intersection(self.files.test_side))


def study(
    base: Side, head: Side, head_paths: Collection[str], test_paths: Sequence[str], reported: Sequence[CaseResult] = ()
) -> ChangeFacts:
    """Sort and read a change. ``reported`` are the tests in the reports of the new commit."""
    added, deleted = head.changed - base.changed, base.changed - head.changed
    base_paths = base.changed.union(path for path in head_paths if path not in head.changed)
    layout = Layout(base_paths.union(head_paths), test_paths, base.scripts)
    edits = [_edit(path, base, head) for path in sorted(base.changed | head.changed)]
    # The work could otherwise have its code swapped back with the tests, just by naming it in a script.
    settings = base.steering | (head.steering & added)
    settings.update(path for path, _ in base.package_scripts ^ head.package_scripts)
    build_files = (edit for edit in edits if is_build_file(edit.path))
    settings.update(listing(build_files, [path for path in added | deleted if layout.is_test(path)]))
    files = sort_files(edits, layout, settings, set(_reported_test_files(base, head, reported)))
    sources = (added | deleted).intersection(paths_of(files.code))
    return ChangeFacts(
        files,
        _reading(files, layout, added, deleted),
        added,
        base_has_tests=bool(base.scripts) or layout.has_tests(base_paths),
        head_has_tests=bool(head.scripts) or layout.has_tests(head_paths),
        build_file=next(listing((*files.settings, *files.dependencies), sources), None),
    )


def _edit(path: str, base: Side, head: Side) -> Edit:
    # Half of a file's history would look as if the file had been added or deleted.
    is_whole = all(path in side.texts for side in (base, head) if path in side.changed)
    return Edit(path, base.texts.get(path), head.texts.get(path)) if is_whole else Edit(path, None, None)


def _reported_test_files(base: Side, head: Side, reported: Sequence[CaseResult]) -> Iterator[str]:
    """Yield the test files that only a report shows to be such, as with pytest's ``python_files = check_*.py``."""
    names: dict[str, list[str]] = {}
    for case in reported:
        if case.file and case.file in head.texts:
            names.setdefault(case.file, []).append(case.name)
    # The base's text decides, or a test that is added to a source file would turn that into a test file.
    return (path for path in names if defines_a_test(base.texts.get(path, head.texts[path]), names[path]))


def _reading(files: SortedFiles, layout: Layout, added: frozenset[str], deleted: frozenset[str]) -> "DiffReading":
    # Imported late, since its parsers would slow the start of every command.
    from worksworn.domain.proof.source.reading import read_diff

    reading = read_diff(_read((*files.tests, *files.settings)), _read(files.code))
    # A test file whose tests were not found one by one counts as one test.
    whole = [
        path
        for path in paths_of(files.tests)
        if path not in reading.with_tests and _TEST_SCRIPT.search(path) and layout.is_named_as_test(path)
    ]
    return evolve(
        reading,
        added=(*reading.added, *(path for path in whole if path in added)),
        removed=(*reading.removed, *(path for path in whole if path in deleted)),
    )


def _read(edits: Sequence[Edit]) -> list[Edit]:
    return [edit for edit in edits if edit.old is not None or edit.new is not None]
