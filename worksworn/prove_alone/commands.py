"""Chooses the setup and the checks: those given, or else those of the base's worksworn.toml, or else a guess."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from posixpath import basename, dirname, join
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from worksworn.adapters.git import GitRepositories
from worksworn.adapters.git.stand_in.comparison import Comparison
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.checks import RECIPE_FILE, Check, Recipe, command_line
from worksworn.domain.value_objects.file_names import is_generated
from worksworn.domain.value_objects.folders import TOP, up_to_top
from worksworn.engine.project.repo_config import recipe_at

if TYPE_CHECKING:
    from worksworn.project_guess import Guess

NODE_MODULES = "node_modules"
VERSION_FILES = ("_version.py", "version.py", "__version__.py")
MOST_PACKAGES = 200
Confirmation = bool | Callable[[Sequence[str]], bool]


@frozen
class Commands:
    recipe: Recipe
    """The base's configuration, with the setup and the checks that will run."""
    to_confirm: tuple[str, ...]
    fingerprint: str
    """That of all the commands in the base's worksworn.toml, under which a task's confirmation is stored."""
    note: str
    """A sentence that says where the checks come from."""

    def require(self, confirm: Confirmation) -> None:
        """Refuse with ``unconfirmed`` unless the user accepts the commands that come from worksworn.toml."""
        if not (confirm(self.to_confirm) if callable(confirm) else confirm):
            lines = (f"Cannot run these commands from {RECIPE_FILE} until you confirm them:", *self.to_confirm)
            raise Refused("unconfirmed", "\n  ".join(lines) + "\nTo confirm, pass --yes (in Python, `confirm=True`).")


def choose_commands(
    repositories: GitRepositories, change: Comparison, here: str, checks: tuple[Check, ...], setup: tuple[str, ...]
) -> Commands:
    """``here`` is the user's folder, as a path from the top. ``checks`` and ``setup`` replace those of the file."""
    recipe = recipe_at(repositories, change.repo, change.base)
    if repositories.read(change.repo, change.base, RECIPE_FILE) is None:
        recipe = Recipe(copy=(*_installed_packages(repositories, change), *_version_files(repositories, change)))
    from_file = evolve(recipe, checks=() if checks else recipe.checks, setup=() if setup else recipe.setup)
    if checks:
        note = f"Checks, as given: {_listed(checks)}"
    elif checks := recipe.checks:
        note = f"Checks, from the base's {RECIPE_FILE}: {_listed(checks)}"
    else:
        checks, note = _guessed(repositories, change, here)
    chosen = evolve(recipe, checks=checks, setup=setup or recipe.setup)
    return Commands(chosen, from_file.commands if checks else (), recipe.fingerprint, note)


def _listed(checks: Sequence[Check]) -> str:
    return ", ".join(f"`{command_line(check)}`" for check in checks)


def _guessed(repositories: GitRepositories, change: Comparison, here: str) -> tuple[tuple[Check, ...], str]:
    """Return the guessed checks, and a sentence about them."""
    # Imported late: every command loads this module, and few guess.
    from worksworn.adapters.git.working_files import committed_project
    from worksworn.project_guess import guess_project

    # The base decides if it has tests, so that a change cannot choose a more lenient command for itself.
    for commit in change.base, change.head:
        guesses = guess_project(committed_project(repositories, change.repo, commit), here)
        if testable := [guess for guess in guesses if guess.tests or guess.without_setup]:
            checks = tuple(map(_check, _concerned(testable, repositories, change, here)))
            subject, other = ("Check", "another") if len(checks) == 1 else ("Checks", "others")
            note = f"{subject}, guessed from the project's files: {_listed(checks)}. To run {other}, give --check."
            others = [guess for guess in guesses if guess not in testable and guess.language != "make"]
            return checks, note + _left_out(others)
    return (), f"No test command was found. Name one with --check.{_left_out(guesses)}"


def _left_out(guesses: list[Guess]) -> str:
    return "".join(f" Left out, {guess.title}: {guess.reason}." for guess in guesses[:3])


def _concerned(guesses: list[Guess], repositories: GitRepositories, change: Comparison, here: str) -> list[Guess]:
    """Leave out the projects in other folders that the change does not touch, unless that leaves none."""
    changed = (file.path for file in repositories.changes(change.repo, change.base, change.head))
    folders = {TOP, *(folder for path in (here, *changed) for folder in up_to_top(path))}
    return [guess for guess in guesses if guess.folder in folders] or guesses


def _check(guess: Guess) -> Check:
    # `prove` installs nothing, so the tests run in the user's own environment.
    check = Check("", str(guess.without_setup or guess.tests), folder=None if guess.folder == TOP else guess.folder)
    return evolve(check, name=command_line(check))


def _installed_packages(repositories: GitRepositories, change: Comparison) -> tuple[str, ...]:
    """Return ``copy`` patterns for the node_modules folder of each of the project's packages."""
    manifests = repositories.list_files(change.repo, change.head, lambda path: basename(path) == "package.json")
    folders = (join(dirname(path), NODE_MODULES) for path in manifests if not is_generated(path))
    return tuple(dict.fromkeys((NODE_MODULES, *folders)))


def _version_files(repositories: GitRepositories, change: Comparison) -> tuple[str, ...]:
    """Return ``copy`` patterns for the ignored file that hatch-vcs or setuptools-scm writes into a Python package."""
    markers = repositories.list_files(change.repo, change.head, lambda path: basename(path) == "__init__.py")
    packages = {dirname(path) for path in markers if not is_generated(path)}
    outermost = sorted((package for package in packages if dirname(package) not in packages), key=len)
    return tuple(join(package, name) for package in outermost[:MOST_PACKAGES] for name in VERSION_FILES)
