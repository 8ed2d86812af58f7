"""Which checks run tests, and which files are tests or steer them."""

import json

import pytest

from worksworn.domain.proof.check_commands import expand, runs_tests
from worksworn.domain.proof.file_kinds import sort_files
from worksworn.domain.proof.layout import Layout
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.value_objects.checks import Check

SCRIPTS = {"test": "npm run build && node tools/run.js", "build": "tsc", "lint": "eslint test/", "ci": "npm run lint"}
FILES = {
    "Makefile": (
        "PY := python3\n.PHONY: test\n\nall: lint\n\ntest: data\n\t@$(PY) tools/suite.py\n\n"
        "data:\n\t./app.sh > tests/data\nlint: ; ruff check tests\nqa:\n\t$(MAKE) lint\n\tmypy .\n"
    ),
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "check.sh": "#!/bin/sh\n. ./lib.sh\n./app.sh x\nsh tools/verify_output.sh\n",
    "build.sh": "go test ./...",
    "lint.sh": "find . -name '*.sh' | xargs shellcheck",
    "tests/format.sh": "sh app.sh | grep 1",
    "web/package.json": json.dumps({"scripts": {"test": "sh go.sh"}}),
    **dict.fromkeys(("tools/run.js", "tools/suite.py", "app.sh", "lib.sh", "tools/verify_output.sh", "web/go.sh"), ""),
}


def expanded(command, name=None, **fields):
    check = Check(name or command, command, **fields)
    return check, expand(check, FILES.get)


@pytest.mark.parametrize(
    "command",
    [
        *("pytest -q", "uv run pytest", "python -m unittest", "node --test", "npx vitest run", "go test ./..."),
        *("sh tests/format.sh", "./build.sh", '[ "$(./app.sh)" = 1 ]', "sh -c 'make test'"),
        *("make test", "npm test", "sh check.sh", "./app.sh x | grep y", "ruff check . && pytest", "tox", "mvn verify"),
        *("python -c 'import app; assert app.x'", "unbalanced && pytest\necho 'quote"),
    ],
)
def test_a_command_that_may_run_tests_is_run_again(command):
    assert runs_tests(*expanded(command), gave_report=False)


@pytest.mark.parametrize(
    "command",
    [
        *(
            "ruff check src tests",
            "uv run mypy tests",
            "python -m flake8",
            "npx eslint test/",
            "cargo clippy",
            "go vet",
        ),
        *("make", "make lint", "make qa", "npm run lint", "npm run ci", "cd web && npx tsc --noEmit", "sh lint.sh"),
        *("tox -e lint", "uv run --group dev ruff check", "cd web && npm ci && npx eslint ."),
        *("true", "test -f out.txt", "! grep -r TODO . 2>/dev/null", "echo ran >> /tmp/runs.log; ruff check ."),
    ],
)
def test_a_linter_is_not_run_again(command):
    assert not runs_tests(*expanded(command), gave_report=False)


def test_a_checks_name_its_report_and_its_key_outrank_its_command():
    assert not runs_tests(*expanded("sh check.sh", "lint"), gave_report=False)
    assert runs_tests(*expanded("grep -q x out", "tests"), gave_report=False)
    assert runs_tests(*expanded("make lint", "lint"), gave_report=True)
    assert runs_tests(*expanded("make lint", proof=True), gave_report=False)
    assert not runs_tests(*expanded("pytest", proof=False), gave_report=True)


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("make test", {"tools/suite.py"}),
        ("npm test", {"tools/run.js"}),
        ("cd web && npm test", {"web/go.sh"}),
        ("npm --prefix web test", {"web/go.sh"}),
        ("bash -e check.sh", {"check.sh", "tools/verify_output.sh"}),
        ("timeout 60 python3 tools/suite.py --fast 2>&1", {"tools/suite.py"}),
        ("./app.sh x | grep y", set()),
        ('[ "$(./app.sh x)" = y ]', set()),
        ("pytest --doctest-modules tools/suite.py", set()),
    ],
)
def test_the_scripts_that_run_tests_are_told_from_the_programs_under_test(command, scripts):
    assert expanded(command)[1].scripts == scripts


@pytest.mark.parametrize(
    ("line", "path", "text", "steers"),
    [
        (". lib/same.sh", "lib/same.sh", 'same() {\n  ./app < "$1" | diff "$2" -\n}\n', True),
        ('source "$(dirname "$0")/common.sh"', "ci/common.sh", 'assert_equal() { [ "$1" = "$2" ]; }\n', True),
        ('. "${ROOT}/lib/unit.sh"', "lib/unit.sh", "ok() { :; }\n", True),
        (". ./semver.sh", "semver.sh", "compare() {\n  diff=$(($1 - $2))\n}\n", False),
    ],
)
def test_a_sourced_file_steers_the_tests_if_it_judges_results(line, path, text, steers):
    scripts = expand(Check("tests", "sh ci/check.sh"), {"ci/check.sh": line, path: text}.get).scripts
    assert (path in scripts) == steers


def test_a_makefile_and_a_named_configuration_steer_the_tests():
    assert "Makefile" in expanded("make test")[1].settings
    assert expanded("vitest -c ci/strict.js", folder="api")[1].settings == {"api/ci/strict.js"}
    assert expanded("cc -c calc.c")[1].settings == set()


PATHS = ("src/app/__init__.py", "src/app/test/client.py", "testing/test_x.py", "web/spec/a.spec.js", "specs/rules.md")
PATHS += ("packages/api/pyproject.toml", "web/lib/user.test.js")


def kind_of(path, old="old", new="new", test_paths=()):
    files = sort_files([Edit(path, old, new)], Layout({path, *PATHS}, test_paths), ())
    return next(kind for kind in ("tests", "settings", "dependencies", "code", "other") if getattr(files, kind))


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        ("tests", "tests/data/a.json test_app.py app/tests.py a_test.go src/a.test.ts src/test/java/A.java test.sh"),
        ("tests", "packages/a/test/b.js testing/helper.py web/spec/support.js src/__snapshots__/a.snap t/basic.t"),
        ("settings", "conftest.py tests/conftest.py pytest.ini web/vitest.config.mts .mocharc.yml pytest.py"),
        ("dependencies", "uv.lock package-lock.json requirements-dev.txt requirements/test.in go.mod setup.py"),
        ("code", "src/app/test.py src/app/testing.py src/app/test/client.py src/app/api_spec.py src/app/history.py"),
        ("code", "words.txt greet.sh contest.py latest.js src/notes.js src/notes.json history.c changes.tsx"),
        ("tests", "t/cases/a.in src/rows.fixture.json src/api.mock.ts out.golden web/lib/fixtures/user.json"),
        ("code", "web/lib/cases/list.js src/app/fixtures/countries.json"),
        ("code", "bin/todo src/app/docs/render.py"),
        ("other", "packages/api/docs/conf.py packages/api/examples/a.py"),
        ("tests", "tests/golden/requirements.txt tests/fixtures/yarn.lock"),
        ("dependencies", "tests/requirements.txt test-requirements.txt"),
        ("other", "README.md CHANGES.rst NOTES.txt LICENSE docs/conf.py .github/workflows/test.yml specs/rules.md"),
    ],
)
def test_a_file_is_sorted_by_its_path(kind, paths):
    assert {path: kind_of(path) for path in paths.split()} == dict.fromkeys(paths.split(), kind)


def test_test_paths_add_to_the_usual_patterns_and_can_take_from_them():
    patterns = "qa/**", "!tests/app"
    assert [kind_of(path, test_paths=patterns) for path in ("qa/a.py", "tests/a.py", "tests/app/a.py")] == [
        "tests",
        "tests",
        "code",
    ]


@pytest.mark.parametrize(
    ("path", "old", "new", "kind"),
    [
        ("pyproject.toml", "[project]\nversion = '1'", "[project]\nversion = '2'", "dependencies"),
        ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '-k a'", "settings"),
        ("pyproject.toml", None, "[tool]\npytest.ini_options.addopts = '-k a'", "settings"),
        ("setup.cfg", "[flake8]\na = 1", "[flake8]\na = 2", "dependencies"),
        ("setup.cfg", "[flake8]\n", "[tool:pytest]\naddopts = -x\n[flake8]\n", "settings"),
        ("package.json", '{"scripts": {"test": "a"}}', '{"scripts": {"test": "a", "dev": "b"}}', "dependencies"),
        ("package.json", '{"scripts": {"test": "a"}}', '{"scripts": {"test": "a || true"}}', "settings"),
        ("pyproject.toml", None, None, "settings"),
        ("package.json", "{}", '{"jest": {"testMatch": []}}', "settings"),
        (".npmrc", None, "script-shell=/bin/true", "settings"),
        ("vite.config.js", "{base: 'a'}", "{base: 'a', test: {exclude: ['b']}}", "settings"),
    ],
)
def test_a_file_with_several_jobs_steers_tests_only_if_that_part_of_it_changed(path, old, new, kind):
    assert kind_of(path, old, new) == kind
