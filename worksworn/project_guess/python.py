"""Guesses the test runner of a Python project."""

import re
from posixpath import dirname

from worksworn.project_guess.project import MOST_FILES_READ, Guess, Project
from worksworn.project_guess.python_tools import find_tool

MANIFESTS = ("pyproject.toml", "setup.py", "Pipfile", "manage.py")
_SETTINGS = (*MANIFESTS, "setup.cfg", "tox.ini", "pytest.ini", "conftest.py")
_NESTED_PROJECT = re.compile(r"(?!tests?/).+/(pyproject\.toml|Pipfile|manage\.py)")
_REQUIREMENTS = re.compile(r"([^/]*[-_])?requirements[^/]*(/[^/]+)?\.(txt|in)")
_PYTEST_SETTINGS = re.compile(r"(.*/)?(conftest\.py|\.?pytest\.(ini|toml))")
_TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]+_test|tests)\.py")
_TOP_LEVEL_MODULE = re.compile(r"(?!(setup|conftest|noxfile)\.py|(src|tests?|docs?)/)\w+(/\w+)?\.py")


def is_project(project: Project) -> bool:
    return project.has(*MANIFESTS, "requirements.txt")


def guess(project: Project) -> Guess | None:
    tests = _own_tests(project)
    # With no file that describes a project here, tests further down belong to a project of their own.
    has_near_tests = any(path.partition("/")[0] in (path, "tests", "test") for path in tests)
    if not (project.has(*_SETTINGS) or has_near_tests or (tests and is_project(project))):
        return None
    if not tests:
        return Guess("python", None, "it has no test file of its own, such as test_*.py", may_be_workspace=True)
    runner, arguments = _runner(project, tests)
    plain = " ".join(("python3", *arguments) if arguments[0] != "pytest" else arguments)
    tool = find_tool(project, needs_pytest=runner == "pytest")
    if tool is None:
        return Guess("python", plain, f"its tests use {runner}; with no lock file, they run in your own environment")
    if tool.lacks:
        return Guess("python", None, tool.lacks, without_setup=plain)
    command = f"{tool.run} {plain.replace('python3', 'python', 1)}"
    return Guess("python", command, f"its tests use {runner}, and {tool.reason}", tool.setup, plain)


def _own_tests(project: Project) -> list[str]:
    """Return the test files, without those of the projects further down."""
    nested = project.matching(_NESTED_PROJECT)
    # A Django site is often one folder below the files that list its dependencies.
    folders = tuple(f"{dirname(path)}/" for path in nested if not path.endswith("manage.py"))
    tests = project.matching(_TEST)
    if not _names_pytest(project):
        folders += tuple(f"{dirname(path)}/" for path in nested)
    return [path for path in tests if not path.startswith(folders)]


def _runner(project: Project, tests: list[str]) -> tuple[str, tuple[str, ...]]:
    """Return the runner's name, and its command without the interpreter."""
    if not (_names_pytest(project) or project.matching(_PYTEST_SETTINGS)):
        if "django" in project.text("manage.py").lower():
            return "Django's runner", ("manage.py", "test")
        texts = [project.text(path) for path in tests[:MOST_FILES_READ]]
        if all("unittest" in text and "TestCase" in text and "import pytest" not in text for text in texts):
            folder = dirname(tests[0]).partition("/")[0]
            # Discovery does not enter a folder that is not a package.
            is_plain = folder in ("tests", "test") and not project.has(f"{folder}/__init__.py")
            return "unittest", ("-m", "unittest", *(("discover", "-s", folder) if is_plain else ()))
    # Only `-m` lets the tests import code that is at the top and is not installed.
    is_flat = set(project.matching(_TOP_LEVEL_MODULE)).difference(tests)
    return "pytest", ("-m", "pytest", "-q") if is_flat else ("pytest", "-q")


def _names_pytest(project: Project) -> bool:
    settings = (*_SETTINGS, *project.matching(_REQUIREMENTS)[:MOST_FILES_READ])
    return any("pytest" in project.text(path) for path in settings)
