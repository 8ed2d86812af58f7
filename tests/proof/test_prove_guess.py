"""The test and setup commands that ``init`` and ``prove`` guess."""

import json
import shutil
import tomllib

import pytest

import worksworn as ww
from tests.support import commit, write
from worksworn.project_guess import Project, guess_project

CASE = "import unittest\nclass TestCart(unittest.TestCase): ...\n"
SCRIPT = '{"scripts": {"test": "vitest run"}}'


TEST = {"tests/test_cart.py": "def test(): ..."}
LOCKED = '[[package]]\nname = "rich"\n'


def guesses(files, here=".", ignored=()):
    return guess_project(Project(files, lambda path: files[path].encode(), lambda path: path in ignored), here)


def proposed(files, here=".", ignored=()):
    return [(each.folder, each.setup, each.tests) for each in guesses(files, here, ignored) if each.tests]


def guessed(files, here="."):
    found = [(folder, tests) for folder, _, tests in proposed(files, here)]
    assert len(found) <= 1
    return next(iter(found), None)


def package(test="vitest run", **keys):
    return json.dumps({"scripts": {"test": test}, **keys})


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
        ({"manage.py": "import django", "requirements.txt": "", "shop/tests.py": ""}, "python3 manage.py test"),
        ({"Cargo.toml": "[package]\n[workspace]\n", "fuzz/Cargo.toml": ""}, "cargo test --workspace"),
        ({"GNUmakefile": "all \\\n  test:: build\n", "Makefile": ""}, "make test"),
        ({"package.json": package("react-scripts test")}, "CI=true npm test"),
        ({"package.json": '{"scripts": {"test": "jest --watch", "test:ci": "jest"}}'}, "npm run test:ci"),
        ({"package.json": package("echo start && jest --watchAll=false")}, "npm test"),
        ({"package.json": '{"devDependencies": {"vitest": "3"}}', "src/a.test.ts": ""}, "npx vitest run"),
        ({"package.json": "{}", "bun.lock": "", "a.test.ts": "import 'bun:test'"}, "bun test"),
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
        {"package.json": package("echo 'none; yet'; exit 0")},
        {"package.json": package("jest --watchAll")},
        {"package.json": '{"devDependencies": {"vitest": "3"}}'},
        {"Makefile": ".PHONY: test\n# test: later\nall:\n\ttest: x\n"},
    ],
)
def test_a_command_that_would_find_no_tests_is_known_as_such(files):
    assert guessed(files) is None


@pytest.mark.parametrize(
    ("files", "setup", "tests"),
    [
        ({"package-lock.json": ""}, "npm ci", "npm test"),
        ({}, "npm install --no-package-lock", "npm test"),
        ({"pnpm-lock.yaml": "", "package-lock.json": ""}, "pnpm install --frozen-lockfile", "pnpm test"),
        ({"yarn.lock": "# yarn lockfile v1\n"}, "yarn install --frozen-lockfile", "yarn test"),
        ({"yarn.lock": "# generated\r\n\r\n__metadata:\r\n"}, "yarn install --immutable", "yarn test"),
        ({"bun.lock": ""}, "bun install --frozen-lockfile", "bun run test"),
        ({"bun.lockb": ""}, "bun install --frozen-lockfile", "bun run test"),
        ({"package.json": package(packageManager="pnpm@9.1.0")}, "pnpm install --no-lockfile", "pnpm test"),
        (
            {"package.json": "\ufeff" + package(packageManager="yarn@4.1.0"), "yarn.lock": "", "bun.lock": ""},
            "yarn install --immutable",
            "yarn test",
        ),
    ],
)
def test_a_javascript_project_gets_the_manager_that_it_names(files, setup, tests):
    assert proposed({"package.json": SCRIPT, **files}) == [(".", setup, tests)]


@pytest.mark.parametrize(
    ("lock", "manifest", "setup", "tests"),
    [
        ("uv.lock", '\ufeff[dependency-groups]\r\ndev = ["pytest>=8"]', "uv sync --locked", "uv run pytest -q"),
        ("uv.lock", '[dependency-groups]\nqa = ["pytest"]', "uv sync --locked --group qa", "uv run pytest -q"),
        (
            "uv.lock",
            '[dependency-groups]\nqa = ["pytest", {include-group = "dev"}]\ndev = [{include-group = "qa"}]',
            "uv sync --locked",
            "uv run pytest -q",
        ),
        (
            "uv.lock",
            '[project.optional-dependencies]\nall = ["pytest"]\ntest = ["pytest-cov"]',
            "uv sync --locked --extra test",
            "uv run pytest -q",
        ),
        ("uv.lock", "", "uv sync --locked", "uv run --with pytest pytest -q"),
        (
            "poetry.lock",
            '[tool.poetry]\nname = "Cart"\n[tool.poetry.group.t]\noptional = true\ndependencies.pytest = "*"',
            "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --with t",
            "poetry run pytest -q",
        ),
        (
            "poetry.lock",
            '[tool.poetry]\nname = "site"\ndev-dependencies.pytest = "*"',
            "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-root",
            "poetry run pytest -q",
        ),
        ("pdm.lock", '[tool.pdm.dev-dependencies]\ntest = ["pytest"]', "pdm sync", "pdm run pytest -q"),
        ("Pipfile.lock", "", "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev", "pipenv run pytest -q"),
    ],
)
def test_a_python_project_gets_the_tool_of_its_lock_file_and_the_group_that_has_pytest(lock, manifest, setup, tests):
    pipfile = '[dev-packages]\npytest = "*"'
    files = {**TEST, "src/cart/__init__.py": "", "pyproject.toml": manifest, "Pipfile": pipfile, lock: LOCKED}
    assert proposed(files) == [(".", setup, tests)]
    assert guesses(files)[0].without_setup == "pytest -q"


def test_a_lock_file_that_git_ignores_names_the_tool_but_is_not_required():
    files = {**TEST, "pyproject.toml": 'project.dependencies = ["pytest"]', "package.json": SCRIPT}
    assert proposed(files, ignored=("uv.lock", "package-lock.json")) == [
        (".", "uv sync", "uv run pytest -q"),
        (".", "npm install --no-package-lock", "npm test"),
    ]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"package.json": '{"scripts": {"format": "prettier ."}}'}, "package.json has no `test` script, only format"),
        ({"package.json": '{"scripts": {},}'}, "package.json is not valid JSON: "),
        ({"package.json": "[]"}, "package.json is not a JSON object"),
        ({**TEST, "pyproject.toml": "[project", "uv.lock": ""}, "pyproject.toml is not valid TOML: "),
        ({**TEST, "pyproject.toml": "", "pdm.lock": LOCKED}, "its tests need pytest, which pdm.lock does not have"),
        ({"pom.xml": ""}, "no test command is known for pom.xml"),
    ],
)
def test_what_is_left_out_has_its_reason(files, reason):
    assert [(each.tests, each.reason[: len(reason)]) for each in guesses(files)] == [(None, reason)]


def test_the_members_of_workspaces_share_the_setup_at_the_top_and_examples_are_no_members():
    files = {
        "package.json": '{"workspaces": ["web"]}',
        "bun.lock": "",
        "web/package.json": SCRIPT,
        "my tool/package.json": SCRIPT,
        "examples/a/package.json": SCRIPT,
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["services/*"]',
        "uv.lock": "",
        "services/api/pyproject.toml": '[dependency-groups]\ndev = ["pytest"]',
        "services/api/tests/test_a.py": "",
    }
    assert proposed(files) == [
        ("services/api", "uv sync --locked --all-packages", "uv run pytest -q"),
        ("my tool", "cd 'my tool' && npm install --no-package-lock", "npm test"),
        ("web", "bun install --frozen-lockfile", "bun run test"),
    ]
    assert len(guesses(files)) == 3
    assert proposed(files, "examples/a/src")[0][0] == "examples/a"


def test_init_says_what_it_found_what_it_left_out_and_what_is_not_installed(cli, project, tmp_path):
    python = {**TEST, "pyproject.toml": 'project.dependencies = ["pytest"]', "uv.lock": "", ".gitignore": "bun.lock"}
    formatter = {"package.json": '{"scripts": {"format\\u001b[2J": "prettier ."}}', "package-lock.json": "{}"}
    commit(project, {**python, **formatter, "web/package.json": SCRIPT, "web/bun.lock": ""})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    cli.env["PATH"] = str(tmp_path / "bin")

    said = cli.text("init")

    assert tomllib.loads((project / "worksworn.toml").read_text()) == {
        "landing": "squash",
        "setup": ["uv sync --locked", "cd web && bun install --no-save"],
        "checks": {"python": "uv run pytest -q", "web": {"run": "bun run test", "folder": "web"}},
    }
    assert "uv.lock names uv" in said
    assert "`uv sync --locked` cannot run: the program `uv` was not found" in said
    assert "javascript: package.json has no `test` script, only format" in said
    assert "\x1b" not in said
    assert "none is installed" in said
    assert not cli.home.exists()


def test_prove_runs_the_top_and_the_projects_that_the_change_touches_and_installs_nothing(project):
    python = {**TEST, "pyproject.toml": 'project.dependencies = ["pytest"]', "uv.lock": ""}
    commit(project, {**python, "web/package.json": SCRIPT, "tool/go.mod": ""})
    write(project, {"web/cart.js": ""})
    notes = []

    def stop_before_the_runs(note):
        notes.append(note)
        if "guessed" in note:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ww.prove(project, base="HEAD", progress=stop_before_the_runs)
    assert "files: `pytest -q`, `cd web && npm test`. " in notes[-1]


def test_init_makes_the_same_guess_from_the_files_on_disk(cli, project):
    write(project, {"a/b/c/d/tests/test_cart.py": CASE, "a/b/c/d/node_modules/conftest.py": ""})
    cli.folder = project / "a/b/c/d"
    assert cli("init")["checks"] == {"tests": "python3 -m unittest discover -s tests"}
    assert 'folder = "a/b/c/d"' in (project / "worksworn.toml").read_text()
