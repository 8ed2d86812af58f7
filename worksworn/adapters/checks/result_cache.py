"""Earlier results of checks on one set of files. An ordinary run reuses a pass, and a trial also a recent failure."""

import time
from pathlib import Path

from attrs import asdict, frozen

from worksworn.adapters.checks.state_files import digest, read_state, write_state
from worksworn.domain.value_objects.case_results import Counts, JUnitReport
from worksworn.domain.value_objects.checks import Check, CheckResult
from worksworn.ports import CheckRun

_KEPT = ("outcome", "output", "output_ref", "duration_s", "confined", "report")
FAILURE_LASTS_S = 3600
"""Long enough to resume after a crash. A failure may come from passing trouble, such as a database that was down."""


def wants_report(run: CheckRun, check: Check) -> bool:
    return run.recipe.proof and check.proof is not False


@frozen
class ResultCache:
    """The results that ``run`` may reuse. ``key`` is a digest of everything that its checks see."""

    home: Path
    key: str
    run: CheckRun

    def get(self, check: Check) -> CheckResult | None:
        file = self._file(check)
        state = read_state(file) if self.run.reuse else {}
        if not state or (state["outcome"] != "passed" and not self._reuses_failure_in(file)):
            return None
        if report := state["report"]:
            if report["ref"] and not (self.home / report["ref"]).exists():
                return None
            state["report"] = JUnitReport(**{**report, "counts": Counts(**report["counts"])})
        return CheckResult(check.name, reused=True, **state)

    def put(self, check: Check, result: CheckResult) -> None:
        """Keep a result that says something about the files. So a failure replaces an earlier pass."""
        if result.outcome in ("passed", "failed"):
            write_state(self._file(check), {name: value for name, value in asdict(result).items() if name in _KEPT})

    def _reuses_failure_in(self, file: Path) -> bool:
        return self.run.trial is not None and abs(time.time() - file.stat().st_mtime) < FAILURE_LASTS_S

    def _file(self, check: Check) -> Path:
        report = wants_report(self.run, check) and (check.report, check.report and check.folder)
        # The first trial and an ordinary run are the same run, and share their result.
        return self.home / "checks/passes" / f"{digest(self.key, check.run, report, self.run.trial or 1)}.json"
