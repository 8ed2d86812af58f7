"""The proof of a change: what the engine measured of its tests, with no agent involved."""

from collections.abc import Iterable
from typing import Literal

from attrs import frozen

from worksworn.domain import limits
from worksworn.domain.value_objects.case_results import Counts
from worksworn.domain.value_objects.git_facts import Change, DiffStat
from worksworn.domain.value_objects.ids import CommitId


@frozen
class Names:
    """A set of tests or files: how many there are, and the names of the first 50."""

    total: int = 0
    names: tuple[str, ...] = ()


def names_of(items: Iterable[str]) -> Names:
    distinct = tuple(dict.fromkeys(items))
    return Names(len(distinct), distinct[: limits.TESTS_NAMED])


@frozen
class Failure:
    """What one failing test reported."""

    test: str
    output: str
    failed_on_base: bool = False
    """True if the test failed on the base too, and no longer fails only because the work changed the tests."""


@frozen
class OldTests:
    """The result of the base's tests on the new code."""

    outcome: Literal["passed", "failed", "not_measured"]
    """``passed`` allows for tests that fail on the base and still fail."""
    why_not: str = ""
    """The reason for ``not_measured``."""
    failing: Names = Names()
    failures: tuple[Failure, ...] = ()
    """The output of the first 10 tests in ``failing``."""
    output: str = ""
    """An excerpt of the check's output, if it failed and no report names the tests."""
    command: str = ""
    """For ``failed``: the command line of the run."""
    output_ref: str | None = None
    """For ``failed``: the file that has the whole output of the run, relative to worksworn's home."""


@frozen
class NewTests:
    """The result of the new tests on the old code."""

    outcome: Literal["noticed", "unnoticed", "no_code_changed", "not_measured"]
    """``noticed`` means that something which passes now fails without the change."""
    why_not: str = ""
    """The reason for ``not_measured``."""
    failing: Names = Names()
    """The tests that fail on the old code and pass now."""
    not_loading: Names = Names()
    """The tests that pass now and cannot even start on the old code, for example because they import a new name."""
    skipped: Names = Names()
    """For ``unnoticed``, the added or changed tests that were skipped, and so had no chance to notice."""


@frozen
class CheckProof:
    """What the runs of one test check showed."""

    check: str
    old_tests: OldTests
    new_tests: NewTests
    before: Counts | None = None
    """The results on the base, or None without a report."""
    after: Counts | None = None
    """The results on the new commit, or None without a report."""
    no_report: str = ""
    """Why the exit status is all that is known, or "" if there is a result for each test."""
    added: Names = Names()
    """The new tests. Without a report, this and the next two fields come from reading the diff."""
    removed: Names = Names()
    """The tests that the base ran and the new commit does not. A renamed test is both removed and added."""
    now_skipped: Names = Names()
    """The tests that passed on the base and are skipped now."""
    flaky: Names = Names()
    """The tests that failed and then passed on the same files. They count neither for nor against the work."""
    ignored: Names = Names()
    """The tests that fail although the check passes, and did not fail on the base."""

    @property
    def lacks_tests(self) -> bool:
        """Whether fewer tests pass than on the base, or one that passed is now skipped."""
        if self.before and self.after:
            fewer = self.after.passed + min(self.after.failed, self.flaky.total) < self.before.passed
        else:
            fewer = self.removed.total > self.added.total
        return fewer or self.now_skipped.total > 0


@frozen
class Suspicion:
    """A place in the diff that makes a passing test mean less than it seems to."""

    path: str
    line: int
    reason: str
    """A clause such as "test_total asserts nothing"."""


@frozen
class CitedTest:
    """What the engine confirmed about a test that an agent named."""

    name: str
    """The name as the agent wrote it."""
    now: Literal["passed", "failed", "skipped", "not_found", "not_measured"]
    before: Literal["failed", "not_loading", "passed", "not_measured"] = "not_measured"
    """How the test, as it is written now, does on the old code."""
    matches: int = 0
    """How many tests the name stands for. A parametrized test or a file is several."""
    expectation_changed: bool = False
    """True if each of those tests fails on the new code when it is run as the base had it."""


@frozen
class ItemTests:
    """The tests that an agent tied to one acceptance item. That they test the item is only the agent's claim."""

    acceptance_id: str
    by: Literal["worker", "final-check"]
    tests: tuple[CitedTest, ...]
    subtask_id: str | None = None
    """The subtask that has this item, or None for an item of the whole task."""


@frozen
class Reason:
    """A worker's own account of why it changed what tests expect. The engine has not verified it."""

    subtask_id: str
    title: str
    text: str


@frozen
class Proof:
    """What the engine measured about the tests of the change from ``base`` to ``commit``."""

    base: CommitId
    commit: CommitId
    checks: tuple[CheckProof, ...] = ()
    """One entry for each check that runs tests."""
    why_not: str = ""
    """Why ``checks`` is empty."""
    stat: DiffStat = DiffStat()
    files: tuple[Change, ...] = ()
    """The first 200 changed files."""
    settings: Names = Names()
    """The changed files that steer the tests, such as ``conftest.py``. They were swapped together with the tests."""
    suspicious: tuple[Suspicion, ...] = ()
    """The first 50 findings in the diff."""
    unread: Names = Names()
    """The changed files that were not read for such findings: too large, too many, or not parsed."""
    reasons: tuple[Reason, ...] = ()
    """What the workers say about changed expectations."""
    items: tuple[ItemTests, ...] = ()
    """The tests that agents named for acceptance items, with what the engine confirmed about each."""
