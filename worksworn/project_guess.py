"""Guesses a project's test command from its files, for ``init`` and ``prove``."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from posixpath import dirname

from attrs import evolve, frozen

from worksworn.domain.value_objects.folders import TOP, up_to_top

MOST_FILE_BYTES = 256 * 1024
_TEST_FILES_READ = 20

# The file that identifies a package manager, with its test command and its setup command. The first match wins.
_PACKAGE_MANAGERS = (
    ("pnpm-lock.yaml", "pnpm test", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn test", "yarn install --frozen-lockfile"),
    ("package-lock.json", "npm test", "npm ci"),
    ("package.json", "npm test", "npm install --no-package-lock"),
)
_COMPILERS = (("Cargo.toml", "cargo test"), ("go.mod", "go test ./..."))
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "conftest.py")
_PYTHON_REQUIREMENTS = re.compile(r"requirements[^/]*(/[^/]+)?\.(txt|in)")
_PYTHON_TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]+_test|tests)\.py")
_TOP_LEVEL_MODULE = re.compile(r"(?!(setup|conftest|noxfile)\.py|(src|tests?|docs?)/)\w+(/\w+)?\.py")
_NODE_TEST = re.compile(r"(test/.+|[^/]+[._-]test)\.[cm]?js")
_MAKE_TEST = re.compile(r"^([\w.-]+[ \t]+)*test([ \t]+[\w.-]+)*[ \t]*:(?!=)", re.MULTILINE)


@frozen
class Guess:
    tests: str
    setup: str | None = None
    folder: str = TOP
    has_tests: bool = True
    """False if the command suits this kind of project, but would find nothing to run yet."""


@frozen
class Project:
    """The files below one folder, and a function that returns the start of one of them."""

    paths: Collection[str]
    read: Callable[[str], bytes]

    def text(self, path: str) -> str:
        return self.read(path).decode("utf-8-sig", "replace") if path in self.paths else ""

    def matching(self, pattern: re.Pattern[str]) -> list[str]:
        return sorted(filter(pattern.fullmatch, self.paths))

    def inside(self, folder: str) -> "Project":
        start = "" if folder == TOP else f"{folder}/"
        paths = {path.removeprefix(start) for path in self.paths if path.startswith(start)}
        return Project(paths, lambda path: self.read(start + path))


def guess_tests(project: Project, here: str) -> Guess | None:
    """Return the guess for the top or else for the nearest folder above ``here``. One that has tests comes first."""
    fallback = None
    for folder in TOP, *up_to_top(here):
        for guess in _guesses(project.inside(folder)):
            if guess.has_tests:
                return evolve(guess, folder=folder)
            fallback = fallback or evolve(guess, folder=folder)
    return fallback


def _guesses(project: Project) -> Iterator[Guess]:
    for name, tests, setup in _PACKAGE_MANAGERS:
        if name in project.paths:
            yield Guess(tests, setup, has_tests=_has_test_script(project.text("package.json")))
    yield from (Guess(tests) for name, tests in _COMPILERS if name in project.paths)
    python_tests = project.matching(_PYTHON_TEST)
    if any(name in project.paths for name in _PYTHON_PROJECT):
        yield Guess(_python_command(project, python_tests), has_tests=bool(python_tests))
    if "Makefile" in project.paths:
        yield Guess("make test", has_tests=bool(_MAKE_TEST.search(project.text("Makefile"))))
    # With no file that describes a project here, tests further down belong to a project of their own.
    if any(path.partition("/")[0] in (path, "tests", "test") for path in python_tests):
        yield Guess(_python_command(project, python_tests))
    if any("node:test" in project.text(path) for path in project.matching(_NODE_TEST)[:_TEST_FILES_READ]):
        yield Guess("node --test")


def _has_test_script(package: str) -> bool:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        # `npm init` writes a script that only complains.
        return "no test specified" not in json.loads(package)["scripts"]["test"]
    return False


def _python_command(project: Project, tests: list[str]) -> str:
    if tests and _uses_only_unittest(project, tests):
        folder = dirname(tests[0]).partition("/")[0]
        # Discovery does not enter a folder that is not a package.
        is_plain = folder in ("tests", "test") and f"{folder}/__init__.py" not in project.paths
        return f"python3 -m unittest discover -s {folder}" if is_plain else "python3 -m unittest"
    # Only `-m` lets the tests import code that is at the top and is not installed.
    is_flat = tests and set(project.matching(_TOP_LEVEL_MODULE)).difference(tests)
    return "python3 -m pytest -q" if is_flat else "pytest -q"


def _uses_only_unittest(project: Project, tests: list[str]) -> bool:
    if any(path.rpartition("/")[2] in ("conftest.py", "pytest.ini") for path in project.paths):
        return False
    settings = (*_PYTHON_PROJECT, *project.matching(_PYTHON_REQUIREMENTS)[:_TEST_FILES_READ])
    if any("pytest" in project.text(path) for path in settings):
        return False
    return all("unittest" in text and "TestCase" in text for text in map(project.text, tests[:_TEST_FILES_READ]))
