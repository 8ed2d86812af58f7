"""Fake checks, whose results a function computes from the files in a ``FakeGit``."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from threading import Event as Stop

from attrs import evolve

from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.case_results import CaseResult, JUnitReport, count
from worksworn.domain.value_objects.checks import Check, CheckResult, Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import derive_id
from worksworn.ports import CheckRun
from worksworn.testing.fakes.git import FakeGit


class FakeChecks:
    """A fake ``Checks`` port that runs no commands.

    ``passes(check, files)`` returns whether a check passes, given a mapping from each path to its text. It is also
    called for each setup command of the repository configuration, with a check named ``setup``. By default, everything
    passes. ``makes`` maps a setup command to the files that the command writes. ``cases(check, files)`` returns
    each test's result, or None if the check writes no report, which is the default. It does not decide the outcome.
    """

    def __init__(
        self,
        git: FakeGit,
        passes: Callable[[Check, Mapping[str, str]], bool] = lambda *_: True,
        makes: Mapping[str, Mapping[str, str]] | None = None,
        cases: Callable[[Check, Mapping[str, str]], Sequence[CaseResult] | None] = lambda *_: None,
    ) -> None:
        self.runs: list[CheckRun] = []
        """Every run that was requested, in order."""
        self._git = git
        self._passes = passes
        self._makes = {} if makes is None else makes
        self._cases = cases
        self._results: dict[tuple[object, ...], CheckResult] = {}
        self._reports: dict[str, Sequence[CaseResult]] = {}
        self._set_up: dict[Path, tuple[Recipe, tuple[str, ...]]] = {}

    def run(self, run: CheckRun, stop: Stop) -> tuple[CheckResult, ...]:
        self.runs.append(run)
        git = self._git
        files = git.files(run.repo, run.commit) if run.repo and run.commit else git.read_files(run.workspace)
        return tuple(self._result(run, check, files, stop) for check in run.checks)

    def _result(self, run: CheckRun, check: Check, files: Mapping[str, str], stop: Stop) -> CheckResult:
        for_setup = self._git.files(run.repo, run.set_up_at) if run.repo and run.set_up_at else files
        setup = run.recipe.setup and (run.recipe.setup, frozenset(for_setup.items()))
        wants_report = bool(run.commit) and run.recipe.proof and check.proof is not False
        key = run.repo and run.repo.id, frozenset(files.items()), check.run, setup, wants_report, run.trial or 1
        earlier = self._results.get(key) if run.reuse and run.commit else None
        if earlier and (earlier.passed or run.trial):
            return evolve(earlier, name=check.name, commit=run.commit, reused=True)
        if problem := self._setup_problem(run.recipe, for_setup, stop):
            return CheckResult(check.name, "cannot_start", run.commit, problem)
        seen = {**files, **self._setup_output(run.recipe)}
        passed = self._passes(check, seen)
        if stop.is_set():
            return CheckResult(check.name, "timed_out", run.commit, "stopped before it finished")
        cases = self._cases(check, seen) if wants_report else None
        result = CheckResult(check.name, "passed", run.commit, report=None if cases is None else self._report(cases))
        self._results[key] = result if passed else evolve(result, outcome="failed", output=f"{check.run} failed")
        return self._results[key]

    def _report(self, cases: Sequence[CaseResult]) -> JUnitReport:
        ref = derive_id("cases", repr(cases))
        self._reports[ref] = tuple(cases)
        return JUnitReport("read", count(cases), ref)

    def case_results(self, report: JUnitReport) -> Sequence[CaseResult] | None:
        return self._reports.get(report.ref or "")

    def set_up(self, repo: Repo, directory: Path, recipe: Recipe, tag: str, stop: Stop) -> Mapping[str, str]:
        if (recipe.setup or recipe.copy) and (directory not in self._set_up or self._set_up[directory][0] != recipe):
            own, files = self._git.read_files(repo.path), self._git.read_files(directory)
            added = {path: own[path] for path in recipe.copy if path in own and path not in files}
            if problem := self._setup_problem(recipe, {**files, **added}, stop):
                raise Fault("setup_failed", f"Cannot set up {directory}: {problem}.")
            added |= self._setup_output(recipe)
            self._git.write(directory, added)
            self._set_up[directory] = recipe, tuple(sorted(added))
        return {}

    def setup_files(self, repo: Repo, directory: Path) -> tuple[str, ...]:
        return self._set_up[directory][1] if directory in self._set_up else ()

    def forget(self, repo: Repo) -> None:
        """Do nothing, since this fake creates no checkouts."""

    def _setup_output(self, recipe: Recipe) -> dict[str, str]:
        return {path: text for run in recipe.setup for path, text in self._makes.get(run, {}).items()}

    def _setup_problem(self, recipe: Recipe, files: Mapping[str, str], stop: Stop) -> str | None:
        if stop.is_set():
            return "stopped before it began"
        return next((f"{run} failed" for run in recipe.setup if not self._passes(Check("setup", run), files)), None)
