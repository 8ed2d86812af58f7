"""Which databases and homes can be opened, and that the database's password never reaches a message or a session."""

import multiprocessing
import sys

import pytest

import worksworn as ww
from tests.support import commit, refused
from worksworn import doctor
from worksworn.adapters.log.postgres import PostgresLog
from worksworn.adapters.postgres import Database, PostgresFiles
from worksworn.domain.errors import Fault, StorageFault
from worksworn.testing.contracts.base import refusing

full = pytest.mark.full
TABLES = "SELECT schemaname, tablename FROM pg_tables WHERE schemaname IN ('public', 'worksworn') ORDER BY 1, 2"


def opened(home, url=None):
    return ww.open_engine(home, ww.Config(database_url=url))


def add(home, url=None):
    with opened(home, url) as engine:
        return engine.send(ww.CreateTask("A task", workspace=str(home.parent), git=False)).id


def _open_together(urls, barrier, identities):
    for url in urls:
        barrier.wait(120)
        identities.put((url, PostgresLog(Database(url)).identity))


@full
def test_processes_that_start_at_once_on_an_empty_database_make_one_log(postgres, database_url):
    processes, urls = multiprocessing.get_context("spawn"), [database_url, postgres.new_database()]
    barrier, identities = processes.Barrier(4), processes.SimpleQueue()
    started = [processes.Process(target=_open_together, args=(urls, barrier, identities)) for _ in range(4)]
    for process in started:
        process.start()
    for process in started:
        process.join(120)

    assert [process.exitcode for process in started] == [0] * 4
    assert sorted(url for url, _ in {identities.get() for _ in range(8)}) == sorted(urls)


@full
@pytest.mark.parametrize("table", ["public.stored_events", "worksworn.meta"])
def test_a_foreign_database_is_refused_and_left_as_it_is(database_url, sql, tmp_path, table):
    sql(f"CREATE SCHEMA worksworn; CREATE TABLE {table} AS SELECT 'theirs' AS owner")
    before = sql(TABLES)

    with refusing("log_foreign", StorageFault):
        opened(tmp_path / "home", database_url)

    assert (sql(TABLES), sql(f"TABLE {table}")) == (before, [("theirs",)])


@full
@pytest.mark.parametrize(
    ("change", "code"),
    [
        ("UPDATE worksworn.meta SET format = 2", "log_too_new"),
        ("UPDATE worksworn.stored_events SET topic = 'task.created@99' WHERE topic = 'task.created@1'", "log_too_new"),
        ("UPDATE worksworn.stored_events SET state = '[' WHERE topic = 'task.created@1'", "log_damaged"),
        ("DELETE FROM worksworn.meta", "log_damaged"),
    ],
)
def test_a_newer_or_damaged_log_is_refused_and_left_as_it_is(database_url, sql, tmp_path, change, code):
    task = add(tmp_path / "home", database_url)
    sql(change)
    before = sql("TABLE worksworn.stored_events")

    with refusing(code, StorageFault), opened(tmp_path / "home", database_url) as engine:
        engine.send(ww.CancelTask(task))

    assert sql("TABLE worksworn.stored_events") == before


@full
def test_verify_finds_a_record_that_was_deleted(database_url, sql, tmp_path):
    add(tmp_path / "home", database_url)
    sql("DELETE FROM worksworn.stored_events WHERE topic = 'task.created@1'")
    log = PostgresLog(Database(database_url))

    assert ["are missing" in problem for problem in log.problems()] == [True]
    log.close()


@full
def test_a_home_with_events_does_not_start_empty_on_postgresql(database_url, sql, tmp_path):
    task = add(tmp_path / "home")

    with refusing("log_elsewhere", StorageFault):
        opened(tmp_path / "home", database_url)

    assert sql(TABLES) == []
    with opened(tmp_path / "home") as engine:
        assert engine.task(task).title == "A task"


@full
def test_a_home_on_postgresql_starts_empty_neither_on_sqlite_nor_on_a_wiped_database(database_url, sql, tmp_path):
    opened(tmp_path / "home").close()
    add(tmp_path / "home", database_url)
    sql("DROP SCHEMA worksworn CASCADE")

    with refusing("log_elsewhere", StorageFault):
        opened(tmp_path / "home")
    with refusing("log_missing", StorageFault) as caught:
        opened(tmp_path / "home", database_url)

    assert sql(TABLES) == []
    assert f"delete {tmp_path}/home/log.postgres" in caught.value.message
    (tmp_path / "home/log.postgres").unlink()
    assert add(tmp_path / "home", database_url)


@full
def test_another_home_sees_the_tasks_and_the_old_home_keeps_its_transcripts(database_url, tmp_path):
    task = add(tmp_path / "one", database_url)
    (tmp_path / "two/transcripts").mkdir(parents=True)
    (tmp_path / "two/transcripts/s1.log").write_text("from before")

    with opened(tmp_path / "two", database_url) as engine:
        assert [card.id for column in engine.board().columns for card in column.cards] == [task]
        assert engine._deps.files.read_transcript("s1")[0] == "from before"


@full
def test_transcripts_are_bounded_in_the_database_and_stay_out_of_the_log(database_url, sql, tmp_path):
    log = PostgresLog(database := Database(database_url))
    files = PostgresFiles(database, tmp_path)
    for _ in range(9):
        files.append_transcript("s1", "中" * 500_000)

    text, position = files.read_transcript("s1")
    notice, kept = text.split("\n")
    assert (position, set(kept), log.head()) == (13_500_000, {"中"}, 0)
    assert notice.startswith("[worksworn dropped the first")
    assert sql("SELECT sum(length(content)) FROM worksworn.transcript_parts")[0][0] <= 8 * 1024 * 1024
    log.close()


@pytest.mark.parametrize(
    "url",
    [
        "",
        "mysql://me:hunter2@127.0.0.1/db",
        "host=127.0.0.1 password=hunter2",
        "postgresql://me:hunter2%zz@127.0.0.1/db",
        "postgresql://me:hunter2/db",
        "postgresql://me:x@hunter2@127.0.0.1/db",
        "postgresql://me:x/hunter2@127.0.0.1/db",
        "postgresql://me:hunter2@127.0.0.1/db?nonsense=1",
    ],
)
def test_a_malformed_url_is_refused_without_being_shown(url):
    assert "hunter2" not in refused("invalid_config", Database, url)
    assert "hunter2" not in repr(ww.Config(database_url=url))


def test_without_the_extra_the_way_to_get_it_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "worksworn.adapters.postgres", None)

    with refusing("postgres_unavailable", Fault) as caught:
        opened(tmp_path / "home", "postgresql://127.0.0.1/db")

    assert "worksworn[postgres]" in caught.value.message


@full
def test_sessions_setup_and_checks_inherit_no_way_into_the_database(cli, project, database_url, postgres, tmp_path):
    repo_config = f'setup = ["env > {tmp_path}/setup.env"]\n[checks]\nlook = "env > {tmp_path}/check.env"\n'
    commit(project, {"worksworn.toml": repo_config})
    cli.script({"Look": f"env > {tmp_path}/session.env; echo 1 > one"}, f'database_url = "{database_url}"')
    cli.env = {"PGPASSWORD": postgres.password, "PGAPPNAME": "mine", "DATABASE_URL": database_url, "KEPT": "yes"}

    assert cli("run", "Look", "--no-plan", "--yes")["status"] == "review"

    for name in "setup", "check", "session":
        seen = (tmp_path / f"{name}.env").read_text()
        assert ("KEPT=yes" in seen, "PGAPPNAME" in seen, postgres.password in seen) == (True, False, False)
    assert not list(cli.home.glob("log.sqlite")) + list(cli.home.glob("transcripts/*"))


@full
def test_doctor_names_the_server_and_a_wrong_password_but_never_shows_one(
    database_url, postgres, tmp_path, monkeypatch
):
    def finding(url):
        return next(doctor.diagnose(tmp_path / "home", ww.Config(database_url=url), tmp_path))

    monkeypatch.setattr("worksworn.adapters.postgres.database.REACH_WAIT_S", 0)
    good, bad = finding(database_url), finding(database_url.replace(postgres.password, "hunter2"))
    monkeypatch.setattr(doctor.time, "time", lambda: 1.0)
    skewed = finding(database_url)

    assert (good.name, good.level, bad.level, skewed.level) == ("database", "note", "problem", "note")
    assert f"127.0.0.1:{postgres.port}" in good.detail
    assert ("`fsync` off" in good.detail, "authentication failed" in bad.detail, "NTP" in skewed.detail) == (True,) * 3
    assert postgres.password not in good.detail
    assert "hunter2" not in bad.detail
