"""The result of each test of a check, as its JUnit report gives it."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from attrs import frozen

CaseOutcome = Literal["passed", "failed", "error", "skipped"]
"""``error`` means that the test's file or fixture broke. An expected failure counts as ``skipped``."""


@frozen
class CaseResult:
    """The result of one test in one run."""

    id: str
    """Unique in its report and the same in every run, such as ``tests/test_cart.py::TestTotal::test_empty[eur]``."""
    name: str
    """The test's own name, without its file and its suites, such as ``test_empty[eur]``."""
    outcome: CaseOutcome
    file: str | None = None
    """The test's file, if the report names it. The path may start at the top of the repository or below it."""
    output: str = ""
    """An excerpt of what a failed test reported."""

    @property
    def failed(self) -> bool:
        """Whether the outcome is ``failed`` or ``error``."""
        return self.outcome in ("failed", "error")


@frozen
class Counts:
    """How many tests of one run passed, failed and were skipped."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0


def count(cases: Iterable[CaseResult]) -> Counts:
    outcomes = Counter(case.outcome for case in cases)
    return Counts(outcomes["passed"], outcomes["failed"] + outcomes["error"], outcomes["skipped"])


@frozen
class JUnitReport:
    """What the log keeps of a check's report. The result of each test is too much for it, and is stored apart."""

    state: Literal["read", "damaged", "too_large"]
    counts: Counts = Counts()
    ref: str | None = None
    """What the adapter needs to find each test's result again."""
    problem: str = ""
    """Why the report was not read, as a clause such as "report.xml is not valid XML (line 3)"."""
