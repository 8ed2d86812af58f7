"""A program's output as HTML, the search for its failure, and the address of its whole log."""

import re
from contextlib import closing

import pytest

from tests.support import commit, eventually, write
from tests.web.browser.conftest import board  # noqa: F401
from tests.web.client import Client
from worksworn.adapters import transcripts_and_artifacts
from worksworn.domain import limits
from worksworn.domain.failure_search import excerpt_with_failure, failures_in
from worksworn.interfaces.web.pages.outputs import Log
from worksworn.interfaces.web.pages.terminal_text import ROW_CHARS, rows_of, to_html


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("\x1b[1;31m<b>\x1b[22;39mx", '<span class="ansi-red ansi-bold">&lt;b&gt;</span>x'),
        ("\x1b[92ma\nb\x1b[m", '<span class="ansi-green">a</span>|<span class="ansi-green">b</span>'),
        ("\x1b[38;5;196ma\x1b[38;2;0;0;255mb", '<span class="ansi-red">a</span><span class="ansi-blue">b</span>'),
        ("\x1b[38:2::255:255:0ma", '<span class="ansi-yellow">a</span>'),
        ("\x1b[30;41m FAIL ", '<span class="ansi-red ansi-inverse"> FAIL</span>'),
        ("\x1b[8;37mnot hidden\x1b[38m\x1b[48;2m\x1b[" + "9" * 900 + "m", "not hidden"),
        ("10%\r50%\r\x1b[2K100%\r\nnext\x1b[1Gdone", "100%|done"),
        ("\x1b]8;;javascript:x\x07text\x1b]8;;\x1b\\ \x1b(Bab\x08c\x1b[2A", "text ac"),
        ("a\x00b\u202ec\x1b", "a\\x00b\\u202ec\\x1b"),
    ],
)
def test_colours_become_classes_and_no_other_escape_has_an_effect(printed, shown):
    rows = rows_of(printed)
    assert "|".join(to_html(rows, range(len(rows)))) == shown


@pytest.mark.parametrize(
    "failure",
    [
        "E   assert 3 == 4",
        "tests/test_cart.py::test_total FAILED [ 50%]",
        "--- FAIL: TestTotal (0.00s)",
        "\x1b[2K\x1b[31m  ✕ adds up\x1b[0m",
        "not ok 7 - adds up",
        "ruff.....................Failed",
        "error[E0308]: mismatched types",
        "cart.ts(3,1): error TS2322: Type 'string' is not assignable",
        "ZeroDivisionError: division by zero",
    ],
)
def test_a_failure_in_the_middle_is_found_among_passing_tests_and_kept_in_the_excerpt(failure):
    passing = ["test_error_page PASSED", "ok 3 - reports FAILED jobs", "✓ throws TypeError: x", "FAILED: 0"] * 200
    lines = [*passing, failure, *passing]
    excerpt = excerpt_with_failure("\n".join(lines))

    assert failures_in(lines) == [800]
    assert f"\n{failure}\n" in excerpt
    assert len(excerpt.encode()) <= limits.OUTPUT_BYTES


def test_a_failure_survives_when_a_message_that_quotes_the_excerpt_is_cut_again():
    filler, failure = ("." * 120 + "\n") * 200, "FAILED test_total\n" + ("because " * 12 + "\n") * 18
    excerpt = excerpt_with_failure(filler + failure + filler)

    for words in 50, 300, 1000:
        assert failure in limits.excerpt("w" * words + excerpt)


def test_an_excerpt_has_the_start_and_the_end_of_an_output_whose_log_lost_its_start(board, monkeypatch):  # noqa: F811
    monkeypatch.setattr(transcripts_and_artifacts, "LOG_BYTES", 50_000)
    command = "echo FAILED first; seq 20000; echo last words; exit 1"
    commit(board.project, {"worksworn.toml": f'[checks]\ntests = "{command}"\n'})
    tree = board.engine.worktrees.create("big", repo=board.project, into="worksworn/side", confirm=True)
    write(tree.path, {"a": ""})
    job = board.engine.worktrees.merge(tree.id, drain=False, confirm=True).job_id
    (check,) = eventually(lambda: board.engine.queue.job(job).checks)

    assert check.output.startswith("FAILED first\n")
    assert check.output.endswith("last words\n")
    (address,) = re.findall(r'href="(/logs/[^"]+)"', board.html("/queue"))
    assert "last words" in board.html(address)


def test_a_box_is_bounded_however_many_failures_or_however_long_a_line():
    for text in ("FAILED x\n" + "fine\n" * 9) * 2000, "." * 500_000 + " FAILED " + "." * 500_000:
        log = Log(text, failed=True)
        rows = list(log.shown(log.near_failures()))
        assert len(rows) <= 210
        assert max(len(row.html) for row in rows) <= ROW_CHARS
        assert "FAILED" in next(row.html for row in rows if row.number == log.start + 1)


def test_a_log_is_served_only_with_the_token_and_only_by_an_id_that_its_task_names(board, tmp_path):  # noqa: F811
    commit(board.project, {"worksworn.toml": '[checks]\ntests = "seq 5000; exit 1"\n'})
    task = board.reaches(board.create(), "blocked")
    other = board.create("Other", auto_decompose=False, planner=True)
    (address,) = re.findall(r'href="(/logs/[^"]+)"', board.html(f"/tasks/{task.id}/plan"))
    name = task.checks[0].output_ref

    assert "4,001 to 5,000 of 5,000 lines" in board.html(address)
    with closing(Client(board.url, "wrong")) as stranger:
        assert stranger.open("GET", f"{address}/download").status == 401
    for path in address.replace(task.id, other), f"/logs/{task.id}/{name.rpartition('/')[2]}", "/logs/t1/x/download":
        board.html(path, 404)
    assert board.engine.whole_output("checks/output/../../../project/worksworn.toml") is None

    (tmp_path / "home" / name).unlink()
    assert "was deleted" in board.html(address, 404)
