"""Loads the state of any stream at any log position, through a cache that follows the log.

All the reads of one rule are at one position, so a rule never sees half of another process's transaction.
"""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from threading import Lock

from worksworn.domain.events import Record
from worksworn.domain.world import State, World, evolve
from worksworn.ports import EventLog, Snapshot

CACHED_STREAMS = 4096
SNAPSHOT_EVERY = 100
PAGE = 2000
_USUAL_COMMAND = 32
"""Few commands write more events than this."""


class StateAt(World):
    """The state of every aggregate at ``position``. It records which streams were read, for the commit to check."""

    def __init__(self, cache: "StateCache", position: int) -> None:
        super().__init__(self._read)
        self.position = position
        self._states = cache
        self._seen: dict[str, Snapshot | None] = {}

    def _read(self, stream: str) -> State | None:
        if stream not in self._seen:
            self._seen[stream] = self._states.load(stream, self.position)
        seen = self._seen[stream]
        return seen.state if seen else None

    def versions(self) -> dict[str, int]:
        return {stream: seen.version if seen else 0 for stream, seen in self._seen.items()}


class StateCache:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._lock = Lock()
        # Each entry is the state at `_cached_at`. None stands for a stream that does not exist.
        self._cache: OrderedDict[str, Snapshot | None] = OrderedDict()
        self._cached_at = 0

    def now(self) -> StateAt:
        with self._lock:
            head = self._log.head()
            if head != self._cached_at:
                self._follow(head)
        return StateAt(self, head)

    def at(self, position: int) -> StateAt:
        """Return the state after the command that ``position`` belongs to."""
        head = self._log.head()
        position = min(max(position, 0), head)
        # Move to the end of the transaction, since the state in the middle of one never existed.
        records = self._log.records(position - 1, head, _USUAL_COMMAND)
        if len(records) == _USUAL_COMMAND and records[-1].request_id == records[0].request_id:
            records = self._log.records(position - 1, head, PAGE)
        if records and records[0].position == position:
            position = max(record.position for record in records if record.request_id == records[0].request_id)
        return StateAt(self, position)

    def _follow(self, head: int) -> None:
        if self._cache and 0 < head - self._cached_at <= PAGE:
            for record in self._log.records(self._cached_at, head, PAGE):
                if (stream := record.event.stream) in self._cache:
                    self._cache[stream] = _applied(self._cache[stream], record)
        else:
            self._cache.clear()
        self._cached_at = head

    def load(self, stream: str, position: int) -> Snapshot | None:
        with self._lock:
            if position <= self._cached_at and stream in self._cache:
                cached = self._cache[stream]
                if cached is None or cached.position <= position:
                    self._cache.move_to_end(stream)
                    return cached
        loaded = self._replay(stream, position)
        with self._lock:
            if position == self._cached_at:
                self._keep(stream, loaded)
        return loaded

    def _replay(self, stream: str, position: int) -> Snapshot | None:
        current = self._log.snapshot(stream)
        if current and current.position > position:
            current = None
        for record in self._log.stream(stream, current.version if current else 0, position):
            current = _applied(current, record)
        return current

    def _keep(self, stream: str, snapshot: Snapshot | None) -> None:
        self._cache[stream] = snapshot
        if len(self._cache) > CACHED_STREAMS:
            self._cache.popitem(last=False)

    def committed(self, seen: int, before: Mapping[str, int], written: Mapping[str, Snapshot], head: int) -> None:
        """Cache the states that a commit produced, which saves reading them back, and store snapshots that are due."""
        count = sum(snapshot.version - before[stream] for stream, snapshot in written.items())
        with self._lock:
            if self._cached_at == seen == head - count - 1:
                self._cached_at = head
                for stream, snapshot in written.items():
                    self._keep(stream, snapshot)
        for stream, snapshot in written.items():
            if snapshot.version // SNAPSHOT_EVERY > before[stream] // SNAPSHOT_EVERY:
                self._log.save_snapshot(stream, snapshot)


def pages(log: EventLog, after: int, upto: int) -> Iterator[list[Record]]:
    while page := list(log.records(after, upto, PAGE)):
        yield page
        after = page[-1].position


def _applied(current: Snapshot | None, record: Record) -> Snapshot:
    return Snapshot(evolve(current.state if current else None, record.event), record.version, record.position)
