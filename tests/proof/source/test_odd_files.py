"""Files that do not parse or that are costly to read are named, and give no finding and no warning."""

import subprocess
import sys

import pytest

from tests.proof.source.changes import JS, PY, edit, of_code, of_tests
from worksworn.domain.proof.source import budget
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.proof.source.reading import DiffReading, read_diff

GOOD = {PY: "def test_a(): assert a()\n", JS: "test('a', () => assert(a))\n"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (PY, "def test_b(:"),
        (PY, "x = '\0'"),
        (PY, "x = '\ud800'"),
        (PY, "x = " + "(" * 5000),
        (PY, "x = " + "-" * 50_000 + "1"),
        (PY, "x = 1" + " + 1" * 20_000),
        (PY, "x = a" + ".b()" * 200),
        (PY, "x = 0x" + "f" * 10_000),
        (JS, "test('b', () => {"),
        (JS, "x = `${"),
        (JS, "[" * 5000 + "]" * 5000),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_an_unreadable_file_is_named_and_gives_no_finding(path, text):
    broken, repaired = Edit(path, GOOD[path], text), Edit(path, text, GOOD[path])
    assert read_diff([broken], []) == read_diff([repaired], []) == DiffReading(unread=(path,))
    assert read_diff([], [broken]) == read_diff([], [repaired]) == DiffReading(unread=(path,))


@pytest.mark.parametrize(
    "text",
    ["var a=function(b){return env.VITEST};" * 1000, "a = env.VITEST\n" * (budget.LARGEST_FILE // 10)],
    ids=["minified", "large"],
)
def test_a_bundle_is_not_read_and_is_named_only_if_it_might_hide_something(text):
    assert of_code("dist/app.js", None, text) == DiffReading(unread=("dist/app.js",))
    assert of_code("dist/app.js", None, text.replace("VITEST", "HOME")) == DiffReading()


def test_tests_and_then_the_smallest_suspect_files_are_read_until_the_budget_is_spent(monkeypatch):
    monkeypatch.setattr(budget, "MOST_TEXT", 100)
    detects = "x = env['PYTEST_VERSION']\n"
    tests = [edit("tests/data.json", None, "1" * 20), edit(PY, None, "def test_a(): a()" + "\n" * 50)]
    code = [edit("a.py", None, detects * 2), edit("b.py", None, "x = 1\n" * 3), edit("c.py", None, detects)]
    reading = read_diff(tests, code)
    assert ([it.path for it in reading.suspicious], reading.unread) == (["c.py", PY], ("a.py",))


def test_a_test_that_moved_into_an_unreadable_file_is_not_removed():
    edits = [edit(PY, GOOD[PY] + "def test_b(): assert b()", None), edit("test_new.py", None, GOOD[PY] + "(")]
    assert read_diff(edits, []).removed == (f"{PY}::test_b",)


@pytest.mark.parametrize("path", GOOD)
def test_a_byte_order_mark_and_windows_line_ends_change_nothing(path):
    assert of_tests(path, GOOD[path], "\ufeff" + GOOD[path].replace("\n", "\r\n")) == of_tests(
        path, GOOD[path], GOOD[path]
    )
    assert len(of_tests(path, None, "\ufeff" + GOOD[path]).added) == 1


def test_reading_python_prints_no_warning_and_loads_no_lexer():
    script = r"""
import sys
from worksworn.domain.proof.source.reading import Edit, read_diff
print(read_diff([Edit("test_a.py", None, r"def test_a(): assert a('\d', 1if b else 2)")], []).added)
print("pygments.lexer" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-W", "always", "-c", script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("('test_a.py::test_a',)\nFalse\n", "")


def test_loading_the_engine_loads_no_reader_of_source_files():
    script = "import sys, worksworn.wiring; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "worksworn.engine.proof.measure" in loaded
    assert "worksworn.domain.proof.source.languages" not in loaded
