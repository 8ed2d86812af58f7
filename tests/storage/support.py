import json
import sqlite3
from contextlib import closing


def results(children):
    found = [json.loads(child.stdout.read()) for child in children]
    assert [child.wait() for child in children] == [0] * len(children)
    return found


def sql(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def corrupt_table(path, table):
    ((page,),) = sql(path, "SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    ((size,),) = sql(path, "PRAGMA page_size")
    overwrite(path, (page - 1) * size, b"\xee" * size)


def count_sqlite_steps(monkeypatch):
    """Count SQLite's virtual machine steps on connections opened from here on, to measure cost without a clock."""
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_progress_handler(lambda: steps.append(1), 1)
        return db

    monkeypatch.setattr(sqlite3, "connect", counting)
    return steps
