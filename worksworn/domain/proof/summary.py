"""Puts a proof into a few lines. The terminal, the board, Markdown and the final check all show these."""

from collections.abc import Iterator
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain.proof.wording import listed, number
from worksworn.domain.value_objects.case_results import Counts
from worksworn.domain.value_objects.proof import CheckProof, CitedTest, Failure, Names, Proof


@frozen
class Line:
    """One finding. All of its text is plain text, and ``tests`` and ``output`` may come from an agent's files."""

    mark: Literal["good", "bad", "unknown", "plain"]
    label: str
    text: str
    tests: tuple[str, ...] = ()
    output: str = ""
    more: int = 0
    """How many tests the finding has beyond those in ``tests``."""
    failures: tuple[Failure, ...] = ()
    """``output``, test by test, if a report names the tests."""
    flag: str = ""
    """The code of the flag that this line explains, if that flag is raised."""
    command: str = ""
    output_ref: str | None = None
    """The log of the run that ``output`` comes from."""


def proof_lines(proof: Proof) -> Iterator[Line]:
    if not proof.checks:
        yield Line("unknown", "Tests", f"not measured: {proof.why_not}")
    for check in proof.checks:
        for line in (_old_tests(check), _new_tests(check), *_counts(check)):
            yield evolve(line, label=f"{line.label} ({check.check})") if len(proof.checks) > 1 else line
    if proof.settings.total and proof.checks:
        yield Line("plain", "Test settings", f"changed, and swapped with the tests: {listed(proof.settings)}")
    if places := tuple(f"{each.path}:{each.line}: {each.reason}" for each in proof.suspicious):
        yield Line("bad", "Suspicious", f"{number(len(places), 'place')} in the diff", places, flag="suspicious_test")
    if proof.unread.total:
        yield Line(
            "unknown", "Diff", f"not read for suspicious tests (too large, or not parsed): {listed(proof.unread)}"
        )


def _naming(line: Line, *groups: Names) -> Line:
    tests = tuple(name for group in groups for name in group.names)
    return evolve(line, tests=tests, more=sum(group.total for group in groups) - len(tests))


def _old_tests(check: CheckProof) -> Line:
    old, label = check.old_tests, "Old tests, new code"
    if old.outcome == "not_measured":
        return Line("unknown", label, f"not measured: {old.why_not}")
    if old.outcome == "passed" and check.before == Counts():
        return Line("plain", label, "the base has no tests")
    if old.outcome == "passed":
        return Line("good", label, "no test of the base is broken")
    line = Line("bad", label, "", flag="expectations_changed", command=old.command, output_ref=old.output_ref)
    if not old.failing.total:
        return evolve(line, text="the check fails with the tests as the base had them", output=old.output)
    text = f"{old.failing.total:,} of the base's tests failed"
    output = "\n".join(f"{each.test}\n{each.output}" for each in old.failures)
    return _naming(evolve(line, text=text, output=output, failures=old.failures), old.failing)


def _new_tests(check: CheckProof) -> Line:
    new, label = check.new_tests, "New tests, old code"
    if new.outcome == "not_measured":
        return Line("unknown", label, f"not measured: {new.why_not}")
    if new.outcome == "no_code_changed":
        return Line("plain", label, "not run, since no code changed")
    if new.outcome == "unnoticed":
        line = Line("plain", label, "no added or changed test fails without the change", flag="unproven")
        return _naming(line, _noted(new.skipped, "skipped"))
    if not (new.failing.total or new.not_loading.total):
        # Without names, the failure may be that of a bent test alone.
        text = "the check fails without the change, and passes with it"
        return Line("plain" if check.old_tests.outcome == "failed" else "good", label, text)
    # A bent test fails on the old code too, so it must not read as evidence for the change.
    failing, not_loading = (_without(tests, check.old_tests.failing) for tests in (new.failing, new.not_loading))
    if failing.names or not_loading.names:
        return _noticing(Line("good", label, ""), failing, not_loading)
    note = "its expectation changed"
    return _noticing(Line("plain", label, ""), _noted(new.failing, note), _noted(new.not_loading, note))


def _without(tests: Names, others: Names) -> Names:
    kept = tuple(name for name in tests.names if name not in others.names)
    return Names(tests.total - len(tests.names) + len(kept), kept)


def _noticing(line: Line, failing: Names, not_loading: Names) -> Line:
    unloaded = f" ({not_loading.total:,} by not loading at all)" * bool(not_loading.total)
    tests = number(failing.total + not_loading.total, "test")
    text = f"{tests} failed without the change{unloaded}, and passed with it"
    return _naming(evolve(line, text=text), failing, not_loading)


def _counts(check: CheckProof) -> Iterator[Line]:
    changes = (("added", check.added), ("removed", check.removed), ("now skipped", check.now_skipped))
    moved = ", ".join(f"{names.total:,} {word}" for word, names in changes if names.total)
    if check.after:
        base = f"the base had {counts_text(check.before)}" if check.before else ""
        now = "no result was reported" if check.no_report and check.after == Counts() else counts_text(check.after)
        yield _count_line(check, "; ".join(filter(None, (now, base, moved))))
    elif moved:
        yield _count_line(check, f"by the diff alone: {moved}")
    if check.no_report:
        yield Line("unknown", "Report", f"the check's exit status is all we have, because {check.no_report}")
    if check.ignored.total:
        line = Line("bad", "Ignored", "the check passes although these tests fail", flag="suspicious_test")
        yield _naming(line, check.ignored)
    if check.flaky.total:
        yield _naming(Line("unknown", "Flaky", "failed once and then passed, so not counted"), check.flaky)


def _count_line(check: CheckProof, text: str) -> Line:
    line = Line("bad", "Tests", text, flag="tests_missing") if check.lacks_tests else Line("plain", "Tests", text)
    return _naming(line, _noted(check.now_skipped, "now skipped"), _noted(check.removed, "removed"))


def _noted(tests: Names, note: str) -> Names:
    return evolve(tests, names=tuple(f"{name} ({note})" for name in tests.names))


def counts_text(counts: Counts) -> str:
    others = ((counts.failed, "failed"), (counts.skipped, "skipped"))
    return ", ".join((f"{counts.passed:,} passed", *(f"{count:,} {word}" for count, word in others if count)))


def cited_line(test: CitedTest) -> Line:
    """Say what the engine confirmed about a test that an agent named. The label is that name."""
    several = f" ({test.matches:,} tests)" * (test.matches > 1)
    if test.now == "passed" and test.expectation_changed:
        return Line("plain", test.name, f"passes, but fails as the base had it{several}")
    if test.now == "passed":
        before = {
            "failed": "passes, and fails without the change",
            "not_loading": "passes, and does not load without the change",
            "passed": "passes, but also without the change",
            "not_measured": "passes; it was not run on the old code",
        }
        return Line(
            "good" if test.before in ("failed", "not_loading") else "plain", test.name, before[test.before] + several
        )
    if test.now == "not_measured":
        return Line("unknown", test.name, "not confirmed: no report names each test")
    now = {"failed": "fails", "skipped": "is skipped", "not_found": "no check ran a test of this name"}
    return Line("bad", test.name, now[test.now] + several)


def is_proven(proof: Proof | None) -> bool:
    """Whether no old test is broken, some test fails without the change, and each test that an agent named passes."""
    if proof is None:
        return False
    unbroken = all(check.old_tests.outcome == "passed" for check in proof.checks)
    refuted = any(cited_line(test).mark == "bad" for item in proof.items for test in item.tests)
    return unbroken and not refuted and any(check.new_tests.outcome == "noticed" for check in proof.checks)
