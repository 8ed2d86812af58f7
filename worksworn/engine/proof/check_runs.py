"""Runs one check on a change's base, on its new commit, and on the two mixes of them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from threading import Event as Stop

from attrs import evolve, frozen

from worksworn.domain.check_selection import runnable
from worksworn.domain.proof.change import ChangeFacts
from worksworn.domain.proof.file_kinds import paths_of
from worksworn.domain.proof.runs import Run, has_report, requiring_report
from worksworn.domain.proof.trials import Mix, Tried, try_check
from worksworn.domain.value_objects.checks import Check, CheckResult, Recipe
from worksworn.domain.value_objects.contract import Capability
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports import CaseResults, CheckRun, Checks, MixedCommits


@frozen
class Subject:
    """A change to measure. ``base`` is an ancestor of ``head``, and ``recipe`` is the configuration of ``base``."""

    repo: Repo
    base: CommitId
    head: CommitId
    checks: tuple[Check, ...]
    recipe: Recipe
    capability: Capability | None
    tag: str
    reuse: bool = True
    """Whether a mix that has been run before may be skipped."""

    def check_run(self, commit: CommitId, checks: Sequence[Check]) -> CheckRun:
        return CheckRun(Path(self.repo.path), self.repo, commit, runnable(checks), self.recipe, self.tag, self.reuse)


class CheckRuns:
    """Makes the runs that ``try_check`` asks for. A mix that has the files of the base or the new commit is not run."""

    def __init__(self, git: MixedCommits, checks: Checks, subject: Subject, facts: ChangeFacts, stop: Stop) -> None:
        self._git = git
        self._checks = checks
        self._subject = subject
        self._facts = facts
        self._stop = stop

    def try_check(self, check: Check, on_base: CheckResult | None, on_head: Run) -> Tried:
        """Measure one check. ``on_base`` is its result on the base, if that is already known."""
        subject = self._subject
        if not (subject.reuse or (on_base and on_base.passed)):
            # A recheck trusts a pass on the base, but no failure: that may have come from passing trouble.
            (on_base,) = self._checks.run(evolve(subject.check_run(subject.base, [check]), reuse=True), self._stop)
        base = self._known(check, subject.base, with_cases(self._checks, on_base) if on_base else None)
        head = self._known(check, subject.head, on_head)
        judged = self._judged(head, base)

        def run(mix: Mix, trial: int) -> Run:
            commit, set_up_at = self._old_tests if mix == "old_tests" else (self._new_tests, None)
            known = {subject.base: base, subject.head: head}.get(commit) if trial == 1 else None
            found = known or self._run(check, commit, trial, set_up_at)
            return self._judged(found, base) if mix == "old_tests" else found

        return try_check(check, self._facts, base, judged, run)

    @cached_property
    def _old_tests(self) -> tuple[CommitId, CommitId | None]:
        """The base's tests on the new code, and the commit to set up from: the new code needs its own dependencies."""
        subject, files = self._subject, self._facts.files
        if files.test_side and self._facts.only_tests_changed:
            return subject.base, None
        mixed = self._mix(subject.head, subject.base, files.test_side)
        if not (files.settings and subject.recipe.setup):
            return mixed, None
        return mixed, self._mix(subject.head, subject.base, paths_of(files.tests))

    @cached_property
    def _new_tests(self) -> CommitId:
        """The new tests on the old code. It is set up by itself, or a setup that builds would build the new code."""
        paths = self._facts.taken_to_old_code if self._facts.files.test_side else ()
        return self._mix(self._subject.base, self._subject.head, paths)

    def _mix(self, onto: CommitId, source: CommitId, paths: Sequence[str]) -> CommitId:
        return self._git.mix(self._subject.repo, onto, source, paths) if paths else onto

    def _known(self, check: Check, commit: CommitId, run: Run | None) -> Run:
        """Use the run, unless there is none or its tests are stored on another machine."""
        is_lost = run and has_report(run.result) and run.cases is None and isinstance(self._checks, CaseResults)
        return self._run(check, commit, 1, None) if run is None or is_lost else run

    def _run(self, check: Check, commit: CommitId, trial: int, set_up_at: CommitId | None) -> Run:
        request = evolve(self._subject.check_run(commit, [check]), trial=trial, set_up_at=set_up_at)
        return with_cases(self._checks, self._checks.run(request, self._stop)[0])

    def _judged(self, run: Run, base: Run) -> Run:
        return evolve(run, result=requiring_report(run.result)) if has_report(base.result) else run


def with_cases(checks: Checks, result: CheckResult) -> Run:
    if result.report and has_report(result) and isinstance(checks, CaseResults):
        return Run.of(result, checks.case_results(result.report))
    return Run(result)
