"""Runs checks as shell commands. Concurrency is limited across all processes, and results are cached."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import count, groupby
from pathlib import Path
from threading import Event as Stop

import attrs

from worksworn.adapters.checkout_root import venv_beside
from worksworn.adapters.checks import python_env, setup_steps
from worksworn.adapters.checks.checkout import Checkout, CheckoutSpec
from worksworn.adapters.checks.file_snapshot import remove
from worksworn.adapters.checks.locks import hold_first_free, wait_for_free
from worksworn.adapters.checks.port_ranges import port_variables
from worksworn.adapters.checks.python_env import CheckoutPython, user_environment
from worksworn.adapters.checks.reports.capture import reports_beside, run_with_report, stored_cases
from worksworn.adapters.checks.result_cache import ResultCache, wants_report
from worksworn.adapters.checks.shell import Shell, stored_output
from worksworn.adapters.checks.state_files import digest
from worksworn.adapters.checks.worktree_setup import WorktreeSetup
from worksworn.adapters.git import GitCheckouts
from worksworn.adapters.git.merge.conflicts import display_paths
from worksworn.adapters.private_files import as_storage_fault
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.python.thin_venv import variables_in_place
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import Config, ConfigSource, source_of
from worksworn.domain import limits
from worksworn.domain.errors import Fault
from worksworn.domain.markdown_files import shown_list
from worksworn.domain.value_objects.case_results import CaseResult, JUnitReport
from worksworn.domain.value_objects.checks import Check, CheckResult, Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports import CheckRun

_STOPPED = "stopped before it began"
_JAVASCRIPT = ("*.[jt]s", "*.[cm][jt]s", "*.[jt]sx")


class ShellChecks:
    """Implements ``Checks``, ``CaseResults`` and ``WholeOutputs``, whose docstrings describe each method.

    A check that is stopped while running has the outcome ``timed_out``. A check that never starts, because the run was
    stopped or setup failed, has the outcome ``cannot_start``. Neither counts as ``failed``, which would blame the code.
    If a required sandbox is missing, the call is refused with ``sandbox_unavailable``.
    """

    def __init__(
        self, home: Path, config: Config | ConfigSource, checkouts: GitCheckouts, processes: LocalProcesses
    ) -> None:
        self._home = home.resolve()
        self._folder = self._home / "checks"
        self._config = source_of(config)
        self._checkouts = checkouts
        self._processes = processes
        self._sandbox = Sandbox(home, config)

    def run(self, run: CheckRun, stop: Stop) -> tuple[CheckResult, ...]:
        if not run.checks:
            return ()
        # If a required sandbox is missing, refuse before creating a checkout or waiting for a slot.
        self._sandbox.confines()
        return tuple(result for part in _by_environment(run) for result in self._run_part(part, stop))

    def _run_part(self, run: CheckRun, stop: Stop) -> tuple[CheckResult, ...]:
        with as_storage_fault("run the checks"):
            if run.repo is None or run.commit is None:
                results = self._run_in_workspace(run, stop)
            else:
                spec = CheckoutSpec.of(self._checkouts, run.repo, run.commit, run.recipe)
                results = [_with_shape(result, spec) for result in self._run_on_commit(run, spec, stop)]
        pairs = zip(run.checks, results, strict=True)
        return tuple(attrs.evolve(result, commit=run.commit, command=check.run) for check, result in pairs)

    def whole_output(self, output_ref: str) -> str | None:
        return stored_output(self._home, output_ref)

    def case_results(self, report: JUnitReport) -> Sequence[CaseResult] | None:
        return stored_cases(self._home, report)

    def set_up(self, repo: Repo, directory: Path, recipe: Recipe, tag: str, stop: Stop) -> Mapping[str, str]:
        repo, directory = self._checkouts.current(repo), directory.resolve()
        with as_storage_fault(f"set up {directory}"):
            python = CheckoutPython.of(directory, Path(repo.path), user_environment(Path(repo.path), recipe))
            if directory.is_dir():
                python.create_if_missing()
            shell = self.shell_in(repo, directory, recipe, python, tag, stop)
            self._worktree(repo, directory).apply(recipe, shell, self._config().setup_timeout_s)
            return port_variables(self._folder, directory) | python.variables(for_agent=True)

    @contextmanager
    def shell_at(self, repo: Repo, commit: CommitId, recipe: Recipe, tag: str, stop: Stop) -> Iterator[Shell]:
        """Hold a checkout of ``commit`` that is set up as for a check. Faults with ``setup_failed``."""
        spec = CheckoutSpec.of(self._checkouts, repo, commit, recipe)
        workspace = Path(spec.repo.path)
        base = user_environment(workspace, recipe)
        with self._checkout(spec, tag, stop) as checkout:
            if checkout is None:
                raise Fault(setup_steps.SETUP_FAILED, f"The setup was {_STOPPED}.")
            self._prepare(checkout, spec, base, tag, stop)
            python = CheckoutPython.of(checkout.directory, workspace, base)
            yield self.shell_in(spec.repo, checkout.directory, recipe, python, tag, stop)

    def setup_files(self, repo: Repo, directory: Path) -> tuple[str, ...]:
        with as_storage_fault(f"list the files that setup created in {directory}"):
            return self._worktree(repo, directory.resolve()).files()

    def forget(self, repo: Repo) -> None:
        with as_storage_fault(f"remove the check checkouts of {repo.path}"):
            for lock in sorted(self._folder.glob(f"checkouts/{repo.id}-*.lock")):
                with hold_first_free([lock], f"forget-{lock.stem}", self._processes) as held:
                    if held:
                        for suffix in (".json", ".git", ".venv.json"):
                            lock.with_suffix(suffix).unlink(missing_ok=True)
                        remove(reports_beside(self._checkouts.path(lock.stem)))
                        self._checkouts.discard(repo, lock.stem)

    def _run_in_workspace(self, run: CheckRun, stop: Stop) -> list[CheckResult]:
        with self._slot(run.tag, stop) as slot:
            if slot is None:
                return [_not_started(check, _STOPPED) for check in run.checks]
            # Concurrent runs may share the workspace, so the port range belongs to the slot.
            workspace = run.workspace.absolute()
            base, venv = user_environment(workspace, run.recipe), venv_beside(slot)
            variables = port_variables(self._folder, slot) | variables_in_place(workspace, base, venv)
            shell = Shell(
                self._home,
                self._processes,
                self._sandbox,
                run.tag,
                stop,
                workspace,
                variables,
                workspace,
                writable=(venv,),
                untrusted=run.recipe.untrusted,
            )
            failure = _setup_failure(
                lambda: setup_steps.run_commands(shell, run.recipe.setup, self._config().setup_timeout_s)
            )
            return [_not_started(check, failure) if failure else self._check(shell, check) for check in run.checks]

    def _run_on_commit(self, run: CheckRun, spec: CheckoutSpec, stop: Stop) -> list[CheckResult]:
        base = user_environment(Path(spec.repo.path), run.recipe)
        for_setup = self._spec_for_setup(run, spec)
        key = digest(spec.repo.id, spec.tree, for_setup.tree, spec.setup, spec.shape, python_env.fingerprint(base))
        cache = ResultCache(self._home, key, run)
        if all(reused := [cache.get(check) for check in run.checks]):
            return list(filter(None, reused))

        def prepare(checkout: Checkout) -> None:
            self._prepare(checkout, for_setup, base, run.tag, stop)
            if for_setup is not spec:
                checkout.switch_to(spec.commit)

        results, failure = [], None
        with self._checkout(for_setup, run.tag, stop) as checkout:
            for check in run.checks:
                if result := cache.get(check):
                    results.append(result)
                elif checkout is None or stop.is_set():
                    results.append(_not_started(check, _STOPPED))
                elif failure := failure or _setup_failure(lambda: prepare(checkout)):
                    results.append(_not_started(check, failure))
                else:
                    python = CheckoutPython.of(checkout.directory, Path(spec.repo.path), base)
                    shell = self.shell_in(spec.repo, checkout.directory, run.recipe, python, run.tag, stop)
                    if wants_report(run, check):
                        results.append(self._check_with_report(shell, check, spec.repo))
                    else:
                        results.append(self._check(shell, check))
                    cache.put(check, results[-1])
        return results

    def _spec_for_setup(self, run: CheckRun, spec: CheckoutSpec) -> CheckoutSpec:
        if run.set_up_at is None or run.set_up_at == spec.commit or not run.recipe.setup:
            return spec
        return CheckoutSpec.of(self._checkouts, spec.repo, run.set_up_at, run.recipe)

    def _prepare(self, checkout: Checkout, spec: CheckoutSpec, base: Path | None, tag: str, stop: Stop) -> None:
        # Reset before every check. Otherwise a check would see different files, depending on whether the previous check
        # ran or its cached pass was reused.
        state_file = self._folder / "checkouts" / f"{checkout.directory.name}.venv.json"
        python = CheckoutPython.of(checkout.directory, Path(spec.repo.path), base)
        reused = checkout.try_reuse()
        if reused and python.try_restore(state_file):
            return
        state_file.unlink(missing_ok=True)
        # Setup may have installed packages, which go with the environment.
        if not reused or spec.recipe.setup:
            checkout.wipe()
            python.create()
            shell = self.shell_in(spec.repo, checkout.directory, spec.recipe, python, tag, stop)
            checkout.set_up(shell, self._config().setup_timeout_s)
        else:
            python.create()
        python.save(state_file)

    def _check(self, shell: Shell, check: Check) -> CheckResult:
        return shell.run(check.name, check.run, self._timeout_s(check))

    def _check_with_report(self, shell: Shell, check: Check, repo: Repo) -> CheckResult:
        # Nothing is injected into a check that names its report, so the tree need not be searched.
        injects = check.report is None
        imports_node_test = injects and self._checkouts.mentions(repo, shell.directory, "node:test", _JAVASCRIPT)
        return run_with_report(shell, check, self._timeout_s(check), imports_node_test=imports_node_test)

    def _timeout_s(self, check: Check) -> float:
        return check.timeout_s or self._config().check_timeout_s

    def _slot(self, tag: str, stop: Stop) -> AbstractContextManager[Path | None]:
        """Wait for one of the ``max_parallel_checks`` slots, and hold it."""
        slots = [self._folder / "slots" / f"{number}.lock" for number in range(self._config().max_parallel_checks)]
        return wait_for_free(slots, tag, self._processes, stop)

    @contextmanager
    def _checkout(self, spec: CheckoutSpec, tag: str, stop: Stop) -> Iterator[Checkout | None]:
        """Hold a slot and the first free checkout, which is the most likely to be set up. Yield None if stopped."""
        # A setup may leave a token in a checkout, and a stranger's code a program, so the two never share one.
        pool = f"{spec.repo.id}-untrusted" if spec.recipe.untrusted else spec.repo.id
        locks = (self._folder / "checkouts" / f"{pool}-{number}.lock" for number in count())
        with self._slot(tag, stop) as slot, hold_first_free(locks if slot else (), tag, self._processes) as lock:
            yield Checkout(self._checkouts, lock.stem, lock.with_suffix(".json"), spec) if lock else None

    def _worktree(self, repo: Repo, directory: Path) -> WorktreeSetup:
        return WorktreeSetup(self._folder / "worktrees", self._checkouts, repo, directory)

    def shell_in(
        self, repo: Repo, directory: Path, recipe: Recipe, python: CheckoutPython, tag: str, stop: Stop
    ) -> Shell:
        """Return a shell for one of our checkouts, with the variables that a check gets."""
        variables = port_variables(self._folder, directory) | python.variables()
        shell = Shell(self._home, self._processes, self._sandbox, tag, stop, directory, variables, Path(repo.path))
        return attrs.evolve(shell, lender=(self._checkouts.isolation, repo), untrusted=recipe.untrusted)


def _by_environment(run: CheckRun) -> Iterator[CheckRun]:
    """Split the run wherever the next check's folder has another Python environment."""

    def recipe_for(check: Check) -> Recipe:
        return attrs.evolve(run.recipe, folder=check.folder)

    for _, group in groupby(run.checks, lambda check: user_environment(run.workspace, recipe_for(check))):
        checks = tuple(group)
        yield attrs.evolve(run, checks=checks, recipe=recipe_for(checks[0]))


def _setup_failure(set_up: Callable[[], None]) -> str | None:
    """Call ``set_up``, and return the message of its ``setup_failed`` fault, or None if it succeeds."""
    try:
        set_up()
    except Fault as fault:
        if fault.code != setup_steps.SETUP_FAILED:
            raise
        return fault.message
    return None


def _with_shape(result: CheckResult, spec: CheckoutSpec) -> CheckResult:
    """Add to a result what its checkout lacked because the user's does."""
    empty = [path for path, checked_out in spec.shape.submodules if not checked_out]
    if empty and result.outcome == "failed" and spec.recipe.submodules and not spec.recipe.all_submodules:
        note = (
            f"[These submodules were empty, as in the user's checkout: {shown_list(display_paths(empty))}. If the check"
            " needs them, the user can run `git submodule update --init`, or set `submodules = true` in"
            " worksworn.toml.]"
        )
        result = attrs.evolve(result, output=limits.excerpt(f"{result.output.rstrip()}\n{note}".lstrip()))
    return attrs.evolve(result, sparse=spec.shape.sparsity is not None)


def _not_started(check: Check, reason: str) -> CheckResult:
    return CheckResult(check.name, "cannot_start", output=limits.excerpt(reason))
