"""The board, the inbox, the past and the statistics, and what ``verify`` notices."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import worksworn as ww
from tests.engine.agents import Clock, finish, step
from tests.support import refused
from worksworn.adapters.sqlite_views import FILE_NAME
from worksworn.projections.stats import Stats


def columns(board):
    return {column.name: [card.title for card in column.cards] for column in board.columns if column.total}


def to_review(engine, task):
    while lease := engine.claims.take("host", task=task):
        finish(engine, lease)
    return task


@pytest.fixture
def add(create):
    return lambda engine, title, **options: create(engine, step(f"part of {title}"), title=title, git=False, **options)


def test_a_blocked_card_stays_in_its_column_and_an_archived_one_leaves(engine, add):
    add(engine, "waiting", auto_start=False)
    engine.send(ww.RejectTask(to_review(engine, add(engine, "at the limit", max_rounds=1)), "No."))
    engine.send(ww.ApproveTask(to_review(engine, add(engine, "approved"))))
    old = add(engine, "old")
    engine.send(ww.CancelTask(old))
    engine.send(ww.ArchiveTask(old))
    add(engine, "running")

    board = engine.board()

    assert columns(board) == {
        "todo": ["waiting"],
        "in-progress": ["running"],
        "review": ["at the limit"],
        "done": ["approved"],
    }
    assert "limit" in board.columns[2].cards[0].blocked_reason
    assert columns(engine.board(status="archived")) == {"done": ["old"]}
    assert columns(engine.board(status="blocked")) == {"review": ["at the limit"]}


def test_the_board_is_paged_and_searched(engine, add, project, tmp_path):
    for title in "Straße 100%", "second", "third":
        add(engine, title)

    page = engine.board(limit=2).columns[1]

    assert (page.total, [card.title for card in page.cards]) == (3, ["third", "second"])
    assert columns(engine.board(search="PART OF STRASSE 100%")) == {"in-progress": ["Straße 100%"]}
    assert columns(engine.board(search="_")) == columns(engine.board(workspace=tmp_path)) == {}
    assert engine.board(workspace=project) == engine.board()


def test_a_task_is_shown_as_it_was_at_every_position(engine, add):
    task = to_review(engine, add(engine, "one"))
    events = list(engine.events())

    statuses = [engine.task(task, at=event.position).status for event in events]

    assert list(dict.fromkeys(statuses)) == ["in-progress", "review"]
    refused("task_not_found", engine.task, task, at=0)


def test_statistics_have_no_rate_until_there_is_something_to_divide_by(start, add):
    clock = Clock()
    engine = start(clock=clock)
    assert (engine.stats().first_pass_rate, engine.stats().mean_rounds) == (None, None)
    engine.send(ww.ApproveTask(to_review(engine, add(engine, "first time"))))
    clock.time += 10 * 86_400
    twice = add(engine, "twice", auto_start=False)
    engine.send(ww.EditSubtasks(twice, change=(ww.StepEdit(engine.task(twice).subtasks[0].id, detail="So."),)))
    engine.send(ww.StartImplementation(twice))
    engine.send(ww.RejectTask(to_review(engine, twice), "No."))
    engine.send(ww.ApproveTask(to_review(engine, twice)))
    engine.send(ww.ArchiveTask(twice))

    assert engine.stats() == Stats(2, 1, 2, 0, 0.5, 1.5, 0.5, 1, ww.Usage(sessions=6))


def test_a_unique_prefix_finds_an_id(engine, add):
    first, _ = add(engine, "one"), add(engine, "two")

    assert engine.find("task", first[:9]) == first
    assert first in refused("ambiguous_id", engine.find, "task", "t")
    refused("task_not_found", engine.find, "task", "")
    refused("subtask_not_found", engine.find, "subtask", first)


def test_views_that_are_deleted_under_a_live_engine_come_back(engine, add, tmp_path):
    add(engine, "one")
    board = engine.board()
    for file in (tmp_path / "home").glob(f"{FILE_NAME}*"):
        file.unlink()

    assert engine.board() == board


def test_verify_notices_a_view_that_was_tampered_with_and_rebuild_fixes_it(engine, add, tmp_path):
    add(engine, "one")
    engine.board()
    with closing(sqlite3.connect(tmp_path / "home" / FILE_NAME)) as views, views:
        views.execute("UPDATE entries SET bucket = CAST('done' AS BLOB) WHERE bucket = CAST('in-progress' AS BLOB)")

    assert "views differ" in engine.verify().problems[0]
    engine.rebuild()
    assert engine.verify().ok


def test_verify_notices_an_approval_that_no_user_gave(tmp_path, add):
    with ww.open_engine(tmp_path / "forged") as engine:
        engine.send(ww.ApproveTask(to_review(engine, add(engine, "one"))), actor=ww.Actor("human", "forger"))
    with closing(sqlite3.connect(tmp_path / "forged/log.sqlite")) as log, log:
        forged = """CAST(replace(CAST(state AS TEXT), '"human","forger"', '"agent","forger"') AS BLOB)"""
        log.execute(f"UPDATE stored_events SET state = {forged}")

    with ww.open_engine(tmp_path / "forged") as engine:
        assert any("only_a_person_makes_done" in problem for problem in engine.verify().problems)


def test_a_long_stream_is_loaded_from_its_snapshot_and_equals_its_replay(start, add):
    engine = start()
    task = add(engine, "one")
    lease = engine.claims.take("host")
    positions = [engine.send(ww.UpdateProgress(lease.ticket, f"step {n}")).position for n in range(250)]
    restarted = start()

    assert restarted._deps.log.snapshot(f"session/{lease.ticket.id}").version == 200
    assert restarted.task(task).sessions[0].progress == "step 249"
    assert restarted.task(task, at=positions[50]).sessions[0].progress == "step 50"


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"acceptance": "one text"}, "acceptance` must be a list"),
        ({"permission": "root"}, "permission` must be one of read-only, workspace-write"),
        ({"max_rounds": "2"}, "max_rounds` must be a whole number"),
        ({"confirm": "no"}, "confirm` must be true or false"),
    ],
)
def test_a_command_with_a_wrong_type_is_refused_by_its_field(engine, create, options, problem):
    assert problem in refused("invalid_command", create, engine, **options)


def test_a_release_with_other_views_that_shares_the_home_does_not_reset_ours(engine, add, tmp_path):
    add(engine, "One")
    assert sum(column.total for column in engine.board().columns) == 1
    other = (
        "import sys, worksworn as ww, worksworn.projections.rows as rows; rows.VERSION += 1;"
        " print(sum(column.total for column in ww.open_engine(sys.argv[1]).board().columns))"
    )
    ours = engine._deps.views.checkpoint()

    assert subprocess.check_output([sys.executable, "-c", other, tmp_path / "home"], text=True) == "1\n"
    assert engine._deps.views.checkpoint() == ours


def test_a_position_early_in_a_long_command_shows_the_state_after_all_of_it(engine, create):
    task = create(engine, *(step(f"step {number}") for number in range(40)), git=False)
    assert len(engine.task(task, at=next(engine.events(task)).position).subtasks) == 40
