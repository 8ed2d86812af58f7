"""Compares durable commands and replay, per CPU second, with bare sqlite3 and a stock eventsourcing Aggregate.

worksworn validates each command, applies the real rules and stores the events. The two baselines receive the resulting
events as ready-made dictionaries, and only store them. All three write a command's events and its receipt in one
transaction, with WAL and ``synchronous=FULL``. Replay reads each stream in full, with no snapshot or cache.
"""

import json
import sqlite3
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import count, groupby
from pathlib import Path
from statistics import median
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event

import worksworn as ww
from benchmarks.history import complete_task
from benchmarks.measuring import report, seconds
from worksworn.adapters.log import SqliteLog
from worksworn.engine.write.state_cache import StateCache

TASKS, ROUNDS = 20, 9

cpu = partial(seconds, clock=time.process_time)

Written = list[tuple[str, int, str, list[Any]]]
"""One command's rows: stream, version, topic and state. The last row is its receipt."""


class Ours:
    def __init__(self, folder: Path) -> None:
        # Both engines generate the same ids, so commands recorded on the first can be timed on the second.
        self._author, self.engine = (
            ww.open_engine(folder / home, new_id=partial(next, map(str, count()))) for home in ("author", "timed")
        )
        self.log, self._folder = SqliteLog(folder / "timed"), folder

    def work(self) -> tuple[float, list[Written]]:
        start, sent = self.engine.position, {}

        def send(command: ww.Command) -> str:
            sent[request_id := f"request-{self._author.position}"] = command
            return self._author.send(command, request_id=request_id).id

        for number in range(TASKS):
            complete_task(self._author, self._folder, number, send)
        spent = cpu(lambda: [self.engine.send(command, request_id=key) for key, command in sent.items()])
        commands: list[Written] = [[]]
        for _, (stream, version, topic, state) in self.log.rows(start, self.log.head(), 2**31):
            commands[-1].append((stream, version, topic, json.loads(state)))
            commands += [[]] * stream.startswith("request/")
        return spent, commands[:-1]

    def replay(self, streams: list[str]) -> None:
        world = StateCache(self.log).now()
        for stream in streams:
            assert world.read(stream)


class Bare:
    def __init__(self, folder: Path) -> None:
        self._db = sqlite3.connect(folder / "bare.sqlite")
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE events (stream TEXT, version INTEGER, topic TEXT, state BLOB, PRIMARY KEY (stream, version))"
        )

    def write(self, commands: list[Written]) -> None:
        for rows in commands:
            with self._db:
                encoded = [(*row, json.dumps(state).encode()) for *row, state in rows]
                self._db.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", encoded)


class Stream(Aggregate):
    @staticmethod
    def create_id(name: str) -> UUID:
        return uuid5(NAMESPACE_URL, name)

    def __init__(self, name: str, topic: str, state: list[Any]) -> None:
        self.fields = dict(state[-1]) if isinstance(state[-1], dict) else {"answer": state}

    @event("Happened")
    def happen(self, topic: str, state: list[Any]) -> None:
        self.fields.update(state[-1])


class Stock:
    def __init__(self, folder: Path) -> None:
        settings = {"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": str(folder / "stock.sqlite")}
        self._cached = Application[UUID]({**settings, "AGGREGATE_CACHE_MAXSIZE": "4096"})
        self._uncached = Application[UUID](settings)

    def write(self, commands: list[Written]) -> None:
        for rows in commands:
            changed: dict[str, Stream] = {}
            for name, version, topic, state in rows:
                if version == 1:
                    changed[name] = Stream(name, topic, state)
                    continue
                changed[name] = changed.get(name) or self._cached.repository.get(Stream.create_id(name))
                changed[name].happen(topic, state)
            self._cached.save(*changed.values())

    def replay(self, streams: list[UUID]) -> None:
        for stream in streams:
            assert self._uncached.repository.get(stream)


def main() -> None:
    rounds = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ours, bare, stock = Ours(folder), Bare(folder), Stock(folder)
        for _ in range(ROUNDS):
            spent, commands = ours.work()
            writing = spent, cpu(partial(bare.write, commands)), cpu(partial(stock.write, commands))
            # Leave out the slots stream: it spans all rounds, and worksworn has snapshots of it.
            events = sorted(row[0] for rows in commands for row in rows[:-1] if not row[0].startswith("slots/"))
            streams = [stream for stream, _ in groupby(events)]
            ids = list(map(Stream.create_id, streams))
            rounds.append((*writing, cpu(partial(ours.replay, streams)), cpu(partial(stock.replay, ids))))
        with closing(ours.log), ours.engine as engine:
            assert engine.verify().ok
    each = [median(column) for column in zip(*rounds, strict=True)]
    print("Commands a CPU second: ours {:,.0f}, bare {:,.0f}, stock {:,.0f}".format(*(len(commands) / s for s in each)))
    print("Events replayed a CPU second: ours {:,.0f}, stock {:,.0f}".format(*(len(events) / s for s in each[3:])))
    report("Durable commands, over sqlite3 and json", median(r[1] / r[0] for r in rounds), at_least=0.3)
    report("Durable commands, over a stock Aggregate with its cache", median(r[2] / r[0] for r in rounds), at_least=1)
    report("Replay, over that Aggregate", median(r[4] / r[3] for r in rounds), at_least=2)


if __name__ == "__main__":
    main()
