"""Export and import, between any two back ends."""

import io
import json
import random
import tracemalloc
from contextlib import ExitStack, closing

import pytest
from attrs import evolve

import worksworn as ww
from tests.engine.agents import Agents, settle, step
from tests.support import Cli, refused
from worksworn.adapters.log import SqliteLog, codec, import_rows
from worksworn.adapters.log.postgres import PostgresLog
from worksworn.adapters.postgres import Database
from worksworn.engine.maintenance import export_import
from worksworn.ports import Request
from worksworn.testing import fakes
from worksworn.testing.contracts.samples import END, TRICKY_STRINGS, note, put, request


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.full)])
def url(request):
    return request.getfixturevalue("database_url") if request.param == "postgres" else None


@pytest.fixture
def local(tmp_path):
    with ExitStack() as opened:
        yield lambda name: opened.enter_context(closing(SqliteLog(tmp_path / name)))


@pytest.fixture
def target(url, local):
    with closing(PostgresLog(Database(url)) if url else local("target")) as log:
        yield log


@pytest.fixture
def lines(local):
    """Return an export's lines: a header, three transactions of one record and one receipt each, and the end."""
    source = local("source")
    for number in 1, 2, 3:
        put(source, f"r{number}", note("a", number, f"text {number}"))
    return exported(source).splitlines(keepends=True)


def exported(log):
    export_import.export_log(log, out := io.BytesIO())
    return out.getvalue()


def imported(log, data):
    return export_import.import_log(log, io.BytesIO(data))


class Rows:
    """A fake log with arbitrary rows, to imitate a damaged log or one from a newer release."""

    def __init__(self, count, row_at):
        self.head, self._row_at = lambda: count, row_at

    def restore(self, rows):
        return False

    def rows(self, after, upto, limit):
        return [(number + 1, self._row_at(number)) for number in range(after, min(upto, after + limit))]


def record(version):
    return codec.encode_record(note("a", version))


def receipt(id):
    return codec.encode_receipt(request(id))


def test_a_task_moves_with_its_history_and_receipts_and_goes_on(url, tmp_path, project):
    command = ww.CreateTask("Move me", workspace=str(project), confirm=True, subtasks=(step("one"),))
    config = ww.Config(sandbox="off")
    with ww.open_engine(tmp_path / "old", config) as old:
        task = old.send(command, request_id="r1").id
        events, count = list(old.events()), old.export_log(out := io.BytesIO())

    with ww.open_engine(tmp_path / "new", evolve(config, database_url=url), agents=Agents()) as new:
        assert not any(column.total for column in new.board().columns)
        assert new.import_log(io.BytesIO(out.getvalue())) == count == len(events) + 1
        assert [evolve(event, position=0) for event in new.events()] == [evolve(e, position=0) for e in events]
        assert new.send(command, request_id="r1") == ww.Receipt(task, new.position)
        refused("request_id_reused", new.send, evolve(command, title="Another"), request_id="r1")
        settle(new)
        assert (new.task(task).status, new.verify().problems) == ("review", ())


def test_any_string_survives_the_way_there_and_back(target, local):
    # The longest allowed request id, in characters that have long escapes and do not compress.
    longest = "".join(map(chr, random.Random(1).sample(range(0x20000, 0x2A000), 500)))
    source, back, texts = local("source"), local("back"), [*TRICKY_STRINGS, "\u2028\r", longest]
    for text in texts:
        source.append(Request(text, text, text), [note(text, 1, text, text)], {}, 0)

    imported(target, data := exported(source))
    imported(back, exported(target))

    assert data.isascii()
    assert back.records(0, END, 100) == source.records(0, END, 100)
    assert [target.request(text)[0] for text in texts] == [Request(text, text, text) for text in texts]
    assert put(target, longest) is put(target, "skewed", read={f"session/{longest}": 0}, seen=0) is None


def test_crlf_a_byte_order_mark_and_a_last_blank_line_change_nothing(target, lines):
    clean = b"".join(lines)

    assert imported(target, b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n") + b"\r\n") == 6
    assert exported(target) == clean


def test_a_faulty_file_is_refused_with_its_line_and_leaves_the_log_empty(target, lines, monkeypatch):
    monkeypatch.setattr(import_rows, "BATCH", 1)
    monkeypatch.setattr(export_import, "LINE_BYTES", 1000)
    first, newer = record(1), ("session/a", 2, "session.progress_reported@99", b"[]")

    def of(*rows):
        return [exported(Rows(len(rows), rows.__getitem__))]

    faulty = [
        ([], 1, "invalid_export"),
        (lines[1:], 1, "invalid_export"),
        (["".join(line.decode() for line in lines).encode("utf-16")], 1, "invalid_export"),
        ([b'{"worksworn_export": 2}\n', *lines[1:]], 1, "export_too_new"),
        (lines[:5], 6, "invalid_export"),
        (lines[:-1], 8, "invalid_export"),
        ([*lines[:5], lines[5][:30]], 6, "invalid_export"),
        ([*lines[:5], lines[-1]], 6, "invalid_export"),
        ([*lines[:3], *lines[5:]], 4, "invalid_export"),
        ([*lines[:4], *lines[3:]], 5, "invalid_export"),
        ([line.replace(b"text 2", b"text 9") for line in lines], 4, "invalid_export"),
        ([*lines[:3], b"[1]\n"], 4, "invalid_export"),
        ([*lines[:3], b" " * 1001], 4, "invalid_export"),
        (lines * 2, 9, "invalid_export"),
        (of(first, newer, receipt("r")), 3, "export_too_new"),
        (of(first, (*record(2)[:3], b"[1]"), receipt("r")), 3, "invalid_export"),
        (of(first, ("session/b", *first[1:]), receipt("r")), 3, "invalid_export"),
        (of(first, first, receipt("r")), 3, "invalid_export"),
        (of(first, record(3), receipt("r")), 6, "invalid_export"),
        (of(first), 4, "invalid_export"),
    ]
    for parts, line, code in faulty:
        assert refused(code, imported, target, b"".join(parts)).startswith(f"Cannot import line {line}:"), parts
        assert target.head() == 0
    assert imported(target, b"".join(lines)) == 6


def test_a_log_with_a_history_takes_no_import(target, lines):
    head = put(target, "mine")

    refused("log_not_empty", imported, target, b"".join(lines))
    assert target.restore([receipt("r")]) is False
    assert target.head() == head


def test_a_log_of_ones_own_that_cannot_be_moved_says_so():
    refused("log_not_movable", fakes.fake_engine().export_log, io.BytesIO())


def test_memory_does_not_grow_with_the_log(local, tmp_path, monkeypatch):
    monkeypatch.setattr(import_rows, "BATCH", 5)
    monkeypatch.setattr(export_import, "PAGE", 5)
    source, target = local("source"), local("target")
    for number in range(10):
        put(source, f"r{number}", *(note(str(number), version, "x" * 50_000) for version in range(1, 21)))

    tracemalloc.start()
    try:
        with open(tmp_path / "log.jsonl", "w+b") as file:
            export_import.export_log(source, file)
            size = file.tell()
            file.seek(0)
            assert export_import.import_log(target, file) == 210
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < size / 4


def test_the_commands_move_a_log_through_a_pipe(cli, url, tmp_path):
    task = cli("add", "Move me", "--request-id", "r1")
    other = Cli(tmp_path / "other", cli.folder)
    other.home.mkdir()
    (other.home / "config.toml").write_text(f'database_url = "{url}"' if url else "")

    answer, stderr = other.start("import", "--json", stdin=cli.start("export").stdout).communicate(timeout=240)

    assert (json.loads(answer)["rows"] > 0, stderr) == (True, "")
    assert other("add", "Move me", "--request-id", "r1")["id"] == task["id"]
    other.end_what_it_started()
