import os
import tempfile
from contextlib import closing

import pytest

from tests.storage import subprocess_scripts
from tests.storage.support import corrupt_table, count_sqlite_steps, results, sql
from worksworn.adapters import sqlite_connections
from worksworn.adapters.sqlite_views import FILE_NAME, SqliteViews
from worksworn.domain.errors import StorageFault
from worksworn.projections.rows import Query, ViewUpdate
from worksworn.testing.contracts.samples import apply, catch_up, row, run_concurrently


@pytest.fixture
def open_views(opener):
    return opener(SqliteViews)


@pytest.fixture
def path(home):
    with closing(SqliteViews(home)) as views:
        catch_up(views, 3)
    return home / FILE_NAME


def assert_empty_and_usable(views):
    assert (views.checkpoint(), views.page(Query("v"))) == (("", 0), (0, []))
    assert catch_up(views, 2) == 2
    assert views.page(Query("v")) == (2, ["1", "2"])


DAMAGE = {
    "deleted": os.unlink,
    "empty": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, 5000),
    "garbage": lambda path: path.write_bytes(b"garbage!" * 4096),
    "another schema": lambda path: sql(path, "PRAGMA user_version = 1"),
    "no checkpoint": lambda path: sql(path, "DELETE FROM checkpoint"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_an_unusable_file_is_replaced_in_silence(path, open_views, damage):
    damage(path)
    assert_empty_and_usable(open_views())


@pytest.mark.parametrize(
    ("table", "call", "answer"),
    [
        ("checkpoint", SqliteViews.checkpoint, ("", 0)),
        ("entries", lambda views: views.page(Query("v")), (0, [])),
        ("entries", lambda views: views.page(Query("v", search="x")), (0, [])),
        ("by_key", lambda views: views.keys("v", "", 9), []),
        ("timeline", lambda views: views.positions("t", 0, 9), []),
        ("timeline", lambda views: views.advance(("", 3), 4, ViewUpdate({}, [("t", 4)])), False),
        ("entries", lambda views: list(views.dump()), [("checkpoint", "", 3)]),
    ],
)
def test_the_call_that_meets_damage_answers_as_an_empty_store(path, open_views, table, call, answer):
    corrupt_table(path, table)
    views, other = open_views(), open_views()
    other.keys("v", "", 0)
    assert call(views) == answer
    assert_empty_and_usable(other)
    assert views.checkpoint() == ("", 2)


@pytest.mark.parametrize(
    "statement", ["UPDATE entries SET document = x'7b'", "UPDATE entries SET document = x'ff'", "DROP TABLE totals"]
)
def test_content_that_we_did_not_write_counts_as_damage(path, open_views, statement):
    views = open_views()
    assert views.checkpoint() == ("", 3)
    sql(path, statement)
    assert views.page(Query("v")) == (0, [])
    assert_empty_and_usable(views)


@pytest.mark.parametrize("damage", ["empty", "cut short", "garbage"])
def test_a_file_that_is_overwritten_while_open_gives_right_answers_or_starts_again(path, open_views, damage):
    first, second = open_views(), open_views()
    catch_up(first, 5)
    assert second.checkpoint() == ("", 5)
    DAMAGE[damage](path)
    for views in (first, second, open_views(), first):
        assert views.page(Query("v")) in [(0, []), (5, list("12345"))]
        catch_up(views, 5)
    assert second.page(Query("v")) == (5, list("12345"))


def test_a_reset_takes_effect_on_a_damaged_file(path, open_views):
    corrupt_table(path, "entries")
    views = open_views()
    views.reset("log")
    assert views.checkpoint() == ("log", 0)


@pytest.mark.parametrize("pattern", [FILE_NAME, "views-*"])
def test_everyone_who_had_a_deleted_file_open_moves_to_the_same_new_one(home, open_views, pattern):
    first, second, idle = open_views(), open_views(), open_views()
    catch_up(first, 3)
    assert second.checkpoint() == idle.checkpoint() == ("", 3)
    for part in home.glob(pattern):
        part.unlink()
    assert_empty_and_usable(first)
    idle.close()
    assert second.checkpoint() == open_views().checkpoint() == ("", 2)


def test_processes_that_start_together_apply_each_update_once(home, start, open_views):
    assert sum(results(start(subprocess_scripts.catch_up, home, 200, copies=4))) == 200
    assert open_views().page(Query("v", limit=0)) == (200, [])


def test_processes_and_threads_ride_out_a_file_that_keeps_being_deleted(home, start, open_views):
    children, views = start(subprocess_scripts.catch_up_until_stopped, home, 10, copies=2), open_views()
    for _ in range(25):
        run_concurrently(3, lambda _: catch_up(views, 10))
        (home / FILE_NAME).unlink(missing_ok=True)
    (home / "stop").touch()
    results(children)
    catch_up(views, 10)
    fresh = open_views("fresh")
    catch_up(fresh, 10)
    assert list(views.dump()) == list(fresh.dump())


def test_a_lock_is_no_reason_to_drop_the_file_or_to_wait_for_ever(path, open_views, monkeypatch):
    monkeypatch.setattr(sqlite_connections, "LOCK_WAIT_S", 0.01)
    views = open_views()
    with closing(sqlite_connections.connect(path, "rw")) as frozen:
        frozen.execute("BEGIN IMMEDIATE")
        with pytest.raises(StorageFault) as fault:
            catch_up(views, 4)
        assert (fault.value.code, views.checkpoint()) == ("storage_busy", ("", 3))


def test_an_unusable_home_is_a_fault_that_names_it(home):
    home.write_text("a file")
    with pytest.raises(StorageFault, match=str(home)):
        SqliteViews(home).checkpoint()


def test_a_page_a_key_and_an_update_cost_the_same_however_many_rows_there_are(open_views, monkeypatch):
    def cost(size):
        with closing(open_views(str(size))) as views:
            apply(views, {str(n): [row(f"{n:04}", rank=n)] for n in range(size)}, [("t", n) for n in range(size)])
        with monkeypatch.context() as patch:
            steps, views = count_sqlite_steps(patch), open_views(str(size))
            assert views.page(Query("v", limit=2)) == (size, ["0000", "0001"])
            assert views.page(Query("v", limit=1, newest_first=True)) == (size, [f"{size - 1:04}"])
            assert (views.keys("v", "0012", 2), views.positions("t", 5, 1)) == (["0012"], [6])
            apply(views, {"7": [row("moved", bucket="other")]})
        return len(steps)

    assert cost(2000) == cost(20) > 0


def test_the_files_are_private(home, open_views):
    catch_up(open_views(), 1)
    assert home.stat().st_mode & 0o777 == 0o700
    assert [part.stat().st_mode & 0o777 for part in home.iterdir()] == [0o600] * 4


def test_a_store_with_no_home_is_private_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with closing(SqliteViews(None)) as one, closing(SqliteViews(None)) as other:
        catch_up(one, 3)
        assert_empty_and_usable(other)
        assert one.checkpoint() == ("", 3)
    assert not list(tmp_path.iterdir())
