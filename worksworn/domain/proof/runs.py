"""One run of one check, and the rule that a run must give the report that the base gave."""

import re
from collections.abc import Mapping, Sequence

from attrs import evolve, frozen

from worksworn.domain import limits
from worksworn.domain.failure_search import excerpt_with_failure, failure_or_end
from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.checks import CheckResult

_COVERAGE_GATE = re.compile(
    r"Required test coverage of \S+ not reached|Coverage failure: total|coverage.{0,60}(does not meet|not met)", re.I
)


@frozen
class Run:
    """A check's result, and the result of each of its tests by id. ``cases`` is None without a readable report."""

    result: CheckResult
    cases: Mapping[str, CaseResult] | None = None

    @classmethod
    def of(cls, result: CheckResult, cases: Sequence[CaseResult] | None) -> "Run":
        return cls(result, None if cases is None else {case.id: case for case in cases})

    @property
    def finished(self) -> bool:
        """Whether the run says anything about the code."""
        return self.result.outcome in ("passed", "failed") and not (self.cases is None and self._lacks_coverage)

    @property
    def _lacks_coverage(self) -> bool:
        return self.result.outcome == "failed" and bool(_COVERAGE_GATE.search(self.result.output))

    @property
    def failures(self) -> list[CaseResult]:
        return [case for case in (self.cases or {}).values() if case.failed]

    @property
    def has_a_pass(self) -> bool:
        return any(case.outcome == "passed" for case in (self.cases or {}).values())

    @property
    def failed_otherwise(self) -> bool:
        """Whether the run failed, and no test in a report is the cause.

        A coverage threshold does not count, since one commit's tests are not meant to cover the other's code.
        """
        return not (self.result.passed or self.failures or self._lacks_coverage)

    def blaming_the_code(self) -> "Run":
        """Take a shell's "not found" for a failure. Without a log, the check or its setup never began."""
        result = self.result
        lacked_a_command = result.outcome == "cannot_start" and result.output_ref and result.output[:6] != "bwrap:"
        return evolve(self, result=evolve(result, outcome="failed")) if lacked_a_command else self

    def passes(self, test: str) -> bool:
        return bool(self.cases and test in self.cases and self.cases[test].outcome == "passed")

    def fails(self, test: str) -> bool:
        return bool(self.cases and test in self.cases and self.cases[test].failed)

    def why_unfinished(self, subject: str) -> str:
        """Say why the run did not finish. ``subject`` starts the clause, as in "the run on the old code"."""
        if self.result.outcome == "timed_out":
            return f"{subject} timed out"
        if self._lacks_coverage:
            return f"{subject} missed a coverage threshold, and no report says whether a test failed too"
        quote = " ".join(failure_or_end(self.result.output, 3))
        return f"{subject} could not start" + (f" ({quote[-limits.NOTE :]})" if quote else "")


def has_report(result: CheckResult) -> bool:
    return result.report is not None and result.report.state == "read"


def requiring_report(result: CheckResult) -> CheckResult:
    """Fail a pass that has no report, of a check that gave one on the base. Its tests may never have run (PF4)."""
    if not result.passed or (result.report and result.report.state != "damaged"):
        return result
    lack = result.report.problem if result.report else "it wrote no test report"
    note = (
        f"[The command exited with 0, but {lack}, although it wrote a readable one on the base. So its tests may not"
        " have run to the end. If the test runner was replaced on purpose, the user can give the check its `report`, or"
        " `proof = false`, in worksworn.toml.]"
    )
    return evolve(result, outcome="failed", output=excerpt_with_failure(f"{result.output.rstrip()}\n{note}".lstrip()))
