"""The test command that ``init`` and ``prove`` guess."""

import pytest

from tests.support import write
from worksworn.project_guess import Project, guess_tests

CASE = "import unittest\nclass TestCart(unittest.TestCase): ...\n"
SCRIPT = '{"scripts": {"test": "vitest run"}}'


def guessed(files, here="."):
    guess = guess_tests(Project(files, lambda path: files[path].encode()), here)
    return (guess.folder, guess.tests) if guess and guess.has_tests else None


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "", "src/cart/__init__.py": "", "tests/test_cart.py": ""}, "pytest -q"),
        ({"cart.py": "", "test_cart.py": ""}, "python3 -m pytest -q"),
        ({"cart.py": "", "tests/test_cart.py": CASE, "requirements-dev.txt": "pytest\n"}, "python3 -m pytest -q"),
        ({"cart.py": "", "tests/test_cart.py": CASE, "tests/test_tax.py": "def test(): ..."}, "python3 -m pytest -q"),
        ({"cart.py": "", "tests/test_cart.py": CASE}, "python3 -m unittest discover -s tests"),
        ({"setup.py": "", "tests/__init__.py": "", "tests/test_cart.py": CASE}, "python3 -m unittest"),
        ({"package.json": SCRIPT, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": SCRIPT, "Makefile": "test:\n"}, "npm test"),
        ({"package.json": "{}", "Makefile": "lint test: build\n"}, "make test"),
        ({"package.json": "[", "pyproject.toml": "", "tests/test_cart.py": ""}, "pytest -q"),
        ({"test/cart.mjs": "import test from 'node:test'"}, "node --test"),
        ({"go.mod": "", "Makefile": "test:\n"}, "go test ./..."),
    ],
)
def test_the_command_follows_from_the_projects_files(files, command):
    assert guessed(files) == (".", command)


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "", "cart.py": ""},
        {"Makefile": "test := 1\nunit-test:\n"},
        {"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'},
        {"package.json": '{"scripts": {"test": 1}}'},
    ],
)
def test_a_command_that_would_find_no_tests_is_known_as_such(files):
    assert guessed(files) is None


def test_a_top_without_tests_gives_way_to_the_project_that_the_user_is_in():
    files = {"package.json": "{}", "web/package.json": SCRIPT, "api/pyproject.toml": "", "api/tests/test_a.py": ""}
    assert [guessed(files, here) for here in ("web/src", "api", ".")] == [
        ("web", "npm test"),
        ("api", "pytest -q"),
        None,
    ]


def test_init_makes_the_same_guess_from_the_files_on_disk(cli, project):
    write(project, {"a/b/c/d/tests/test_cart.py": CASE, "a/b/c/d/node_modules/conftest.py": ""})
    cli.folder = project / "a/b/c/d"
    assert cli("init")["checks"] == {"tests": "python3 -m unittest discover -s tests"}
    assert 'folder = "a/b/c/d"' in (project / "worksworn.toml").read_text()
