"""An in-memory event log."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import count
from operator import attrgetter
from threading import Lock

from worksworn.domain.events import Record
from worksworn.ports import Request, Snapshot

_position = attrgetter("position")
_serials = count(1)


class MemoryLog:
    """A fake ``EventLog`` port. It stores the objects that it is given, without serialising them.

    ``identity`` defaults to a name that is unique within this process.
    """

    def __init__(self, identity: str | None = None) -> None:
        self._identity = identity or f"memory-{next(_serials)}"
        self._lock = Lock()
        self._head = 0
        self._ids = 0
        self._records: list[Record] = []
        self._streams: dict[str, list[Record]] = {}
        self._requests: dict[str, tuple[Request, int]] = {}
        self._snapshots: dict[str, Snapshot] = {}

    @property
    def identity(self) -> str:
        return self._identity

    def new_id(self) -> str:
        """Return the next id in a sequence that all engines on this log share, so that their ids never collide."""
        with self._lock:
            self._ids += 1
            return f"{self._ids:020x}"

    def head(self) -> int:
        return self._head

    def append(self, request: Request, records: Sequence[Record], read: Mapping[str, int], seen: int) -> int | None:
        with self._lock:
            if request.id in self._requests or any(len(self._streams.get(s, ())) != v for s, v in read.items()):
                return None
            for position, r in enumerate(records, self._head + 1):
                record = Record(position, r.version, r.event, r.at, r.actor, r.request_id, r.cause, r.task_id)
                self._records.append(record)
                self._streams.setdefault(record.event.stream, []).append(record)
            self._head += len(records) + 1
            self._requests[request.id] = request, self._head
            return self._head

    def request(self, id: str) -> tuple[Request, int] | None:
        with self._lock:
            return self._requests.get(id)

    def records(self, after: int, upto: int, limit: int) -> Sequence[Record]:
        with self._lock:
            first = bisect_right(self._records, after, key=_position)
            end = bisect_right(self._records, upto, key=_position)
            return self._records[first : min(end, first + max(limit, 0))]

    def stream(self, name: str, after_version: int, upto: int) -> Sequence[Record]:
        with self._lock:
            records = self._streams.get(name, [])
            return records[max(after_version, 0) : bisect_right(records, upto, key=_position)]

    def snapshot(self, stream: str) -> Snapshot | None:
        return self._snapshots.get(stream)

    def save_snapshot(self, stream: str, snapshot: Snapshot) -> None:
        with self._lock:
            if snapshot.version >= self._snapshots.get(stream, snapshot).version:
                self._snapshots[stream] = snapshot

    def problems(self) -> Sequence[str]:
        with self._lock:
            return [
                f"the versions of {name} do not count up from 1"
                for name, records in self._streams.items()
                if any(record.version != version for version, record in enumerate(records, 1))
            ]

    def close(self) -> None:
        """Do nothing, so that the content stays usable."""
