"""Fake checks, whose results a function computes from the files in a ``FakeGit``."""

from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Event as Stop

from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.checks import Check, CheckResult, Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.ports import CheckRun
from worksworn.testing.fakes.git import FakeGit


class FakeChecks:
    """A fake ``Checks`` port that runs no commands.

    ``passes(check, files)`` returns whether a check passes, given a mapping from each path to its text. It is also
    called for each setup command of the repository configuration, with a check named ``setup``. By default, everything
    passes. ``makes`` maps a setup command to the files that the command writes.
    """

    def __init__(
        self,
        git: FakeGit,
        passes: Callable[[Check, Mapping[str, str]], bool] = lambda *_: True,
        makes: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self.runs: list[CheckRun] = []
        """Every run that was requested, in order."""
        self._git = git
        self._passes = passes
        self._makes = {} if makes is None else makes
        self._passed: set[tuple[object, ...]] = set()
        self._set_up: dict[Path, tuple[Recipe, tuple[str, ...]]] = {}

    def run(self, run: CheckRun, stop: Stop) -> tuple[CheckResult, ...]:
        self.runs.append(run)
        git = self._git
        files = git.files(run.repo, run.commit) if run.repo and run.commit else git.read_files(run.workspace)
        return tuple(self._result(run, check, files, stop) for check in run.checks)

    def _result(self, run: CheckRun, check: Check, files: Mapping[str, str], stop: Stop) -> CheckResult:
        key = run.repo and run.repo.id, frozenset(files.items()), check.run, run.recipe.setup
        if run.reuse and run.commit and key in self._passed:
            return CheckResult(check.name, "passed", run.commit, reused=True)
        if problem := self._setup_problem(run.recipe, files, stop):
            return CheckResult(check.name, "cannot_start", run.commit, problem)
        passed = self._passes(check, {**files, **self._setup_output(run.recipe)})
        if stop.is_set():
            return CheckResult(check.name, "timed_out", run.commit, "stopped before it finished")
        if not passed:
            self._passed.discard(key)
            return CheckResult(check.name, "failed", run.commit, f"{check.run} failed")
        self._passed.add(key)
        return CheckResult(check.name, "passed", run.commit)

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
