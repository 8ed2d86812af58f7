"""The ports of the event log and the views, which ``worksworn.ports`` re-exports.

They have their own module so that a command that only reads can import them without loading the domain's rules.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from attrs import field, frozen

from worksworn.domain.events import Record
from worksworn.projections.rows import Query, ViewUpdate

if TYPE_CHECKING:
    from worksworn.domain.world import State

Json = Any
"""A value that JSON can represent."""


@frozen
class Receipt:
    """The result of a command that was accepted."""

    id: str
    """The id of what the command created or changed."""
    position: int
    """The log's position after the command."""
    existed: bool = field(default=False, eq=False)
    """True if a ``CreateTask`` made no task, because its issue has an open one. A repeated request says so only
    if a field is ``ignored``."""
    ignored: tuple[str, ...] = field(default=(), eq=False)
    """If the task ``existed``: the command's fields that it does not match. ``issue`` means that the issue's text has
    changed since."""


@frozen
class Request:
    """An accepted command, stored so that sending it again returns the same ``Receipt``."""

    id: str
    """The request id."""
    digest: str
    """A hash of the command, which distinguishes a repeat from a different command under the same id."""
    answer: str
    """The ``id`` of the command's ``Receipt``."""


@frozen
class Snapshot:
    """The cached state of one stream, which saves replaying its earlier events."""

    state: State
    """The aggregate. Its type is private: use ``LogCodec`` to convert a snapshot to bytes and back."""
    version: int
    """The version of the stream that ``state`` reflects."""
    position: int
    """A log position at which the stream had that version."""


class EventLog(Protocol):
    """The append-only store of events, which is the engine's only source of truth.

    Each record has a position in the whole log, and a version in its stream. A stream's versions count up from 1.
    """

    @property
    def identity(self) -> str:
        """A string that differs between any two logs, and never changes."""

    def head(self) -> int:
        """Return the last position, which is always the end of a complete transaction."""

    def append(self, request: Request, records: Sequence[Record], read: Mapping[str, int], seen: int) -> int | None:
        """Store the records and the request atomically and durably, and return the new head.

        The request takes a position of its own, after its records. ``read`` maps streams to the versions that they had
        at position ``seen``. If one of them is no longer at that version, or if the request's id is already taken,
        store nothing and return None.
        """

    def request(self, id: str) -> tuple[Request, int] | None:
        """Return the accepted request with this id and its position, or None if there is none."""

    def records(self, after: int, upto: int, limit: int) -> Sequence[Record]:
        """Return the first ``limit`` records with ``after < position <= upto``.

        Once a head has been seen, no new record ever appears at or before that position.
        """

    def stream(self, name: str, after_version: int, upto: int) -> Sequence[Record]:
        """Return the stream's records with ``version > after_version`` and ``position <= upto``, in order."""

    def snapshot(self, stream: str) -> Snapshot | None:
        """Return the stream's newest snapshot that this release can read, or None. Losing a snapshot loses no data."""

    def save_snapshot(self, stream: str, snapshot: Snapshot) -> None:
        """Store a snapshot of the stream."""

    def problems(self) -> Sequence[str]:
        """Scan the storage itself for damage, and return a description of each problem found."""

    def close(self) -> None:
        """Release this object's resources, such as connections."""


LogRow = tuple[str, int, str, bytes]
"""An event or a receipt in the encoding that all back ends share: its stream, version, topic and state."""


@runtime_checkable
class MovableLog(Protocol):
    """Optional methods of an ``EventLog`` adapter, which export and import need."""

    def rows(self, after: int, upto: int, limit: int) -> Sequence[tuple[int, LogRow]]:
        """Return the first ``limit`` rows with ``after < position <= upto``, each with its position."""

    def restore(self, rows: Iterable[LogRow]) -> bool:
        """Store the rows atomically, durably and in order, at new positions. Return False if the log is not empty.

        Refuses an unreadable row with ``invalid_export`` or ``export_too_new``, before taking the next from ``rows``.
        """


class Views(Protocol):
    """Stores the rows of the views. The store is disposable, because the engine can rebuild it from the log.

    Each row belongs to a ``view``, and is sorted by ``rank`` within its ``bucket``.

    Do not share one store between running processes of different releases: each would keep resetting the other's rows.
    """

    def checkpoint(self) -> tuple[str, int]:
        """Return the source of the rows, which identifies their log, and the last position that they reflect."""

    def reset(self, source: str) -> None:
        """Delete every row, and set the checkpoint to position 0 of ``source``."""

    def advance(self, old: tuple[str, int], position: int, update: ViewUpdate) -> bool:
        """If the checkpoint is still ``old``, atomically apply the update and set the checkpoint to ``position``.

        Return whether the update was applied.
        """

    def page(self, query: Query) -> tuple[int, list[Json]]:
        """Return how many rows match the query, and the documents of the requested page."""

    def keys(self, view: str, prefix: str, limit: int) -> list[str]:
        """Return the view's first ``limit`` keys that start with ``prefix``, in sorted order."""

    def positions(self, subject: str, after: int, limit: int) -> list[int]:
        """Return the first ``limit`` log positions above ``after`` on the subject's timeline, in order."""

    def dump(self) -> Iterator[tuple[object, ...]]:
        """Yield everything that is stored, in an order that depends only on the content."""

    def close(self) -> None:
        """Release this object's resources, such as connections."""


@runtime_checkable
class IndexedViews(Protocol):
    """Optional methods of a ``Views`` adapter. Without them, the engine gets the same answers from more rows."""

    def buckets(self, view: str) -> list[str]:
        """Return each of the view's buckets that has a row, in sorted order."""

    def page_with_all(self, query: Query, terms: Sequence[str]) -> tuple[int, list[Json]]:
        """Return what ``page`` would, if only the rows existed in which a search finds each of up to 100 ``terms``."""
