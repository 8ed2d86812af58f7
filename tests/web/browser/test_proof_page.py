"""A really measured proof, as the board and the terminal show it."""

from attrs import evolve

import worksworn as ww
from tests.engine.agents import evidence, step
from tests.support import ROOT, commit, write
from tests.web.browser.test_rendering import Document, assert_inert
from worksworn.interfaces.cli.render.tables import show_board, show_inbox
from worksworn.interfaces.cli.render.task import show_task

MARKUP = "<img src=x onerror=alert(1)>\u202e"
SHOWN = MARKUP.replace("\u202e", "\\u202e")
TESTS = f"""\
import unittest

import price


class Price(unittest.TestCase):
    def test_it_is_positive(self):
        self.assertGreater(price.CENTS, 0)


for number in range(60):
    setattr(Price, f"test_{{number:02}}{MARKUP}", lambda self: self.assertEqual(price.CENTS, %d, "said{MARKUP}"))
"""
NEW_TEST = """\
import unittest

import price


class Tax(unittest.TestCase):
    def test_tax(self):
        self.assertEqual(price.TAX, 20)
"""
PROJECT = {
    "price.py": "CENTS = 1\n",
    "test_price.py": TESTS % 1,
    "run_tests.py": (ROOT / "worksworn/demo/junit_runner.py").read_text(),
    "worksworn.toml": '[checks]\ntests = { run = "python3 -B -S run_tests.py", report = "report.xml" }\n',
}


def acting(files, tests, reason=""):
    async def act(session):
        write(session.directory, files)
        given = evidence(session.brief)
        verdicts = tuple(evolve(verdict, tests=tests) for verdict in given.self_check)
        await session.tools["submit_evidence"].call(evolve(given, self_check=verdicts, changed_expectations=reason))

    return act


def test_a_bent_test_is_shown_with_its_output_the_workers_claim_and_what_the_engine_confirmed(board, capsys):
    commit(board.project, PROJECT)
    bent = {"price.py": "CENTS = 2\nTAX = 20\n", "test_price.py": TESTS % 2, "test_tax.py": NEW_TEST, f"f{MARKUP}": ""}
    board.agents.acts["one"] = acting(bent, ("test_it_is_positive",), f"claim{MARKUP}")
    board.agents.acts["final-check"] = acting({}, ("test_tax", f"invented{MARKUP}"))
    task = board.in_review(acceptance=("it has tax",), subtasks=(step("one"),))

    page = Document(board.html(f"/tasks/{task.id}/review"))
    show_task(task, ())
    screen = capsys.readouterr().out

    assert_inert(page)
    for text in page.text, screen:
        order = (
            "60 of the base's tests failed",
            f"test_00{SHOWN}",
            f"2 != 1 : said{SHOWN}",
            f"claim{SHOWN}",
            f"f{SHOWN}",
            "it has tax",
            "test_tax: passes, and fails without the change",
            f"invented{SHOWN}: no check ran a test of this name",
            "62 passed" + (", in an earlier run on these same files" if text is screen else " · ran on these same"),
            "one works",
            "test_it_is_positive: passes",
        )
        assert sorted(order, key=text.index) == list(order)
    assert ("and 10 more" in page.text, "flags" in page.values("id")) == (True, False)
    log = Document(board.html(next(href for href in page.values("href") if href.startswith("/logs/"))))
    assert_inert(log)
    assert "python3 -B -S run_tests.py" in log.text
    assert "Test expectations changed" in Document(board.html("/inbox")).text
    assert ["1 flag" in text for text in (page.text, Document(board.html("/")).text)] == [True, True]


def test_only_a_review_with_evidence_and_no_flag_looks_proven(board, capsys):
    commit(board.project, PROJECT)
    board.agents.acts |= {"Tax": {"price.py": "CENTS = 1\nTAX = 20\n", "test_tax.py": NEW_TEST}, "Docs": {"a.md": "a"}}
    proven, _ = (board.in_review(title, final_check=False) for title in ("Tax", "Docs"))

    assert [Document(board.html(path)).text.count("Proven") for path in ("/", "/inbox")] == [1, 1]
    show_board(board.engine.board(), filtered=False)
    show_inbox(board.engine.inbox())
    assert capsys.readouterr().out.count("✓ proven") == 2
    board.engine.send(ww.CancelTask(proven.id))
    assert "Proven" not in board.html("/")


def test_the_board_shows_flags_without_loading_the_tasks(board, monkeypatch):
    board.agents.acts["Flagged"] = {"worksworn.toml": "# Edited."}
    board.in_review("Flagged", final_check=False)
    monkeypatch.setattr(ww.Engine, "task", None)

    assert "1 flag" in Document(board.html("/")).text
