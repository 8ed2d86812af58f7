import os
import random
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.storage import subprocess_scripts
from tests.storage.support import corrupt_table, count_sqlite_steps, overwrite, results, sql
from worksworn.adapters.file_lock import FileLock
from worksworn.adapters.log import SqliteLog
from worksworn.domain.aggregates.session_slots import Slots
from worksworn.domain.errors import StorageFault
from worksworn.ports import Snapshot
from worksworn.testing.contracts.samples import END, append_with_retry, note, put, version


@pytest.fixture
def path(home):
    """Return the path of a closed log that spans several pages."""
    with closing(SqliteLog(home)) as log:
        put(log, "r1", *[note("a", number, "x" * 500) for number in range(1, 101)])
        put(log, "r2", *[note("b", number) for number in range(1, 101)])
    return home / "log.sqlite"


def content(path):
    """Return the bytes of the log and its WAL. A missing WAL counts as empty, since even a reader creates one."""
    return [part.read_bytes() if part.exists() else b"" for part in (path, Path(f"{path}-wal"))]


def fault_of(call, path):
    with pytest.raises(StorageFault) as caught:
        call()
    assert str(path) in caught.value.message
    return caught.value


def replace_with_a_foreign_database(path):
    path.unlink()
    sql(path, "CREATE TABLE theirs (x)")


UNOPENABLE = {
    "empty": (lambda path: os.truncate(path, 0), "log_damaged"),
    "one byte": (lambda path: os.truncate(path, 1), "log_damaged"),
    "cut at a page": (lambda path: os.truncate(path, 8 * 4096), "log_damaged"),
    "one byte short": (lambda path: os.truncate(path, path.stat().st_size - 1), "log_damaged"),
    "garbage": (lambda path: path.write_bytes(b"garbage!" * 4096), "log_damaged"),
    "no identity": (lambda path: sql(path, "DELETE FROM meta"), "log_damaged"),
    "no meta table": (lambda path: sql(path, "DROP TABLE meta"), "log_damaged"),
    "foreign": (replace_with_a_foreign_database, "log_foreign"),
    "newer": (lambda path: sql(path, "UPDATE meta SET format = 2"), "log_too_new"),
}


@pytest.mark.parametrize(("damage", "code"), UNOPENABLE.values(), ids=UNOPENABLE)
def test_a_log_that_is_not_ours_to_use_is_named_and_left_as_it_is(path, damage, code):
    damage(path)
    before = content(path)
    assert fault_of(lambda: SqliteLog(path.parent), path).code == code
    assert content(path) == before


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (Path.unlink, "log_missing"),
        (lambda path: os.truncate(path, 0), "log_damaged"),
        (lambda path: os.truncate(path, 4 * 4096), "log_damaged"),
        (lambda path: path.write_bytes(b"garbage!" * 16384), "log_damaged"),
    ],
    ids=["missing", "empty", "cut short", "garbage"],
)
def test_the_wal_that_a_crash_left_is_spared_too(path, start, damage, code):
    results(start(subprocess_scripts.write_and_exit_without_closing, path.parent))
    damage(path)
    before = content(path)
    assert before[1]
    assert fault_of(lambda: SqliteLog(path.parent), path).code == code
    assert content(path) == before
    assert path.exists() == (code != "log_missing")


def test_a_link_to_a_log_that_is_gone_is_not_replaced(home):
    home.mkdir()
    (home / "log.sqlite").symlink_to(home / "unmounted/log.sqlite")
    assert fault_of(lambda: SqliteLog(home), home).code == "log_missing"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ("state = x'00ff'", "log_damaged"),
        ("state = NULL", "log_damaged"),
        ("state = CAST(replace(state, 'note', 'nose') AS BLOB)", "log_damaged"),
        ("topic = 'garbage'", "log_damaged"),
        ("topic = NULL", "log_damaged"),
        ("topic = 'session.progress@0'", "log_damaged"),
        ("topic = 'session.progress@2'", "log_too_new"),
        ("topic = 'session.invented@1'", "log_too_new"),
        ("topic = 'session.invented@1', state = x'00ff'", "log_too_new"),
    ],
)
def test_an_unreadable_record_is_a_fault_after_which_nothing_is_written(path, open_log, change, code):
    sql(path, f"UPDATE stored_events SET {change} WHERE rowid = 7")
    before, log = content(path), open_log()
    assert len(log.records(0, 6, 10)) == 6
    for call in (lambda: log.records(0, END, 10), lambda: version(log, "a"), lambda: put(log, "r3")):
        fault = fault_of(call, path)
        assert fault.code == code
        assert ("written by a newer release" if code == "log_too_new" else "position 7") in fault.message
    log.save_snapshot("slots/all", Snapshot(Slots(), 1, 1))
    log.close()
    assert content(path) == before


def test_a_writer_that_finds_damage_does_not_fold_its_wal_into_the_file(path, open_log):
    sql(path, "UPDATE stored_events SET state = x'00' WHERE originator_id = 'request/r1'")
    before, log = path.read_bytes(), open_log()
    head = put(log, "r3")
    assert fault_of(lambda: log.request("r1"), path).code == "log_damaged"
    log.close()
    assert path.read_bytes() == before
    assert open_log().head() == head


def test_a_ruined_page_is_a_fault_on_reading_and_on_writing(path, open_log):
    corrupt_table(path, "stored_events")
    before = content(path)
    for call in (SqliteLog.head, lambda log: put(log, "r3", seen=0)):
        with closing(open_log()) as log:
            assert fault_of(lambda: call(log), path).code == "log_damaged"  # noqa: B023
    assert content(path) == before


def test_a_stream_with_a_hole_is_never_replayed(path, open_log):
    sql(path, "DELETE FROM stored_events WHERE rowid = 7")
    assert fault_of(lambda: version(open_log(), "a"), path).code == "log_damaged"


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: sql(path, "DELETE FROM stored_events WHERE rowid = 7"),
        lambda path: sql(path, "DELETE FROM stored_events WHERE originator_id = 'request/r2'"),
        lambda path: corrupt_table(path, "snapshots"),
        lambda path: overwrite(path, path.read_bytes().index(b"request/r1request@1"), b"R"),
    ],
    ids=["a lost row", "a lost receipt", "a ruined page", "a row that its index lacks"],
)
def test_a_full_scan_finds_what_opening_does_not(path, open_log, damage):
    damage(path)
    problems = open_log().problems()
    assert problems
    assert all(str(path) in problem for problem in problems)


def test_a_damaged_snapshot_is_only_lost(path, open_log):
    log = open_log()
    log.save_snapshot("slots/all", Snapshot(Slots(), 1, 1))
    sql(path, "UPDATE snapshots SET state = x'7b'")
    assert log.snapshot("slots/all") is None
    assert put(log, "r3")


def test_nothing_is_called_durable_once_the_file_is_gone(path, open_log):
    log = open_log()
    put(log, "r3")
    path.unlink()
    assert fault_of(lambda: put(log, "r4"), path).code == "log_missing"


def test_a_creation_that_was_cut_off_is_done_again(home, open_log):
    home.mkdir()
    (home / "log.new").write_bytes(b"half")
    assert put(open_log(), "r") == 1
    assert not (home / "log.new").exists()


def test_a_commit_is_synced(open_log):
    log = open_log()
    put(log, "r")
    with log._recorder._transaction() as cursor:
        cursor.execute("SELECT * FROM pragma_synchronous, pragma_journal_mode")
        assert cursor.fetchall() == [(2, "wal")]


def test_a_full_disk_stores_nothing_and_the_log_goes_on_once_there_is_room(home, start, open_log):
    assert results(start(subprocess_scripts.fill_the_disk, home)) == [["storage_failed", [1, 0, None, None], True]]
    assert not open_log().problems()


def test_a_read_only_log_can_be_read_and_says_that_it_cannot_be_written(start):
    # The unprivileged user could not enter pytest's temporary folder.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        assert results(start(subprocess_scripts.write_without_permission, folder)) == [["storage_failed", 1]]


def test_a_home_that_is_a_file_is_a_fault(home):
    home.write_text("a file")
    assert fault_of(lambda: SqliteLog(home), home).code == "storage_failed"


def test_a_writer_that_never_lets_go_stops_no_reader_and_no_wait_is_endless(path, open_log, monkeypatch):
    monkeypatch.setattr("worksworn.adapters.log.sqlite.LOCK_WAIT_S", 0.01)
    with FileLock(path.with_suffix(".lock")).hold(0):
        log = open_log()
        assert version(log, "a") == 100
        log.save_snapshot("slots/all", Snapshot(Slots(), 1, 1))
        assert fault_of(lambda: put(log, "r3"), path).code == "storage_busy"
    assert put(log, "r3")


def test_a_closed_log_says_so_and_leaves_one_whole_file(path, open_log):
    log = open_log()
    put(log, "r3")
    log.save_snapshot("slots/all", Snapshot(Slots(), 1, 1))
    log.close()
    assert {fault_of(call, path).code for call in (log.head, lambda: put(log, "r4", seen=0))} == {"storage_closed"}
    assert sorted(part.name for part in path.parent.iterdir()) == ["log.lock", "log.sqlite"]


@pytest.mark.parametrize("made_by_hand", [False, True])
def test_the_home_and_its_files_are_private_whatever_the_umask(home, open_log, made_by_hand):
    umask = os.umask(0)
    try:
        if made_by_hand:
            home.mkdir()
        put(open_log(), "r")
    finally:
        os.umask(umask)
    modes = {part.name: part.stat().st_mode & 0o777 for part in (home, *home.iterdir())}
    assert modes == {"home": 0o700} | {f"log.{end}": 0o600 for end in ("lock", "sqlite", "sqlite-wal", "sqlite-shm")}


def test_any_folder_can_be_the_home(tmp_path, open_log):
    name = "a b?mode=memory#%41:memory:é\udc80"
    assert put(open_log(name), "r") == open_log(name).head() == 1
    assert (tmp_path / name / "log.sqlite").exists()


def test_a_hosts_settings_for_eventsourcing_change_nothing(home, start, open_log):
    names = ["PERSISTENCE_MODULE", "SQLITE_DBNAME", "SQLITE_LOCK_TIMEOUT", "CIPHER_TOPIC", "ORIGINATOR_ID_TYPE"]
    env = os.environ | dict.fromkeys(names, "nonsense") | {"TZINFO_TOPIC": "datetime:timezone.max"}
    results(start(subprocess_scripts.send_the_same_requests, home, 2, env=env))
    assert version(open_log(), "a") == 2


def test_a_setting_with_which_eventsourcing_cannot_be_imported_is_a_fault(home, start):
    assert results(start(subprocess_scripts.try_to_open, home, env=os.environ | {"TZINFO_TOPIC": "x"})) == [
        "storage_failed"
    ]


def test_a_process_that_decodes_nothing_imports_neither_large_library(path):
    program = """
import pathlib, sys
from worksworn.adapters.log import SqliteLog
from worksworn.adapters.sqlite_views import SqliteViews
home = pathlib.Path(sys.argv[1])
SqliteViews(home).checkpoint()
print(SqliteLog(home).head(), sorted({"eventsourcing", "cattrs"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program, path.parent], text=True) == "202 []\n"


def test_a_command_costs_the_same_however_long_the_history(open_log, monkeypatch):
    def cost(history):
        with closing(open_log(str(history))) as log:
            put(log, "history", *[note("long", number + 1) for number in range(history)])
        with monkeypatch.context() as patch:
            steps, log = count_sqlite_steps(patch), open_log(str(history))
            append_with_retry(log, "r")
            assert put(log, "stale", read={"session/long": history}, seen=0)
            assert len(log.records(5, END, 3)) == len(log.stream("session/long", history - 3, END)) == 3
        return len(steps)

    assert cost(2000) == cost(20) > 0


def test_processes_that_create_the_log_at_once_share_it_and_have_each_effect_once(home, start, open_log):
    identities, won = zip(*results(start(subprocess_scripts.send_the_same_requests, home, 40, copies=4)), strict=True)
    log = open_log()
    assert set(identities) == {log.identity}
    assert sum(won) == version(log, "a") == version(log, "b") == 40
    assert not log.problems()


def test_a_limit_over_streams_that_are_only_read_holds_among_processes(home, start, open_log):
    results(start(subprocess_scripts.race_for_slots, home, 60, copies=4))
    assert sum(version(open_log(), id) for id in "abcd") == 60


def test_killed_writers_lose_nothing_that_they_acknowledged_and_leave_no_half(home, start, open_log):
    rng, acknowledged = random.Random(1), []
    for turn in range(3):
        writers = start(subprocess_scripts.write_forever, home, turn, copies=2)
        acknowledged += [writers[0].stdout.readline() for _ in range(rng.randint(1, 15))]
        for writer in writers:
            writer.kill()
            acknowledged += writer.stdout.readlines()
        with closing(open_log()) as log:
            assert all(log.request(id.strip()) for id in acknowledged)
            assert version(log, "a") == version(log, "b") == log.head() / 3
            assert not log.problems()
