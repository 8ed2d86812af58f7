"""Sample records and rows for the storage contract tests, and the concurrent workloads that those tests run."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from worksworn.domain.aggregates.session import ProgressReported
from worksworn.domain.events import SYSTEM, Record
from worksworn.ports import Request
from worksworn.projections.rows import Row, ViewUpdate

END = 2**62
"""A position beyond the end of any log."""
TRICKY_STRINGS = [
    "",
    "a\0b",
    "a\0c",
    "a",
    "A",
    "\udc80",
    "\\udc80",
    "\ud83d\ude00",
    "😀",
    "'; --%_\"\n",
    "1",
    "01",
    "é中",
]
"""Strings that a store might corrupt, or confuse with one another."""


def note(id, version, text="", request_id="r"):
    """Return a record with this version for the stream ``session/<id>``."""
    return Record(0, version, ProgressReported(id, text), 1.5, SYSTEM, request_id, "test", None)


def request(id):
    return Request(id, f"digest of {id}", f"answer to {id}")


def put(log, id, *records, read=None, seen=None):
    """Append the records under the request ``id``. Return the new head, or None if the append conflicted."""
    return log.append(request(id), records, read or {}, log.head() if seen is None else seen)


def version(log, id, upto=END):
    """Return the number of records in the stream ``session/<id>``."""
    return len(log.stream(f"session/{id}", 0, upto))


def append_with_retry(log, request_id):
    """Append one record to each of two streams, retrying after a conflict as the engine does.

    Returns False if another caller had already appended this request.
    """
    while log.request(request_id) is None:
        seen = log.head()
        known = version(log, "a", seen)
        records = [note(id, known + 1, request_id, request_id) for id in "ab"]
        if put(log, request_id, *records, read={"session/a": known}, seen=seen):
            return True
    return False


def append_up_to_shared_limit(log, id, stream_ids, limit):
    """Append to the stream ``id`` until the streams ``stream_ids`` have ``limit`` records in total.

    Each caller writes only its own stream, so the limit holds only if the log detects changes to streams that were
    read.
    """
    while True:
        seen = log.head()
        read = {f"session/{other}": version(log, other, seen) for other in stream_ids}
        if sum(read.values()) >= limit:
            return
        next_version = version(log, id, seen) + 1
        put(log, f"{id}-{next_version}", note(id, next_version), read=read, seen=seen)


def row(key, **fields):
    return Row(**{"view": "v", "key": key, "document": key, **fields})


def apply(views, rows, timeline=()):
    """Apply one update at the next position, and assert that the store accepts it."""
    old = views.checkpoint()
    assert views.advance(old, old[1] + 1, ViewUpdate(rows, timeline))


def catch_up(views, upto):
    """Add a row for each position up to ``upto``, and return how many this caller added."""
    added = 0
    while (old := views.checkpoint())[1] < upto:
        position = old[1] + 1
        added += views.advance(old, position, ViewUpdate({str(position): [row(str(position))]}, [("t", position)]))
    return added


def run_concurrently(count, work):
    """Call ``work(0)`` to ``work(count - 1)`` in threads that start at the same time, and return their results."""
    barrier = Barrier(count)

    def run(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))
