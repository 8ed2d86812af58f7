"""Decides which runs one check needs, and what they prove."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain.proof.change import ChangeFacts
from worksworn.domain.proof.file_kinds import paths_of, with_tests_inside
from worksworn.domain.proof.new_tests import Before, Credit, judge_new_tests, results_before
from worksworn.domain.proof.old_tests import judge_old_tests
from worksworn.domain.proof.runs import Run
from worksworn.domain.proof.successors import successors
from worksworn.domain.value_objects.case_results import CaseResult, Counts, count
from worksworn.domain.value_objects.checks import Check
from worksworn.domain.value_objects.proof import CheckProof, NewTests, OldTests, names_of

Mix = Literal["old_tests", "new_tests"]
"""The base's tests on the new code, or the new tests on the old code."""
RunTrial = Callable[[Mix, int], Run]
"""Returns the result of the first or the second trial of a mix."""


@frozen
class Tried:
    """The proof of one check, with each test of the new commit and how it did on the old code."""

    proof: CheckProof
    head: Run
    before: Mapping[str, Before]


def try_check(check: Check, facts: ChangeFacts, base: Run, head: Run, run: RunTrial) -> Tried:
    """Ask for each mix at most once, and for at most one repeat, which goes to the first failure that matters (PF7)."""
    old_trials: list[Run] = []
    new_trials: list[Run] = []
    if why_not := _why_not_old_tests(check, facts, base, head):
        old = OldTests("not_measured", why_not)
    else:
        old_trials.append(run("old_tests", 1))
        if (old := judge_old_tests(base, head, old_trials, facts.build_file)).outcome == "failed":
            old_trials.append(run("old_tests", 2))
            old = judge_old_tests(base, head, old_trials, facts.build_file)
    if not facts.code:
        new = NewTests("no_code_changed")
    elif not head.finished:
        new = NewTests("not_measured", head.why_unfinished("the check"))
    else:
        credit = Credit(partial(_is_own, facts, base, old_trials), facts.reading.wrote, bool(facts.files.settings))
        new_trials.append(run("new_tests", 1))
        new = judge_new_tests(head, new_trials, credit, facts.build_file)
        # A file that does not load fails the same way every time.
        if new.outcome == "noticed" and (new.failing.total or not new.not_loading.total) and len(old_trials) < 2:
            new_trials.append(run("new_tests", 2))
            new = judge_new_tests(head, new_trials, credit, facts.build_file)
        new = _unless_tests_are_inside(new, check, facts, head)
    flaky = names_of((*_flaky(check, old_trials), *_flaky(check, new_trials)))
    proof = _compared(CheckProof(check.name, old, new, flaky=flaky), check, base, head)
    return Tried(proof, head, results_before(head, new_trials) if new_trials else {})


def _why_not_old_tests(check: Check, facts: ChangeFacts, base: Run, head: Run) -> str:
    if not head.finished:
        return head.why_unfinished("the check")
    if not base.cases and (base.cases is not None or not facts.base_has_tests):
        return "this check runs no test on the base"
    if not (base.result.passed or base.cases) and facts.is_named_by(check):
        return "this check names a test file that the base does not have"
    return "" if base.finished else base.why_unfinished("the run on the base")


def _is_own(facts: ChangeFacts, base: Run, old_trials: list[Run], case: CaseResult) -> bool:
    if base.cases is None:
        return base.result.outcome == "failed" or not facts.base_has_tests or facts.reading.wrote(case)
    # A test whose old form fails on the new code has changed, even if only in its data.
    return not base.passes(case.id) or any(trial.fails(case.id) for trial in old_trials) or facts.reading.wrote(case)


def _unless_tests_are_inside(new: NewTests, check: Check, facts: ChangeFacts, head: Run) -> NewTests:
    if new.outcome != "unnoticed":
        return new
    reported = {case.file for case in (head.cases or {}).values()}
    inside = next((path for path in paths_of(facts.code) if path in reported), None)
    if path := inside or with_tests_inside(facts.code, check.run):
        advice = "If it holds only tests, list it under `test_paths` in worksworn.toml"
        return NewTests("not_measured", f"{path} has tests inside it, which cannot be run on its old code. {advice}")
    return new


def _flaky(check: Check, trials: list[Run]) -> Iterable[str]:
    if len(trials) < 2:
        return ()
    first, second = trials
    if first.failures:
        return (case.id for case in first.failures if second.passes(case.id))
    return [check.name] * second.result.passed


def _compared(proof: CheckProof, check: Check, base: Run, head: Run) -> CheckProof:
    """Add how the tests of the new commit differ from the base's (PF4)."""
    before = None if base.cases is None else count(base.cases.values())
    if head.cases is None:
        report = head.result.report
        # A check that ended without its report has shown no test to pass.
        lost = before and head.result.outcome == "failed" and not (report and report.state != "damaged")
        return evolve(proof, before=before, after=Counts() if lost else None, no_report=_why_no_report(check, head))
    old, new = base.cases or {}, head.cases
    proof = evolve(proof, before=before, after=count(new.values()))
    now = successors(old, new)
    was = {case.id: old[test] for test, case in now.items()}
    if head.result.passed:
        failed_before = {test for test, case in was.items() if case.failed}
        proof = evolve(proof, ignored=names_of(case.id for case in head.failures if case.id not in failed_before))
    if before is None:
        return proof
    return evolve(
        proof,
        added=names_of(test for test in new if test not in was),
        removed=names_of(test for test, case in old.items() if test not in now and case.outcome != "error"),
        now_skipped=names_of(case.id for test, case in now.items() if case.outcome == "skipped" and base.passes(test)),
    )


def _why_no_report(check: Check, run: Run) -> str:
    if report := run.result.report:
        return report.problem or "its report is no longer stored"
    return f"it did not write {check.report}" if check.report else "it wrote no JUnit report"
