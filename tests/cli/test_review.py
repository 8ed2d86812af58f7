"""What a reviewer is shown by ``show`` and ``diff --stat``, and before approving a flagged task."""

import json
import os
import pty
import re
import subprocess
from contextlib import contextmanager, suppress

import pytest
from attrs import evolve

import worksworn as ww
from tests.engine.agents import Agents, settle
from tests.support import commit, refused
from worksworn.interfaces.cli.app import run
from worksworn.interfaces.cli.render.task import show_task

FLAGGED = {"test_old.py": None}
QUESTION = b"Approve it anyway?"


class Home:
    """Brings tasks to review, and runs commands, in the test's own process."""

    def __init__(self, engine, agents, project, capsys):
        self.engine, self.agents, self._project, self._capsys = engine, agents, project, capsys

    def in_review(self, files, **options):
        self.agents.acts["Export"] = files
        create = ww.CreateTask("Export", workspace=str(self._project), confirm=True, planner=False, **options)
        task_id = self.engine.send(create).id
        settle(self.engine)
        return self.engine.task(task_id)

    def again(self, task):
        self.engine.send(ww.RejectTask(task.id, "Again."))
        settle(self.engine)

    def run(self, *arguments):
        assert run(list(arguments)) == 0
        return self._capsys.readouterr()

    def status(self, task):
        return self.engine.task(task.id).status


@pytest.fixture
def home(cli, project, monkeypatch, capsys):
    commit(project, {"test_old.py": "pass\n"})
    monkeypatch.setenv("WORKSWORN_HOME", str(cli.home))
    agents = Agents()
    with ww.open_engine(cli.home, ww.Config(sandbox="off"), agents=agents) as engine:
        yield Home(engine, agents, project, capsys)


class Terminal:
    def __init__(self, process, end):
        self._process, self._end, self.screen = process, end, b""

    def wait_for_question(self):
        while QUESTION not in self.screen:
            self.screen += self._end.read(4096)

    def finish(self, typed=""):
        """Type, and return the exit code. A question that is not answered gets the end of input."""
        self._end.write(typed.encode() or b"\x04")
        with suppress(OSError):
            while True:
                self.screen += self._end.read(4096)
        return self._process.wait()


@contextmanager
def at_terminal(cli, *arguments, **streams):
    ours, theirs = pty.openpty()
    process = cli.start(*arguments, **{"stdin": theirs, "stdout": theirs, "stderr": theirs, **streams})
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as end:
        yield Terminal(process, end)


def test_at_a_terminal_the_flags_come_before_the_question_and_only_a_yes_approves(cli, home):
    task = home.in_review(FLAGGED)

    for typed, code, status in ("\n", 3, "review"), ("y\n", 0, "done"):
        with at_terminal(cli, "approve", task.id, "--land") as terminal:
            terminal.wait_for_question()
            assert b"test files were deleted: test_old.py" in terminal.screen.partition(QUESTION)[0]
            assert (terminal.finish(typed), home.status(task)) == (code, status)


@pytest.mark.parametrize(
    ("files", "options", "streams"),
    [
        ({"new": ""}, (), {}),
        (FLAGGED, ("--yes",), {}),
        (FLAGGED, ("--json",), {}),
        (FLAGGED, (), {"stdout": subprocess.PIPE}),
    ],
    ids=["unflagged", "yes", "json", "piped"],
)
def test_nothing_is_asked_without_flags_or_in_a_script(cli, home, files, options, streams):
    task = home.in_review(files)

    with at_terminal(cli, "approve", task.id, *options, **streams) as terminal:
        assert (terminal.finish(), home.status(task)) == (0, "done")

    assert QUESTION not in terminal.screen
    assert (b"tests_deleted" in terminal.screen) == (files == FLAGGED)


def test_a_yes_does_not_approve_work_that_arrived_during_the_question(cli, home):
    task = home.in_review(lambda session: {"worksworn.toml": f"# {session.brief.round}"})

    with at_terminal(cli, "approve", task.id) as terminal:
        terminal.wait_for_question()
        home.again(task)
        assert (terminal.finish("y\n"), home.status(task)) == (1, "review")

    assert b"stale_approval" in terminal.screen


def test_a_script_gets_the_flags_on_standard_error_and_only_json_on_standard_output(home):
    task = home.in_review(FLAGGED)

    out, err = home.run("approve", task.id, "--json")

    assert json.loads(out)["status"] == "done"
    assert f"at commit {task.commit[:12]} has 1 flag" in err


def test_an_approval_that_will_be_refused_shows_no_flags(home, capsys):
    task = home.in_review(FLAGGED)

    refused("stale_approval", run, ["approve", task.id, "--commit", "0" * 12])
    home.engine.send(ww.CancelTask(task.id))
    refused("illegal_move", run, ["approve", task.id])

    assert capsys.readouterr().err == ""


def test_a_task_at_its_round_limit_shows_its_flags_and_is_approved(home):
    task = home.in_review(FLAGGED, max_rounds=1)
    home.again(task)

    assert "tests_deleted" in home.run("approve", task.id).err
    assert home.status(task) == "done"


def test_a_review_leads_with_the_proof_and_one_from_an_old_log_has_none(home, capsys):
    task = home.in_review(FLAGGED, description="For bookkeeping.")

    screen = home.run("show", task.id).out
    show_task(evolve(task, proof=None), ())
    old = capsys.readouterr().out

    order = (
        "review  ✗ 1 flag",
        "Proof",
        "? Tests: not measured",
        "tests_deleted",
        "+0 -1  test_old.py  deleted",
        "bookkeeping",
        "Acceptance",
    )
    assert sorted(order, key=screen.index) == list(order)
    assert ["Proof" in old, "tests_deleted" in old, "bookkeeping" in old] == [False, True, True]
    assert re.search(r"task.proof_measured +\w+  the tests were not measured: \w", home.run("log", task.id).out)


def test_the_board_and_the_inbox_mark_a_flagged_review_until_it_is_decided(home):
    flagged, clean = home.in_review(FLAGGED), home.in_review({"new": ""})

    board, inbox = (home.run(command).out for command in ("board", "inbox"))
    items = json.loads(home.run("inbox", "--json").out)["items"]

    assert [line.split()[0] for line in board.splitlines() if line.endswith("Export  ✗ 1 flag")] == [flagged.id]
    assert f"{flagged.id}  ✗ 1 flag: tests_deleted\n" in inbox
    assert f"review  {clean.id}\n" in inbox
    assert {item["task_id"]: item["flags"] for item in items} == {flagged.id: ["tests_deleted"], clean.id: []}
    assert " \n" not in board
    home.engine.send(ww.ApproveTask(flagged.id))
    assert "flag" not in home.run("board").out


def test_a_failing_checks_output_is_shown_without_its_colour_codes(home):
    task = home.in_review({"new": ""}, checks=(r"printf '\033[31mred\033[0m \033[2J'; false",))

    assert "\n    red \\x1b[2J\n" in home.run("show", task.id).out


def test_diff_stat_lists_each_file_on_one_line_with_its_counts(home):
    files = {"README.md": None, "MOVED.md": "A project.\n", "a\nb\x1b[2J.txt": "x\n" * 12}
    task = home.in_review(lambda session: files if session.brief.round == 1 else {"test_old.py": "1\n2\n"})
    refused("never_rejected", run, ["diff", task.id, "--stat", "--since-rejection"])
    home.again(task)

    assert home.run("diff", task.id, "--stat").out.splitlines() == [
        " +0  -0  README.md → MOVED.md  renamed",
        "+12  -0  a\\nb\\x1b[2J.txt  added",
        " +2  -1  test_old.py",
        "3 files, +14 -1",
    ]
    assert json.loads(home.run("diff", task.id, "--stat", "--since-rejection", "--json").out) == {
        "task_id": task.id,
        "old": task.commit,
        "new": home.engine.task(task.id).commit,
        "stat": {"files": 1, "insertions": 2, "deletions": 1},
        "files": [{"path": "test_old.py", "kind": "modified", "insertions": 2, "deletions": 1, "old_path": None}],
    }
