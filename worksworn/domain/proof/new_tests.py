"""Judges the run of the new tests on the old code: does any test notice the change?"""

from collections.abc import Callable, Mapping
from typing import Literal

from attrs import frozen

from worksworn.domain.proof.runs import Run
from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.file_names import folders_of
from worksworn.domain.value_objects.proof import NewTests, names_of

Before = Literal["failed", "not_loading", "passed", "not_measured"]


@frozen
class Credit:
    """What decides whether a test that fails on the old code counts as evidence."""

    is_own: Callable[[CaseResult], bool]
    """Whether the work added, changed or fixed the test."""
    is_written: Callable[[CaseResult], bool]
    """Whether the diff adds or changes the test."""
    settings_changed: bool


def results_before(head: Run, trials: list[Run]) -> dict[str, Before]:
    """Return how each test of the new commit did on the old code. A test fails only if it passed in no trial."""
    first, cases = trials[0], head.cases or {}
    if not all(trial.finished for trial in trials):
        return dict.fromkeys(cases, "not_measured")
    # A file or folder that does not load is in the report in place of its tests, unless no report is written at all.
    broken_files = {case.file for case in first.failures if case.id not in cases}
    nothing_loads = first.failed_otherwise or None in broken_files

    def before(case: CaseResult) -> Before:
        if any(trial.passes(case.id) for trial in trials):
            return "passed"
        if first.fails(case.id):
            return "failed"
        absent = case.id not in (first.cases or {})
        places = {case.file, *folders_of(case.file)} if case.file else broken_files
        broken = nothing_loads or not places.isdisjoint(broken_files)
        return "not_loading" if absent and broken else "not_measured"

    return {test: before(case) for test, case in cases.items()}


def judge_new_tests(head: Run, trials: list[Run], credit: Credit, build_file: str | None) -> NewTests:
    """Judge the run, and its repeat if there is one (PF3, PF7)."""
    if unfinished := next((trial for trial in trials if not trial.finished), None):
        return NewTests("not_measured", unfinished.why_unfinished("the run of the new tests on the old code"))
    if build_file and trials[0].failed_otherwise:
        return NewTests("not_measured", f"the new {build_file} does not list the old code's source files")
    if head.failures and not head.has_a_pass and not head.result.passed:
        return NewTests("not_measured", "no test passes on the new code")
    if head.cases is not None:
        return _judge_each_test(head, head.cases, trials, credit)
    if not head.result.passed:
        return NewTests("not_measured", "the check fails on the new code, and no report says where")
    return NewTests("noticed" if all(trial.failed_otherwise or trial.failures for trial in trials) else "unnoticed")


def _judge_each_test(head: Run, cases: Mapping[str, CaseResult], trials: list[Run], credit: Credit) -> NewTests:
    first, before = trials[0], results_before(head, trials)
    passing = [case for case in cases.values() if case.outcome == "passed"]
    # A changed fixture can make every test fail on the old code, which says nothing about those tests.
    own = [case.id for case in passing if credit.is_own(case)]
    failing, not_loading = ([test for test in own if before[test] == result] for result in ("failed", "not_loading"))
    if not (failing or not_loading or credit.settings_changed):
        # The test's own text is the same, so its data or a helper must have changed.
        failed = {case.id for case in first.failures if case.outcome == "failed"}
        failing = [case.id for case in passing if case.id in failed and before[case.id] == "failed"]
    if failing or not_loading:
        return NewTests("noticed", failing=names_of(failing), not_loading=names_of(not_loading))
    if first.cases and head.result.passed and all(trial.failed_otherwise for trial in trials):
        # A step that writes no report fails, such as a script after pytest.
        return NewTests("noticed")
    if first.cases is None and first.result.passed:
        return NewTests("not_measured", "the run of the new tests on the old code wrote no readable report")
    if first.failures and any(test not in (first.cases or {}) for test in own):
        return NewTests("not_measured", "the run on the old code stopped before it reached the new tests")
    if not head.result.passed and any(map(credit.is_written, head.failures)):
        return NewTests("not_measured", "a test that was added or changed fails on the new code too")
    skipped = (case.id for case in cases.values() if case.outcome == "skipped" and credit.is_written(case))
    return NewTests("unnoticed", skipped=names_of(skipped))
