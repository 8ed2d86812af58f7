"""Real pytest gives each test's result with no configuration, and behaves as it does without us."""

import os
import shutil
import sys
import sysconfig

import pytest

from tests.checks.support import write
from tests.release.packages import constrain_pip

ONE = {"tests/test_a.py": "def test_a(): pass"}
PASSED = {"tests/test_a.py::test_a": "passed"}
EVERY_KIND = """
import os, pytest
@pytest.fixture
def broken(): raise OSError
@pytest.fixture
def breaks_later():
    yield
    raise OSError
class TestA:
    @pytest.mark.parametrize("n", [1, 2])
    def test_b(self, n): assert n == 1, f"\\x1b[31mwrong\\0 \\udcff {__file__}"
def test_setup(broken): pass
def test_teardown(breaks_later): pass
def test_skip(): pytest.skip()
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.xfail
def test_xpass(): pass
def test_subtests(subtests):
    with subtests.test(): assert False
def test_skipped_subtest(subtests):
    with subtests.test(): pytest.skip()
"""
STARTS_PYTEST = """
import os, subprocess, sys, pytest
def test_outer(tmp_path, record_property):
    record_property("a", 1)
    (inner := tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
    assert subprocess.run([sys.executable, "-m", "pytest", inner]).returncode == pytest.main([str(inner)]) == 1
    assert (os.environ["NODE_OPTIONS"], os.environ.get("WORKSWORN_REPORTS")) == ("--no-warnings", None)
"""


@pytest.fixture(autouse=True)
def our_pytest(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def test_every_kind_of_result_is_told_apart(bench):
    broken = {"tests/test_b.py": "import missing", "tests/test_c.py": "import pytest; pytest.importorskip('missing')"}
    bench.commit({"tests/test_a.py": EVERY_KIND, **broken})
    cases = bench.cases("pytest")
    assert {name.removeprefix("tests/test_a.py::"): case.outcome for name, case in cases.items()} == {
        "tests/test_b.py": "error",
        "tests/test_c.py": "skipped",
        "TestA::test_b[1]": "passed",
        "TestA::test_b[2]": "failed",
        "test_setup": "error",
        "test_teardown": "error",
        "test_skip": "skipped",
        "test_xfail": "skipped",
        "test_xpass": "skipped",
        "test_subtests": "failed",
        "test_skipped_subtest": "passed",
    }
    failed = cases["tests/test_a.py::TestA::test_b[2]"]
    assert (failed.name, failed.file, cases["tests/test_b.py"].file) == (
        "test_b[2]",
        "tests/test_a.py",
        "tests/test_b.py",
    )
    assert "wrong\ufffd ? tests/test_a.py" in failed.output


@pytest.mark.parametrize(
    "command",
    [
        "cd tests && python -I -m pytest -p no:junitxml",
        "PYTHONPATH=src pytest -c /dev/null -p no:cacheprovider tests",
        pytest.param("pytest -p xdist -n 2", marks=pytest.mark.full),
    ],
)
def test_the_ids_are_the_same_however_pytest_is_started(bench, command):
    bench.commit(ONE)
    assert bench.outcomes(command) == PASSED


def test_a_python_without_an_environment_reports_although_a_script_replaces_its_path(bench, monkeypatch):
    python = f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{sysconfig.get_path("purelib")}" exec {sys._base_executable} "$@"'
    write(bench.root, {"bin/python": python})
    (bench.root / "bin/python").chmod(0o700)
    bubblewrap = os.path.dirname(shutil.which("bwrap") or "/bin/")
    monkeypatch.setenv("PATH", f"{bench.root}/bin:{os.defpath}:{bubblewrap}")
    test = "import shutil, shop\ndef test_a(): assert '.reports' not in shutil.which('python')"
    bench.commit({"src/shop.py": "", "tests/test_a.py": test, "run": "PYTHONPATH=src python -m pytest"})
    assert bench.outcomes("! command -v pdm && sh run") == PASSED


def test_an_environment_that_the_setup_made_reports_too(bench):
    bench.commit(ONE)
    layer = f"echo {sysconfig.get_path('purelib')} > $(echo .venv/lib/*/site-packages)/ours.pth"
    setup = ('echo >> "$OUT/setups"', "python -m venv --without-pip .venv", layer)
    assert bench.outcomes("PYTHONPATH=src .venv/bin/python -m pytest", setup=setup) == PASSED
    bench.passes("! ls .venv/lib/*/site-packages | grep worksworn", setup=setup, proof=False)
    assert len(bench.lines("setups")) == 1


def test_the_users_options_and_report_are_kept_and_a_tests_own_pytest_is_left_out(bench, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k 'not unwanted'")
    monkeypatch.setenv("NODE_OPTIONS", "--no-warnings")
    settings = "[pytest]\naddopts = --junitxml=own.xml\njunit_family = legacy"
    bench.commit({"pytest.ini": settings, "test_a.py": f"{STARTS_PYTEST}\ndef test_unwanted(): pass"})
    result = bench.passes("pytest && grep -q test_outer own.xml")
    assert [case.id for case in bench.checks.case_results(result.report)] == ["test_a.py::test_outer"]
    assert "1 passed, 1 deselected" in result.output


@pytest.mark.full
@pytest.mark.parametrize("bench", ["off"], indirect=True)
def test_our_code_is_not_counted_in_the_projects_coverage(bench, monkeypatch):
    constrain_pip(monkeypatch)
    bench.commit(ONE)
    measure = (
        "python -m coverage run --omit='*/site-packages/*' -m pytest && python -m coverage report --fail-under=100"
    )
    bench.passes(f"pip install -q coverage && {measure}")


def test_two_runs_give_one_report(bench):
    bench.commit({f"{folder}/{name}": text for folder in "xy" for name, text in {**ONE, "pytest.ini": ""}.items()})
    assert list(bench.cases("(cd x && pytest) && (cd y && pytest)")) == [
        f"{top}/tests/test_a.py::test_a" for top in "xy"
    ]


def test_a_run_that_exits_in_the_middle_has_no_report(bench):
    bench.commit({"test_a.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)"})
    assert bench.passes("pytest").report is None


def test_a_pytest_that_unittest_starts_is_not_the_checks(bench):
    test = "class T(unittest.TestCase):\n  def test(self): subprocess.check_call(['pytest', 'tests'])"
    bench.commit({**ONE, "test_outer.py": f"import subprocess, unittest\n{test}"})
    assert bench.passes("python -W error -m unittest test_outer").report is None


@pytest.mark.parametrize(("option", "status"), [("", 2), ("--continue-on-collection-errors", 1)])
def test_a_file_that_does_not_load_ends_pytest_with_its_usual_status(bench, option, status):
    bench.commit({**ONE, "tests/test_b.py": "import missing"})
    assert bench.passes(f"pytest {option}; test $? = {status}").report.counts.passed == 1


def test_a_run_that_stops_at_the_first_file_that_does_not_load_ends_with_its_usual_status(bench):
    bench.commit({**ONE, "tests/test_0.py": "import missing"})
    bench.passes("pytest -x; test $? = 1")


def test_a_committed_sample_of_an_environment_gets_no_plugin(bench):
    bench.commit({"sample/pyvenv.cfg": "", "sample/lib/python3.11/site-packages/a.py": ""})
    assert bench.passes("git status --porcelain").output == ""


def test_the_python_of_an_environment_is_not_wrapped(bench):
    bench.commit({"test_a.py": "import os\ndef test_a(): assert os.environ['PYTHONPATH'] == 'src'"})
    assert bench.outcomes("PYTHONPATH=src pytest") == {"test_a.py::test_a": "passed"}


@pytest.mark.parametrize(
    ("script", "is_wrapped"),
    [
        ("PYTHONPATH=src pytest", True),
        ("PYTHONPATH=.. sphinx-build . out", False),
        ("PYTHONPATH=src:$PYTHONPATH pytest", False),
        ("export PYTHONPATH := src:$(PYTHONPATH)\npytest", False),
        ('PYTHONPATH=src "$(dirname "$(command -v python)")/pytest"', False),
    ],
)
def test_another_python_is_wrapped_only_if_that_is_needed_and_harmless(bench, monkeypatch, script, is_wrapped):
    write(bench.root, {"bin/python": ""})
    (bench.root / "bin/python").chmod(0o700)
    bubblewrap = os.path.dirname(shutil.which("bwrap") or "/bin/")
    monkeypatch.setenv("PATH", f"{bench.root}/bin:{os.defpath}:{bubblewrap}")
    bench.commit({"docs/Makefile": script})
    assert (bench.passes("command -v python").output != f"{bench.root}/bin/python\n") == is_wrapped
