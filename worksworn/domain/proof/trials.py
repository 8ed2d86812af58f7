"""Decides which runs one check needs, and what they prove."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain.proof.change import ChangeFacts
from worksworn.domain.proof.new_tests import Before, Credit, judge_new_tests, results_before
from worksworn.domain.proof.old_tests import judge_old_tests
from worksworn.domain.proof.runs import Run
from worksworn.domain.proof.shared_files import tests_inside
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
    broken: frozenset[str]
    """The tests that fail on the new code as the base had them."""


def try_check(check: Check, facts: ChangeFacts, base: Run, head: Run, run: RunTrial) -> Tried:
    """Ask for each mix at most once, and for at most one repeat, which goes to the first failure that matters (PF7)."""
    old, old_trials = _try_old_tests(check, facts, base, head, partial(_trial, run, facts, "old_tests"))
    credit = Credit(partial(_is_own, facts, base, old_trials), facts.reading.wrote, bool(facts.files.settings))
    new, new_trials = _try_new_tests(facts, head, credit, partial(_trial, run, facts, "new_tests"), len(old_trials) < 2)
    if old.outcome == "passed" and (why_not := _changed_inside(check, facts, head, "old_tests")):
        old = OldTests("not_measured", why_not)
    if new.outcome == "unnoticed" and (why_not := _changed_inside(check, facts, head, "new_tests")):
        new = NewTests("not_measured", why_not)
    flaky = names_of((*_flaky(check, old_trials), *_flaky(check, new_trials)))
    proof = _compared(CheckProof(check.name, old, new, flaky=flaky), check, base, head)
    broken = frozenset(case.id for case in old_trials[-1].failures) if old.outcome == "failed" else frozenset[str]()
    return Tried(proof, head, results_before(head, new_trials) if new_trials else {}, broken)


def _trial(run: RunTrial, facts: ChangeFacts, mix: Mix, number: int) -> Run:
    # With the same dependencies as a run that worked, a missing command is one of the project's own.
    return run(mix, number) if facts.changes_dependencies else run(mix, number).blaming_the_code()


def _try_old_tests(
    check: Check, facts: ChangeFacts, base: Run, head: Run, run: Callable[[int], Run]
) -> tuple[OldTests, list[Run]]:
    if why_not := _why_not_old_tests(check, facts, base, head):
        return OldTests("not_measured", why_not), []
    trials = [run(1)]
    if (old := judge_old_tests(base, head, trials, facts.build_file)).outcome == "failed":
        trials.append(run(2))
        old = judge_old_tests(base, head, trials, facts.build_file)
    return old, trials


def _try_new_tests(
    facts: ChangeFacts, head: Run, credit: Credit, run: Callable[[int], Run], may_repeat: bool
) -> tuple[NewTests, list[Run]]:
    if not facts.code:
        return NewTests("no_code_changed"), []
    if not head.finished:
        return NewTests("not_measured", head.why_unfinished("the check")), []
    trials = [run(1)]
    new = judge_new_tests(head, trials, credit, facts.build_file)
    # A file that does not load fails the same way every time.
    if may_repeat and new.outcome == "noticed" and (new.failing.total or not new.not_loading.total):
        trials.append(run(2))
        new = judge_new_tests(head, trials, credit, facts.build_file)
    return new, trials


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


def _changed_inside(check: Check, facts: ChangeFacts, head: Run, mix: Mix) -> str:
    """Say which source file has tests inside it that the mix lacks, since they cannot be swapped by file."""
    reported = {case.file for case in (head.cases or {}).values()}
    for edit in (*facts.files.code, *facts.files.other):
        with_doctests = "doctest" in check.run or edit.path in reported
        old, new = (tests_inside(text, with_doctests=with_doctests) for text in (edit.old, edit.new))
        if old - new if mix == "old_tests" else new - old:
            return f"the tests inside {edit.path} changed, and cannot be run apart from it"
    return ""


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
