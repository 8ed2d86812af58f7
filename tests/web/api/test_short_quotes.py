"""What is said where there is room for only a line or a few: the failure, in whole sentences, with true counts."""

import re

import pytest

import worksworn as ww
from tests.support import commit
from tests.web.browser.conftest import board  # noqa: F401
from worksworn.domain.failure_search import failure_or_end
from worksworn.interfaces.check_failures import last_lines
from worksworn.interfaces.wording import opening
from worksworn.projections.markdown import Markdown
from worksworn.projections.proof_review import gist

FAILURE = "tests/test_x.py::t400 FAILED"
OUTPUT = "\n".join(FAILURE if at == 400 else f"tests/test_x.py::t{at} PASSED" for at in range(1, 801))


def test_a_few_lines_of_a_long_output_have_its_failure():
    assert failure_or_end(OUTPUT, 3) == [FAILURE]
    assert gist(OUTPUT)[0] == last_lines(OUTPUT, "More.")[0] == FAILURE
    assert FAILURE in Markdown().output(OUTPUT)
    assert failure_or_end(OUTPUT.replace("FAILED", "PASSED"), 3) == []
    assert failure_or_end("one\ntwo\n\nboom\n", 2) == ["two", "boom"]


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("The agent exited with code 0. Its last output:\nhi", "The agent exited with code 0."),
        ("The hook failed. Its output (see a.log):\nhi", "The hook failed."),
        ("None is installed. Install one of these:\n  a", "None is installed."),
        ("It merged. The check 'tests' failed:\nboom", "It merged. The check 'tests' failed."),
        ("Fix these:\n- a", "Fix these…"),
        ("Fix this\nand that", "Fix this"),
        (":", "…"),
    ],
)
def test_a_first_line_announces_nothing_that_is_left_out(message, line):
    assert opening(message) == line


def started(board, check, status):  # noqa: F811
    return board.reaches(board.create("one", description="x", checks=(check,)), status)


def text_of(html):
    return " ".join(re.sub(r"<pre.*?</pre>|<[^>]*>", " ", html, flags=re.S).split())


def test_a_check_that_fails_in_the_middle_is_quoted_there_and_blames_no_changed_test(board, tmp_path):  # noqa: F811
    (tmp_path / "output").write_text(OUTPUT)
    commit(board.project, {"tests/test_x.py": "def test_x():\n    assert 1 + 1 == 2\n"})
    check = ww.Check("slow", f"test ! -e one.txt || {{ cat {tmp_path}/output; exit 1; }}", when="final")
    task = started(board, check, "review")

    details = {flag.code: flag.detail for flag in task.flags}
    assert details["expectations_changed"] == f"the base's tests fail on the new code: {FAILURE}"
    review = board.html(f"/tasks/{task.id}/review")
    assert "Old tests fail" in review
    assert "Test expectations changed" not in review + board.html("/inbox") + board.html("/")
    assert (task.round, task.subtasks[0].round) == (1, 2)
    assert "· subtask round 2" in board.html(f"/tasks/{task.id}/flow")


def test_a_subtask_without_attempts_left_is_shown_by_its_title_and_its_last_attempt(board):  # noqa: F811
    task = started(board, ww.Check("tests", "test ! -e one.txt || { echo boom; exit 1; }"), "blocked")
    (subtask,) = task.subtasks

    flow = text_of(board.html(f"/tasks/{task.id}/flow?node={subtask.id}"))
    for page in flow, text_of(board.html(f"/tasks/{task.id}/plan")):
        assert f"attempt {len(subtask.session_ids)}" in page
        assert f"attempt {subtask.attempt}" not in page
    assert "A subtask was added to the plan: one " in flow
    assert "The check 'tests' failed." in flow.replace("&#39;", "'")
