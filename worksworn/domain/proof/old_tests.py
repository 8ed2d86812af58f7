"""Judges the run of the base's tests on the new code: did the work change what they expect?"""

import re

from attrs import evolve

from worksworn.domain.failure_search import excerpt_with_failure
from worksworn.domain.proof.runs import Run
from worksworn.domain.proof.successors import successors
from worksworn.domain.proof.wording import listed
from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.proof import Failure, OldTests, names_of

FAILURES_SHOWN = 10
FAILURE_BYTES = 2_000

_UNEXPECTED_PASS = re.compile(r"(Failed: )?(\[XPASS\(strict\)\]|Unexpected success)")


def judge_old_tests(base: Run, head: Run, trials: list[Run], build_file: str | None) -> OldTests:
    """Judge the run, and its repeat if there is one. A test counts only if it passed in neither (PF2, PF7).

    A test that failed on the base counts too, unless it still fails. Otherwise the easiest way to "fix" a failing test,
    which is to edit or skip it, would go unnoticed.
    """
    if unfinished := next((trial for trial in trials if not trial.finished), None):
        return OldTests("not_measured", unfinished.why_unfinished("the run of the base's tests on the new code"))
    old = base.cases or {}
    now = successors(old, head.cases or {})
    skipped, absent = _not_run(base, trials[0])
    failing = [
        case
        for case in (*trials[0].failures, *skipped)
        if not _is_excused(old.get(case.id), case, now.get(case.id)) and not _passes_again(trials, case.id)
    ]
    if failing:
        failures = tuple(
            Failure(case.id, excerpt_with_failure(case.output, FAILURE_BYTES), base.fails(case.id))
            for case in failing[:FAILURES_SHOWN]
        )
        return evolve(_failed(trials[0]), failing=names_of(case.id for case in failing), failures=failures)
    if all(trial.failed_otherwise for trial in trials):
        return _judge_exit_status(base, head, trials[0], build_file)
    if base.cases and not base.has_a_pass and not any(trial.has_a_pass for trial in trials):
        return OldTests("not_measured", "none of the base's tests passes, on the base or on the new code")
    if absent:
        return OldTests(
            "not_measured", f"these tests of the base did not run on the new code: {listed(names_of(absent))}"
        )
    return OldTests("passed")


def _not_run(base: Run, trial: Run) -> tuple[list[CaseResult], list[str]]:
    """Return the base's passing tests that the new code skips, and those of which no row is in the report."""
    if trial.cases is None:
        return [], []
    old = base.cases or {}
    mixed, functions = successors(old, trial.cases), {test.partition("[")[0] for test in trial.cases}
    skipped_files = {case.id for case in trial.cases.values() if case.outcome == "skipped" and case.id == case.file}
    skipped, absent = [], []
    for case in (case for case in old.values() if case.outcome == "passed"):
        if (case.id in mixed and mixed[case.id].outcome == "skipped") or case.file in skipped_files:
            skipped.append(evolve(case, outcome="skipped", output="It is skipped on the new code."))
        elif case.id.partition("[")[0] not in functions:
            absent.append(case.id)
    return skipped, absent


def _is_excused(on_base: CaseResult | None, failure: CaseResult, now: CaseResult | None) -> bool:
    """Return whether the test fails before and after, or only has a mark that expects the bug which is now fixed."""
    if not (on_base and now):
        return False
    if on_base.outcome == "skipped":
        return now.outcome == "passed" and bool(_UNEXPECTED_PASS.match(failure.output))
    return on_base.failed and now.failed


def _passes_again(trials: list[Run], test: str) -> bool:
    # A file that failed to load has no entry of its own once it loads.
    failed = trials[0].fails(test)
    return any(again.passes(test) or (failed and again.result.passed and not again.fails(test)) for again in trials[1:])


def _judge_exit_status(base: Run, head: Run, trial: Run, build_file: str | None) -> OldTests:
    if trial.cases and not head.result.passed:
        # Another step of the check fails, and the review says so already.
        return OldTests("passed")
    if all(run.result.report and run.result.report.state == "damaged" for run in (head, trial)):
        return OldTests("not_measured", "the new code's test report is damaged")
    if not (base.result.passed or head.result.passed):
        return OldTests("not_measured", "the check fails on the base and on the new code, and no report says where")
    if build_file:
        return OldTests("not_measured", f"the base's {build_file} does not list the new code's source files")
    return evolve(_failed(trial), output=excerpt_with_failure(trial.result.output, FAILURE_BYTES))


def _failed(trial: Run) -> OldTests:
    return OldTests("failed", command=trial.result.command, output_ref=trial.result.output_ref)
