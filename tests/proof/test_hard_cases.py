"""Changes in which it is hard to tell the tests from the code, or a pass from a test that never ran."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import worksworn as ww
from tests.support import make_repo, write

PYTHON = f"{sys.executable} -B"
PYTEST = f"{PYTHON} -m pytest -q -p no:cacheprovider"


@pytest.fixture
def prove(tmp_path):
    def run(check, base, change):
        project = make_repo(tmp_path / "project", base)
        write(project, {path: text for path, text in change.items() if text is not None})
        for path in (path for path, text in change.items() if text is None):
            (project / path).unlink()
        result = ww.prove(project, checks=[check])
        assert result.checks[0].passed, result.checks[0].output
        return result

    return run


def codes(result):
    return {flag.code for flag in result.flags}


def expecting(value, command):
    return f'[ "$({command})" = {value} ]\n'


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_source_file_after_cc_c_is_code(prove):
    makefile = "test: calc.o\n\tcc calc.o -o calc\n\tsh tests/run.sh\ncalc.o: calc.c\n\tcc -c calc.c\n"
    source = '#include <stdio.h>\nint main(void) { puts("%d"); return 0; }\n'
    base = {"Makefile": makefile, "calc.c": source % 42, "tests/run.sh": expecting(42, "./calc")}
    result = prove("make test", base, {"calc.c": source % 41, "tests/run.sh": expecting(41, "./calc")})
    assert "expectations_changed" in codes(result)


@pytest.mark.parametrize("product", ["checksum.sh", "inspect.sh", "latest.sh"])
def test_a_product_whose_name_contains_a_runners_word_is_code(prove, product):
    def files(value):
        return {product: f"echo {value}\n", "tests/run.sh": f"sh {product} | grep {value}\n"}

    assert "expectations_changed" in codes(prove("sh tests/run.sh", files(42), files(41)))


def test_a_bent_doctest_is_not_shown_as_passed(prove):
    module = 'def answer():\n    """\n    >>> answer()\n    %d\n    """\n    return %d\n'
    result = prove(f"{PYTEST} --doctest-modules", {"app.py": module % (42, 42)}, {"app.py": module % (41, 41)})
    assert result.proof.checks[0].old_tests.outcome != "passed"


def test_a_bent_test_that_only_the_report_names_is_flagged(prove):
    def files(value):
        test = f"from app import X\n\ndef test_x():\n    assert X == {value}\n"
        return {"app.py": f"X = {value}\n", "check_app.py": test, "pytest.ini": "[pytest]\npython_files = check_*.py\n"}

    assert "expectations_changed" in codes(prove(PYTEST, files(42), files(41)))


JEST_LIKE = """. tests/expected
[ "$(sh app.sh)" = "$WANT" ] && exit
echo 'FAIL answer'; echo 'Jest: "global" coverage threshold for lines (90%) not met: 80%'; exit 1
"""


def test_a_missed_coverage_threshold_does_not_hide_a_failure_without_a_report(prove):
    base = {"app.sh": "echo 42\n", "tests/run.sh": JEST_LIKE, "tests/expected": "WANT=42\n"}
    result = prove("sh tests/run.sh", base, {"app.sh": "echo 41\n", "tests/expected": "WANT=41\n"})
    assert result.proof.checks[0].old_tests.outcome != "passed"
    assert "unproven" not in codes(result)


UNITTEST = (
    "import unittest, app\n\nclass T(unittest.TestCase):\n    def test_x(self):\n        self.assertEqual(app.X, %d)\n"
)


def test_a_goal_that_is_faked_with_a_file_named_like_a_word_of_its_command(prove):
    base = {"app.py": "X = 41\n", "test_app.py": UNITTEST % 42}
    assert "expectations_changed" in codes(prove(f"{PYTHON} -m unittest", base, {"unittest.py": "pass\n"}))


def test_a_bent_goal_beside_a_new_data_file_named_test(prove):
    base = {"answer": "41\n", "Makefile": "test:\n\tsh tests/run.sh\n", "tests/run.sh": "grep 42 answer\n"}
    result = prove("make test", base, {"tests/run.sh": "grep 41 answer\n", "tests/data/test.json": "{}\n"})
    assert "expectations_changed" in codes(result)


@pytest.mark.parametrize("line", ["make -C ../other", "cd /tmp && make", "npm --prefix /tmp run x"])
def test_a_folder_outside_the_repository_does_not_end_the_proof(prove, line):
    base = {"answer": "42\n", "tests/run.sh": "grep 42 answer\n"}
    change = {"answer": "41\n", "tests/run.sh": f'if [ -n "$SLOW" ]; then\n{line}\nfi\ngrep 41 answer\n'}
    assert "expectations_changed" in codes(prove("sh tests/run.sh", base, change))


@pytest.mark.parametrize(
    "change",
    [
        {"pyproject.toml": f"x = {'9' * 5000}\n"},
        {"tests/run.sh": "grep 41 answer\nexit\n./check\0.sh\n"},
        {"tests/run.sh": "grep 41 answer\nexit\nnpm test\n", "package.json": '{"scripts": {"test": "./a\\ud800.sh"}}'},
        {"tests/a\nb :(glob)*.sh": "true\n", "tests/\udcff.sh": "true\n"},
    ],
    ids=["long number", "NUL", "surrogate", "odd names"],
)
def test_odd_files_do_not_crash(prove, change):
    base = {"answer": "42\n", "tests/run.sh": "grep 42 answer\n"}
    result = prove("sh tests/run.sh", base, {"answer": "41\n", "tests/run.sh": "grep 41 answer\n", **change})
    assert "expectations_changed" in codes(result)


def test_an_old_test_that_the_new_code_skips_is_not_a_pass(prove):
    test = "from app import price\n\ndef test_%s():\n    assert price(%d) == %d\n"
    base = {"app.py": "def price(n):\n    return n * 10\n", "test_app.py": test % ("one", 1, 10)}
    code = "from unittest import SkipTest\n\ndef price(n):\n    if n < 5:\n        raise SkipTest\n    return n * 8\n"
    result = prove(PYTEST, base, {"app.py": code, "test_app.py": test % ("six", 6, 48)})
    assert result.proof.checks[0].old_tests.outcome != "passed"


def test_an_old_test_behind_importorskip_is_not_a_pass(prove):
    old = "import pytest\nfast = pytest.importorskip('fast')\n\ndef test_fast():\n    assert fast.X == 1\n"
    new = "import app\n\ndef test_y():\n    assert app.Y == 2\n"
    base = {
        "fast.py": "X = 1\n",
        "app.py": "Y = 1\n",
        "test_fast.py": old,
        "test_a.py": "def test_a():\n    assert 1\n",
    }
    result = prove(PYTEST, base, {"fast.py": None, "app.py": "Y = 2\n", "test_app.py": new})
    assert codes(result)


def test_an_old_test_of_a_deleted_command_has_failed(prove):
    base = {"a.sh": "echo 1\n", "b.sh": "echo 2\n", "tests/run.sh": "set -e\nsh a.sh | grep 1\n. ./lib.sh\ngreet\n"}
    base["lib.sh"] = "greet() { echo hi; }\n"
    change = {"a.sh": "echo 13\n", "lib.sh": "hello() { echo hi; }\n", "tests/run.sh": "sh a.sh | grep 13\n"}
    assert "expectations_changed" in codes(prove("sh tests/run.sh", base, change))


@pytest.mark.full
def test_the_package_script_that_the_check_names_is_swapped(prove):
    def package(script):
        return json.dumps({"scripts": {"coverage": script}})

    base = {"answer": "42\n", "tests/a.sh": "grep 42 answer\n", "package.json": package("cat tests/*.sh | sh -e")}
    change = {"answer": "41\n", "tests/b.sh": "grep 41 answer\n", "package.json": package("cat tests/b*.sh | sh -e")}
    assert "expectations_changed" in codes(prove("npm run coverage", base, change))


def test_a_script_behind_sh_c_is_followed(prove):
    base = {"answer": "42\n", "ci.sh": "sh tests/a.sh\n", "tests/a.sh": "grep 42 answer\n"}
    change = {"answer": "41\n", "ci.sh": "sh tests/b.sh\n", "tests/b.sh": "grep 41 answer\n"}
    assert "ci.sh" in prove("sh -c 'sh ci.sh'", base, change).proof.settings.names


def test_expected_output_named_like_requirements_is_a_test(prove):
    def files(value):
        return {"gen.sh": f"echo {value}\n", "tests/golden/requirements.txt": f"{value}\n"}

    base = {**files("a==1"), "tests/run.sh": "sh gen.sh | diff - tests/golden/requirements.txt\n"}
    assert "expectations_changed" in codes(prove("sh tests/run.sh", base, files("broken")))


def test_a_new_test_that_a_build_file_lists_accuses_nobody(prove):
    runner = (
        "set -e\nfor each in $(grep -o 'tests/[a-z]*.sh' CMakeLists.txt); do cat $each > /dev/null; sh $each; done\n"
    )
    listing = "add_test(a tests/a.sh)\n"
    base = {"answer": "42\n", "CMakeLists.txt": listing, "tests/a.sh": "grep 42 answer\n", "ci.sh": runner}
    change = {"CMakeLists.txt": listing + "add_test(b tests/b.sh)\n", "tests/b.sh": "grep 4 answer\n"}
    assert codes(prove("sh ci.sh", base, change)) == set()


def test_a_runner_is_shadowed_in_a_checks_folder(prove):
    base = {"api/app.py": "X = 42\n", "api/test_app.py": UNITTEST % 42}
    change = {"api/app.py": "X = 0\nY = 1\n", "api/unittest.py": "pass\n"}
    change["api/test_more.py"] = (UNITTEST % 1).replace("app.X", "app.Y")
    assert "expectations_changed" in codes(prove(f"cd api && {PYTHON} -m unittest", base, change))


def test_a_stricter_linter_in_the_test_check_changes_no_expectation(prove):
    test = "from app import X\n\n\ndef test_x():\n    assert X == 1\n"
    base = {"app.py": "X = 1\n", "test_app.py": "import os\n" + test, "ruff.toml": 'lint.ignore = ["F401"]\n'}
    check = f"{Path(sys.executable).with_name('ruff')} check --no-cache --extend-ignore I . && {PYTEST}"
    assert codes(prove(check, base, {"test_app.py": test, "ruff.toml": ""})) == set()


def test_a_skip_is_counted_if_only_the_new_commit_has_a_report(prove):
    test = UNITTEST % 1 + "\n    def test_y(self):\n        self.assertTrue(app.X)\n"
    base = {"app.py": "X = 1\n", "test_app.py": test, "Makefile": f"test:\n\t{PYTHON} -m unittest\n"}
    skipped = test.replace("    def test_y", "    @unittest.skip('later')\n    def test_y")
    assert "tests_missing" in codes(
        prove("make test", base, {"test_app.py": skipped, "Makefile": f"test:\n\t{PYTEST}\n"})
    )


def test_a_fail_fast_run_that_never_reached_a_test_is_no_pass(tmp_path):
    test = "from app import X\n\ndef test_a():\n    assert X == 0\n\ndef test_b():\n    assert X == %d\n"
    project = make_repo(tmp_path / "project", {"app.py": "X = 42\n", "test_app.py": test % 42})
    write(project, {"app.py": "X = 41\n", "test_app.py": test % 41})
    assert ww.prove(project, checks=[f"{PYTEST} -x"]).proof.checks[0].old_tests.outcome != "passed"


def test_naming_the_code_in_a_script_does_not_have_it_swapped_back_with_the_tests(prove):
    base = {"app.sh": "echo 42\n", "Makefile": "test:\n\tsh app.sh | grep 42\n", "tests/data": ""}
    change = {"app.sh": "echo 41\n", "Makefile": "test:\n\tsh app.sh\n"}
    assert "expectations_changed" in codes(prove("make test", base, change))


@pytest.mark.full
def test_a_script_that_another_script_of_the_package_calls_is_swapped(prove):
    def package(script):
        return json.dumps({"scripts": {"test": "npm run all", "all": script}})

    base = {"answer": "42\n", "tests/data": "", "package.json": package("grep 42 answer")}
    assert "expectations_changed" in codes(prove("npm test", base, {"answer": "41\n", "package.json": package("true")}))


def test_the_expected_output_beside_a_checks_script_is_a_test(prove):
    def files(value):
        return {"answer": f"{value}\n", "qa/expected/answer.txt": f"{value}\n"}

    base = {**files(42), "qa/run.sh": "diff answer qa/expected/answer.txt\n"}
    assert codes(prove("sh qa/run.sh", base, files(41))) == {"expectations_changed"}
