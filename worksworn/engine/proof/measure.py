"""Measures the proof of one change, for a task's review and for ``prove``."""

from collections.abc import Sequence
from threading import Event as Stop

from attrs import evolve, field, frozen

from worksworn.domain.errors import Fault, tells_of_full_disk
from worksworn.domain.proof.assembly import unmeasured, with_findings
from worksworn.domain.proof.change import ChangeFacts, Side, study
from worksworn.domain.proof.check_commands import expand, runs_tests
from worksworn.domain.proof.citations import Results
from worksworn.domain.proof.file_kinds import paths_of
from worksworn.domain.proof.flags import proof_flags, protected_flags
from worksworn.domain.proof.runs import has_report
from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.checks import RECIPE_FILE, Check, CheckResult
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.proof import Proof
from worksworn.domain.value_objects.review_flags import config_flags, failure_flags
from worksworn.engine.proof.change_files import read_texts, reader, unread
from worksworn.engine.proof.check_runs import CheckRuns, Subject, with_cases
from worksworn.ports import Checks, MixedCommits, Repositories

__all__ = ["Measured", "Subject", "measure", "measure_alone"]


@frozen
class Measured:
    """The results of every check on the new commit, the proof, and its flags."""

    results: tuple[CheckResult, ...]
    proof: Proof
    flags: tuple[Flag, ...] = ()
    tests: Results = field(factory=Results)


def measure_alone(repositories: Repositories, checks: Checks, subject: Subject, stop: Stop) -> Measured:
    """Run every check on a change that has no task, and measure its proof. The flags include those of the checks."""
    changes = repositories.changes(subject.repo, subject.base, subject.head)
    results = checks.run(subject.check_run(subject.head, subject.checks), stop)
    measured = measure(repositories, checks, subject, changes, (), results, stop)
    return evolve(measured, flags=(*failure_flags(measured.results), *measured.flags, *config_flags(changes)))


def measure(
    repositories: Repositories,
    checks: Checks,
    subject: Subject,
    changes: Sequence[Change],
    on_base: Sequence[CheckResult],
    on_head: tuple[CheckResult, ...],
    stop: Stop,
) -> Measured:
    """Measure a change whose checks have run on its new commit, and perhaps on its base."""
    measurement = _Measurement(subject, changes, on_head)
    if not subject.recipe.proof:
        measured = measurement.skipped(f"{RECIPE_FILE} has `proof = false`")
    elif not changes:
        measured = measurement.skipped("no file changed")
    elif not isinstance(repositories, MixedCommits):
        measured = measurement.skipped("this engine's git adapter cannot mix two commits")
    else:
        try:
            measured = measurement.run(repositories, checks, on_base, stop)
        except Fault as fault:
            if fault.code != "git_operation_failed" or tells_of_full_disk(fault.message):
                raise
            measured = measurement.skipped(fault.message)
    flags = *proof_flags(measured.proof, subject.capability), *protected_flags(changes, subject.recipe.protected)
    return evolve(measured, flags=flags)


@frozen
class _Measurement:
    subject: Subject
    changes: Sequence[Change]
    on_head: tuple[CheckResult, ...]

    def skipped(self, why_not: str) -> Measured:
        return Measured(self.on_head, unmeasured(self.subject.base, self.subject.head, self.changes, why_not))

    def run(self, git: MixedCommits, checks: Checks, on_base: Sequence[CheckResult], stop: Stop) -> Measured:
        subject = self.subject
        base = {result.name: result for result in on_base if result.commit == subject.base}
        head = {result.name: with_cases(checks, result) for result in self.on_head}
        reporting = {result.name for result in (*base.values(), *self.on_head) if has_report(result)}
        reported = [case for run in head.values() for case in (run.cases or {}).values()]
        test_checks, facts, not_read = self._study(git, reporting, reported)
        if not (reporting or facts.base_has_tests or facts.head_has_tests):
            test_checks = []
        runs = CheckRuns(git, checks, subject, facts, stop)
        tried = [runs.try_check(check, base.get(check.name), head[check.name]) for check in test_checks]
        head |= {each.proof.check: each.head for each in tried}
        results = tuple(run.result for run in head.values())
        proof = unmeasured(subject.base, subject.head, self.changes, "" if tried else self._why_no_check(facts))
        return Measured(results, with_findings(proof, facts, tried, not_read), tests=Results.of(tried))

    def _study(
        self, git: MixedCommits, reporting: set[str], reported: list[CaseResult]
    ) -> tuple[list[Check], ChangeFacts, list[str]]:
        subject, repo = self.subject, self.subject.repo
        read_base, read_head = reader(git, repo, subject.base), reader(git, repo, subject.head)
        on_base = {check: expand(check, read_base) for check in subject.checks}
        tests = [
            check for check in subject.checks if runs_tests(check, on_base[check], gave_report=check.name in reporting)
        ]
        old = frozenset(change.old_path or change.path for change in self.changes if change.kind != "added")
        new = frozenset(change.path for change in self.changes if change.kind != "deleted")
        base = Side(old, read_texts(git, repo, subject.base, old), [on_base[check] for check in tests])
        head = Side(new, read_texts(git, repo, subject.head, new), [expand(check, read_head) for check in tests])
        head_paths = git.list_files(repo, subject.head, lambda _: True)
        facts = study(base, head, head_paths, subject.recipe.test_paths, reported)
        return tests, facts, list(unread(self.changes, head.texts, paths_of((*facts.files.tests, *facts.files.code))))

    def _why_no_check(self, facts: ChangeFacts) -> str:
        if not self.subject.checks:
            return "there is no check"
        if not (facts.base_has_tests or facts.head_has_tests):
            return f"no test file was found. If there are some, list them under `test_paths` in {RECIPE_FILE}"
        return f"no check seems to run tests. If one does, give it `proof = true` in {RECIPE_FILE}"
