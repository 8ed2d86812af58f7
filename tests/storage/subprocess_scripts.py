"""Functions that the tests run in other processes. Each takes a home, and its result is printed as JSON."""

import asyncio
import json
import os
import resource
import sys
import threading
from itertools import count
from pathlib import Path

from worksworn.adapters.clock import AsyncioScheduler
from worksworn.adapters.leases import FileLeases
from worksworn.adapters.log import SqliteLog
from worksworn.adapters.sqlite_views import SqliteViews
from worksworn.domain.aggregates.session_slots import Slots
from worksworn.domain.errors import StorageFault
from worksworn.ports import Snapshot
from worksworn.projections.rows import Query
from worksworn.testing.contracts import samples


def send_the_same_requests(home, requests):
    log = SqliteLog(home)
    return log.identity, sum(samples.append_with_retry(log, f"r{number}") for number in range(int(requests)))


def race_for_slots(home, places):
    log = SqliteLog(home)
    id = next(id for id in "abcd" if samples.put(log, f"named {id}"))
    samples.append_up_to_shared_limit(log, id, "abcd", int(places))


def write_forever(home, name):
    log = SqliteLog(home)
    for number in count():
        samples.append_with_retry(log, f"{name}-{number}")
        print(f"{name}-{number}", flush=True)


def write_and_exit_without_closing(home):
    log = SqliteLog(home)
    samples.append_with_retry(log, "last")
    print("null", flush=True)
    os._exit(0)


def fill_the_disk(home):
    log = SqliteLog(home)
    samples.put(log, "before", samples.note("a", 1))
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, unlimited[1]))
    code = _fault_of(lambda: samples.put(log, "big", samples.note("a", 2), samples.note("b", 1, "x" * 200_000)))
    log.save_snapshot("slots/all", Snapshot(Slots(("x" * 200_000,)), 1, 1))
    stored = [samples.version(log, "a"), samples.version(log, "b"), log.request("big"), log.snapshot("slots/all")]
    resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
    return code, stored, bool(samples.put(log, "big", samples.note("a", 2)))


def write_without_permission(home):
    # Trigger the lazy imports before dropping privileges, while this process can still read the modules.
    samples.append_with_retry(SqliteLog(home / "warm-up"), "r")
    if os.geteuid() == 0:
        os.seteuid(65534)
    log = SqliteLog(home / "read-only")
    samples.put(log, "before", samples.note("a", 1))
    log.close()
    (home / "read-only/log.sqlite").chmod(0o400)
    log = SqliteLog(home / "read-only")
    code = _fault_of(lambda: samples.put(log, "after", samples.note("a", 2)))
    return code, samples.version(log, "a")


def try_to_open(home):
    return _fault_of(lambda: SqliteLog(home))


def catch_up(home, upto):
    views = SqliteViews(home)
    return samples.catch_up(views, int(upto))


def catch_up_until_stopped(home, upto):
    views = SqliteViews(home)
    while not (home / "stop").exists():
        samples.catch_up(views, int(upto))
        total, documents = views.page(Query("v"))
        assert total == len(documents)


def renew_heartbeats(home, times):
    leases = FileLeases(home)
    for number in range(int(times)):
        leases.renew(["shared", f"own/{os.getpid()}"], 1000.0 + number)
        assert 1000 <= leases.expiries()["shared"] < 1000 + int(times)


def block_and_exit(home):
    global kept
    kept = AsyncioScheduler()
    before = threading.active_count()
    asyncio.run(kept.blocking(lambda: None))
    return before


def _fault_of(call):
    try:
        call()
    except StorageFault as fault:
        return fault.code


if __name__ == "__main__":
    print("ready", flush=True)
    sys.stdin.read()
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])))
