"""A home that lasts for one call, and the checks that run in it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir, mkdtemp
from threading import Event as Stop

from attrs import evolve

from worksworn.adapters.checkout_root import needs_quotes
from worksworn.adapters.checks import ShellChecks
from worksworn.adapters.git import Git, GitCheckouts
from worksworn.adapters.git.disk import delete
from worksworn.adapters.git.mixed_commits import mixed_from
from worksworn.adapters.git.repo_context import locate
from worksworn.adapters.git.stand_in.comparison import Comparison
from worksworn.adapters.private_files import as_storage_fault
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox
from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.value_objects.ids import CommitId
from worksworn.home_folder import home as users_home
from worksworn.ports import CheckRun

TAG = "prove"
"""The tag of every process. It is enough, because processes are also told apart by their home."""


@contextmanager
def scratch_home(checkout: Path) -> Iterator[Path]:
    """Yield an empty home outside the user's checkout. Afterwards, end its processes and delete it."""
    with as_storage_fault("create a temporary folder"):
        parent = Path(gettempdir()).resolve()
        # For a path that needs quotes, checkouts would go to a lasting folder under the user's home directory.
        is_unfit = needs_quotes(parent) or parent.is_relative_to(checkout)
        home = Path(mkdtemp(prefix="worksworn-prove-", dir="/tmp" if is_unfit else parent)).resolve()
    try:
        yield home
    finally:
        try:
            _remove(home)
        except KeyboardInterrupt:
            _remove(home)
            raise


def _remove(home: Path) -> None:
    LocalProcesses(home).end(TAG)
    with as_storage_fault(f"delete {home}"):
        delete(home)


def without_home(text: str, home: Path) -> str:
    """Remove a message's pointers to files of the scratch home, which are gone when the user reads it."""
    text = re.sub(rf"{re.escape(str(home))}/checkouts/[\w-]+/", "", text)
    return re.sub(rf" \(see {re.escape(str(home))}/\S+\.log\)|{re.escape(str(home))}/(?=config\.toml)", "", text)


class ScratchChecks(ShellChecks):
    """Says what it is about to run, hides the user's own home, and returns output that does not refer to the home."""

    def __init__(self, git: Git, change: Comparison, progress: Callable[[str], object]) -> None:
        super().__init__(git.home, git.config, GitCheckouts(git), LocalProcesses(git.home, git.config.database_url))
        self._sandbox = Sandbox(git.home, git.config, other_homes=[users_home()])
        self._git = git
        self._change = change
        self._progress = progress

    def run(self, run: CheckRun, stop: Stop) -> tuple[CheckResult, ...]:
        if run.checks and run.commit:
            names = ", ".join(f"`{check.name}`" for check in run.checks)
            self._progress(f"Running {names}{' again' * (run.trial == 2)} on {self._files_of(run.commit)}")
        results = super().run(run, stop)
        return tuple(evolve(each, output=without_home(each.output, self._home)) for each in results)

    def _files_of(self, commit: CommitId) -> str:
        change = self._change
        if commit in (change.base, change.head):
            return "the base" if commit == change.base else "the change"
        has_new_code = mixed_from(locate(self._git, change.repo), commit)[:1] == [change.head]
        return "the new code, with the old tests" if has_new_code else "the old code, with the new tests"
