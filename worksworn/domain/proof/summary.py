"""Puts a proof into a few lines. The terminal, the board, Markdown and the final check all show these."""

from collections.abc import Iterator
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain.proof.wording import listed, number
from worksworn.domain.value_objects.case_results import Counts
from worksworn.domain.value_objects.proof import CheckProof, CitedTest, Proof


@frozen
class Line:
    """One finding. All of its text is plain text, and ``tests`` and ``output`` may come from an agent's files."""

    mark: Literal["good", "bad", "unknown", "plain"]
    label: str
    text: str
    tests: tuple[str, ...] = ()
    output: str = ""


def proof_lines(proof: Proof) -> Iterator[Line]:
    if not proof.checks:
        yield Line("unknown", "Tests", f"not measured: {proof.why_not}")
    for check in proof.checks:
        for line in (_old_tests(check), _new_tests(check), *_counts(check)):
            yield evolve(line, label=f"{line.label} ({check.check})") if len(proof.checks) > 1 else line
    if proof.settings.total and proof.checks:
        yield Line("plain", "Test settings", f"changed, and swapped with the tests: {listed(proof.settings)}")
    for each in proof.suspicious:
        yield Line("bad", "Suspicious", f"{each.path}:{each.line}: {each.reason}")
    if proof.unread.total:
        yield Line("unknown", "Diff", f"too large to read for suspicious tests: {listed(proof.unread)}")


def _old_tests(check: CheckProof) -> Line:
    old, label = check.old_tests, "Old tests, new code"
    if old.outcome == "not_measured":
        return Line("unknown", label, f"not measured: {old.why_not}")
    if old.outcome == "passed":
        return Line("good", label, "no test of the base is broken")
    if not old.failing.total:
        return Line("bad", label, "the check fails with the tests as the base had them", output=old.output)
    text = f"{number(old.failing.total, 'test')} failed, when run as the base had them"
    output = "\n".join(f"{each.test}\n{each.output}" for each in old.failures)
    return Line("bad", label, text, old.failing.names, output)


def _new_tests(check: CheckProof) -> Line:
    new, label = check.new_tests, "New tests, old code"
    if new.outcome == "not_measured":
        return Line("unknown", label, f"not measured: {new.why_not}")
    if new.outcome == "no_code_changed":
        return Line("plain", label, "not run, since no code changed")
    if new.outcome == "unnoticed":
        return Line("plain", label, "no added or changed test fails without the change")
    if not (total := new.failing.total + new.not_loading.total):
        return Line("good", label, "the check fails without the change, and passes with it")
    unloaded = f" ({new.not_loading.total:,} by not loading at all)" * bool(new.not_loading.total)
    text = f"{number(total, 'test')} failed without the change{unloaded}, and passed with it"
    return Line("good", label, text, (*new.failing.names, *new.not_loading.names))


def _counts(check: CheckProof) -> Iterator[Line]:
    changes = (("added", check.added), ("removed", check.removed), ("now skipped", check.now_skipped))
    moved = ", ".join(f"{names.total:,} {word}" for word, names in changes if names.total)
    gone = (*check.now_skipped.names, *check.removed.names)
    if check.after:
        text = _results(check.after) + (f"; the base had {_results(check.before)}" if check.before else "")
        yield Line("bad" if check.lacks_tests else "plain", "Tests", "; ".join(filter(None, (text, moved))), gone)
    elif moved:
        yield Line("bad" if check.lacks_tests else "plain", "Tests", f"by the diff alone: {moved}", gone)
    if check.no_report:
        yield Line("unknown", "Report", f"the check's exit status is all we have, because {check.no_report}")
    if check.ignored.total:
        yield Line("bad", "Ignored", "the check passes although these tests fail", check.ignored.names)
    if check.flaky.total:
        yield Line("unknown", "Flaky", "failed once and then passed, so not counted", check.flaky.names)


def _results(counts: Counts) -> str:
    others = ((counts.failed, "failed"), (counts.skipped, "skipped"))
    return ", ".join((f"{counts.passed:,} passed", *(f"{count:,} {word}" for count, word in others if count)))


def cited_line(test: CitedTest) -> Line:
    """Say what the engine confirmed about a test that an agent named. The label is that name."""
    several = f" ({test.matches.total:,} tests)" * (test.matches.total > 1)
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
