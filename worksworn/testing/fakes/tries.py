"""Fake try checkouts, which are worktrees of a ``FakeGit``."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event as Stop

from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports import Checks
from worksworn.ports.tries import CheckoutState
from worksworn.testing.fakes.git import FakeGit, locked


class FakeTryCheckouts:
    """A fake ``TryCheckouts`` port. Edit a checkout with ``FakeGit.write``. Only setup's files are left out."""

    def __init__(self, git: FakeGit, checks: Checks) -> None:
        self._git = git
        self._checks = checks
        self._users: Counter[str] = Counter()

    def path(self, name: str) -> Path:
        return self._git.path(name)

    @contextmanager
    def using(self, repo: Repo, name: str, at: CommitId, recipe: Recipe) -> Iterator[None]:
        self._git.open(repo, name, at, None)
        self._users[name] += 1
        try:
            yield
        finally:
            self._users[name] -= 1

    def follow(self, repo: Repo, name: str, commit: CommitId) -> bool:
        with locked(self._git, repo) as repository:
            checkout = repository.worktrees.get(name)
            return checkout is not None and checkout.follow(commit)

    def set_up(self, repo: Repo, name: str, recipe: Recipe, starting: Callable[[], object]) -> Mapping[str, str]:
        return self._checks.set_up(repo, self.path(name), recipe, name, Stop())

    def variables(self, repo: Repo, name: str, recipe: Recipe) -> Mapping[str, str]:
        return {}

    def state(self, repo: Repo, name: str, reports: Sequence[str], message: str = "") -> CheckoutState | None:
        with locked(self._git, repo) as repository:
            checkout = repository.worktrees.get(name)
            if checkout is None:
                return None
            files = checkout.files_to_commit(self._checks.setup_files(repo, self.path(name)))
            is_edited, history = files != checkout.committed, checkout.repository.history
            commit = history.add(files, message or "Compare the edits", checkout.head) if is_edited else checkout.head
            return CheckoutState(checkout.base, checkout.head, commit)

    def commit(self, repo: Repo, name: str, state: CheckoutState) -> None:
        with locked(self._git, repo) as repository:
            checkout = repository.worktrees.get(name)
            if checkout:
                checkout.move_head(state.commit)

    def remove(self, repo: Repo, name: str, kept_in: CommitId) -> bool:
        if not self._users[name]:
            self._git.remove(repo, name, None, kept_in)
        return not self._users[name]

    def saved(self, repo: Repo, name: str) -> Sequence[str]:
        with locked(self._git, repo) as repository:
            return [ref for ref in repository.rescue_refs if ref.endswith(f"/{name}")]
