"""The ``Isolation`` port on git. Each loan is filed under its process tag, so that any process can end it."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from worksworn.adapters.git import refs
from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import delete, home_subdir, read_line, translate_os_errors, write_line
from worksworn.adapters.git.isolation import git_trace, private_dir
from worksworn.adapters.git.isolation.git_wrapper import wrapper_variables
from worksworn.adapters.git.isolation.loan import Loan, Terms
from worksworn.adapters.git.isolation.pin import pin
from worksworn.adapters.git.isolation.private_settings import GLOBAL_CONFIG
from worksworn.adapters.git.isolation.watch import Watch
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.checkout_dirs import CheckoutDir
from worksworn.adapters.git.worktree.own_branch import own_branch, return_to_own_branch
from worksworn.domain.value_objects.git_facts import Repo


class GitIsolation:
    """Implements ``Isolation``, whose docstrings describe each method.

    While ``confined`` returns true, ``isolate`` does nothing, because the sandbox makes the repository read-only.
    """

    def __init__(self, git: Git, confined: Callable[[], bool] = lambda: False) -> None:
        self._git = git
        self._confined = confined

    @translate_os_errors()
    def isolate(
        self, repo: Repo, directory: Path, tag: str, who: str, *, keeps_work: bool, is_setup: bool = False
    ) -> Mapping[str, str]:
        """With ``is_setup``, the checkout's later loans start from the settings, hooks and refs that it leaves."""
        self.end_loan(tag)
        if self._confined() or (checkout := self._our_checkout(repo, directory)) is None:
            return {}
        with checkout.locked():
            checkout.take_back()
            loan = Loan(checkout.ready())
            terms, given = _terms(loan.linked, tag, keeps_work, is_setup), private_dir.list_refs(loan.linked)
            private_dir.build(loan, terms, given)
            git_trace.mark_repository(loan.private / GLOBAL_CONFIG, loan.linked.common_dir)
            folder = home_subdir(self._git, "loans") / tag
            watch = Watch(checkout.user_repo, folder)
            watch.start(given, nearby=loan.folder)
            facts = {"repo": [repo.id, repo.path], "directory": str(checkout.path), "who": who}
            write_line(folder / "loan.json", json.dumps(facts))
            loan.open(terms)
            if keeps_work and not is_setup and (tips := _other_tips(given, terms)):
                pin(loan.linked, [terms.head, *tips])
        return {
            "GIT_CONFIG_GLOBAL": str(loan.private / GLOBAL_CONFIG),
            **watch.variables,
            **wrapper_variables(self._git),
        }

    @contextmanager
    def private_copy(self, repo: Repo, directory: Path) -> Iterator[tuple[Path, Path]]:
        """Yield a private git directory for a confined program, and a ``.git`` file to show it in place of ours.

        The checkout is not lent, so nothing outside the sandbox ever uses what the program writes there.
        """
        checkout = CheckoutDir.of(self._git, repo, directory)
        with checkout.locked():
            loan = Loan(checkout.ready())
            private_dir.build(loan, _terms(loan.linked, "", False, False), private_dir.list_refs(loan.linked))
            write_line(git_file := loan.folder / "git-file", f"gitdir: {loan.private}")
        try:
            yield loan.private, git_file
        finally:
            delete(loan.private)

    def _our_checkout(self, repo: Repo, directory: Path) -> CheckoutDir | None:
        """Return the checkout, or None for a folder that a host's own ``Worktrees`` adapter made."""
        roots = (self._git.home, self._git.checkout_root)
        if directory.resolve().parent.parent not in roots or not (directory / ".git").is_file():
            return None
        checkout = CheckoutDir.of(self._git, repo, directory)
        return checkout if checkout.intact() else None

    @translate_os_errors()
    def forget_setup(self, repo: Repo, directory: Path) -> None:
        """Drop the settings, hooks and refs that a setup left for the checkout's later loans."""
        delete(Loan(CheckoutDir.of(self._git, repo, directory).ready()).after_setup)

    @translate_os_errors()
    def end_loan(self, tag: str) -> None:
        """Take back the tag's checkout, and note what its borrower changed for ``release`` to report."""
        folder = self._git.home / "loans" / tag
        if text := read_line(folder / "loan.json"):
            facts = json.loads(text)
            checkout = CheckoutDir.of(self._git, Repo(*facts["repo"]), Path(facts["directory"]))
            with checkout.locked():
                checkout.take_back(tag)
                if not (folder / "loan.json").exists():
                    return
                watch = Watch(checkout.user_repo, folder)
                if changes := list(watch.changes(facts["who"])):
                    write_line(self._changes_file(tag), json.dumps([*self._changes(tag), *changes]))
                (folder / "loan.json").unlink()
                watch.stop()

    @translate_os_errors()
    def release(self, tag: str, report: Callable[[Sequence[str]], object]) -> None:
        self.end_loan(tag)
        if changes := self._changes(tag):
            report(changes)
            self._changes_file(tag).unlink(missing_ok=True)

    def _changes_file(self, tag: str) -> Path:
        return self._git.home / "loans" / f"{tag}.changes"

    def _changes(self, tag: str) -> list[str]:
        return list(json.loads(read_line(self._changes_file(tag)) or "[]"))


def _terms(linked: RepoContext, tag: str, keeps_work: bool, is_setup: bool) -> Terms:
    head = return_to_own_branch(linked)
    branch = own_branch(linked)
    tip = refs.value(linked, branch) if branch else None
    return Terms(tag, head, branch if tip else None, tip or head, keeps_work, is_setup)


def _other_tips(given: list[private_dir.Ref], terms: Terms) -> list[str]:
    """Return the commits of the user's branches, and then of the remote ones."""
    branches = (ref for ref in given if ref.name.startswith((refs.HEADS, "refs/remotes/")))
    return [ref.value for ref in branches if ref.value != terms.head and not ref.name.startswith(refs.OUR_REFS)]
