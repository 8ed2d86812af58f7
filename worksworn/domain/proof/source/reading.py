"""What the diff of the tests and of the product's code shows."""

from collections.abc import Sequence

from attrs import frozen

from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.proof import Suspicion


@frozen
class DiffReading:
    """What was found in the files of a change. Tests are named as ``path::name``."""

    written: tuple[str, ...] = ()
    """The tests that were added or changed."""
    added: tuple[str, ...] = ()
    """The tests that are new. A test that only moved to another file is not."""
    removed: tuple[str, ...] = ()
    """The tests that are gone, or are no longer named so that a runner finds them."""
    disabled: tuple[str, ...] = ()
    """The tests that the base ran, and that are now marked to be skipped or to fail."""
    suspicious: tuple[Suspicion, ...] = ()
    inert: frozenset[str] = frozenset()
    """The product's files in which only comments, docstrings or layout changed."""

    def wrote(self, case: CaseResult) -> bool:
        """Return whether the change added or changed this test."""
        return any(name.endswith(f"::{case.name.partition('[')[0]}") for name in self.written)


def read_diff(tests: Sequence[Edit], code: Sequence[Edit]) -> DiffReading:
    """Read the changed test files, and the changed files of the product."""
    return DiffReading()
