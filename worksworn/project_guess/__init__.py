"""Guesses a repository's test and setup commands from its files, for ``init`` and ``prove``. It runs nothing."""

import re
from collections.abc import Callable, Iterator
from posixpath import dirname

from attrs import evolve, frozen

from worksworn.domain.value_objects.folders import TOP, up_to_top
from worksworn.project_guess import javascript, python
from worksworn.project_guess.makefile import makefile, targets
from worksworn.project_guess.project import MOST_FILE_BYTES, BrokenFile, Guess, Project

__all__ = ["MOST_FILE_BYTES", "Guess", "Project", "guess_project"]

MOST_CHECKS = 12

_NOT_A_PART = (
    r"\.[^/]*|docs?|website|examples?|samples?|demos?|templates?|playgrounds?|bench(mark)?s?|fuzz|tests?|e2e"
    r"|fixtures?|testdata|vendor|third[-_]party"
)
_FILE_OF_A_PART = re.compile(rf"((?!({_NOT_A_PART})/)[^/]+/){{1,2}}[^/]+", re.IGNORECASE)
_UNKNOWN_LANGUAGES = {
    "pom.xml": "java",
    "build.gradle": "java",
    "build.gradle.kts": "kotlin",
    "Gemfile": "ruby",
    "composer.json": "php",
    "mix.exs": "elixir",
    "deno.json": "deno",
}


@frozen
class _Language:
    name: str
    is_project: Callable[[Project], bool]
    guess: Callable[[Project], Guess | None]


def _rust(project: Project) -> Guess | None:
    if not project.has("Cargo.toml"):
        return None
    # In a workspace whose top is a package too, cargo tests only that package by default.
    flag = " --workspace" * ({"workspace", "package"} <= project.data("Cargo.toml").keys())
    return Guess("rust", f"cargo test{flag}", f"it has {project.path('Cargo.toml')}")


def _go(project: Project) -> Guess | None:
    return Guess("go", "go test ./...", f"it has {project.path('go.mod')}") if project.has("go.mod") else None


_LANGUAGES = (
    _Language("python", python.is_project, python.guess),
    _Language("javascript", javascript.is_project, javascript.guess),
    _Language("rust", lambda project: project.has("Cargo.toml"), _rust),
    _Language("go", lambda project: project.has("go.mod"), _go),
)


def guess_project(project: Project, here: str) -> list[Guess]:
    """Return a guess for each language of each project in the repository, including those that cannot be tested.

    Projects are looked for at the top, up to two folders down, and on the way to the user's folder, ``here``.
    """
    on_the_way = [TOP, *up_to_top(here)]
    parts = sorted({dirname(path) for path in project.matching(_FILE_OF_A_PART)}.difference(on_the_way))
    found = [guess for language in _LANGUAGES for guess in _guesses(language, project, on_the_way, parts)]
    found = [guess for guess in found if not _only_groups_others(guess, found)]
    for folder in on_the_way:
        found += _make(project.at(folder), found)
    if not any(guess.language == "make" and guess.tests for guess in found):
        unknown = {language: file for file, language in _UNKNOWN_LANGUAGES.items() if project.has(file)}
        found += (Guess(language, None, f"no test command is known for {file}") for language, file in unknown.items())
    return list(_capped(sorted(found, key=lambda guess: guess.folder not in on_the_way)))


def _guesses(language: _Language, project: Project, on_the_way: list[str], parts: list[str]) -> Iterator[Guess]:
    tested: set[str] = set()
    for folder in *on_the_way, *(part for part in parts if language.is_project(project.at(part))):
        # A command usually covers the folders below it, and of the folders above the user only the nearest is meant.
        if not tested.isdisjoint((TOP, *up_to_top(folder))) or (tested and folder in on_the_way):
            continue
        try:
            guess = language.guess(project.at(folder))
        except BrokenFile as error:
            guess = Guess(language.name, None, str(error))
        if guess:
            tested.update([folder] if guess.tests or guess.without_setup else ())
            yield evolve(guess, folder=folder)


def _only_groups_others(guess: Guess, found: list[Guess]) -> bool:
    """Return whether this is a workspace's top, which has no tests because its members have them."""
    members = (each for each in found if each.tests and each.language == guess.language)
    return guess.may_be_workspace and any(guess.folder in (TOP, *up_to_top(each.folder)) for each in members)


def _make(project: Project, found: list[Guess]) -> list[Guess]:
    """Propose ``make test`` only where no language has a command, since it usually runs the same tests."""
    file = makefile(project)
    if file is None:
        return []
    target = next((name for name in ("test", "tests") if name in targets(project.text(file))), None)
    is_covered = any(guess.tests and guess.folder in (TOP, project.folder) for guess in found)
    if target and not is_covered:
        return [Guess("make", f"make {target}", f"{project.path(file)} has that target", folder=project.folder)]
    if target:
        reason = f"`make {target}` probably runs the same tests; if it does more, use it instead"
        return [Guess("make", None, reason, folder=project.folder)]
    return [] if is_covered else [Guess("make", None, f"{file} has no `test` target", folder=project.folder)]


def _capped(guesses: list[Guess]) -> Iterator[Guess]:
    proposed = 0
    for guess in guesses:
        proposed += bool(guess.tests)
        if guess.tests and proposed > MOST_CHECKS:
            reason = f"there are already {MOST_CHECKS} checks; its command is `{guess.tests}`"
            guess = Guess(guess.language, None, reason, folder=guess.folder)
        yield guess
