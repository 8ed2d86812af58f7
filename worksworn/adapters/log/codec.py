"""Encodes records, receipts and snapshots as rows for any database. All later releases must be able to read the rows.

A row consists of a stream, a version, a topic and a state. An event's topic is ``NAME@VERSION``. Its state is the JSON
array ``[at, actor's kind, actor's id, request id, cause, task id, event]``, so each row can be decoded on its own.
Default values are stored explicitly, so that changing a default does not change history. Every string round-trips,
including NUL characters and lone surrogates.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from hashlib import sha256
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast, get_args

import attrs

from worksworn.domain.errors import Refused
from worksworn.domain.events import EVENT_TYPES, SYSTEM, Actor, Event, Record
from worksworn.storage_ports import Request

if TYPE_CHECKING:
    from cattrs import Converter

    from worksworn.domain.world import State

StoredRow = tuple[str, int, str, bytes]
Upcaster = Callable[[dict[str, Any]], dict[str, Any]]

UPCASTERS: dict[tuple[str, int], Upcaster] = {}
"""Maps an event's name and version to a function that converts its fields to the next version."""

SNAPSHOT_VERSION = 5
"""Increase this when an ``evolve`` function gives old events a different result.

Changes to the fields of a state class are detected automatically.
"""

RECEIPT = "request@1"
"""The topic of the row that ends each transaction and records its request."""

_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
_from_json = json.JSONDecoder().decode


class Unreadable(Exception):
    """A row is corrupt: no release would have written it."""


class TooNew(Unreadable):
    """A row holds an event whose name or version this release does not know."""


def stream_key(name: str) -> str:
    """Escape a stream's name to printable ASCII that any database can index. Different names get different keys."""
    return name.encode("unicode_escape").decode()


def receipt_key(request_id: str) -> str:
    return stream_key(f"request/{request_id}")


def request_id_of(key: str) -> str:
    """Return the request id in a receipt's key. This is the inverse of ``receipt_key``."""
    return key.removeprefix("request/").encode().decode("unicode_escape")


def encode_receipt(request: Request) -> StoredRow:
    return receipt_key(request.id), 1, RECEIPT, _dump([request.digest, request.answer])


def decode_receipt(request_id: str, state: bytes) -> Request:
    try:
        digest, answer = _load(state)
    except Exception as error:
        raise Unreadable(f"the receipt of request {request_id!r} cannot be read") from error
    return Request(request_id, digest, answer)


def encode_record(record: Record) -> StoredRow:
    """Encode a record as a row.

    Refuses with ``unstorable_event`` if the row could not be decoded again, because rows are never removed from the
    log.
    """
    event, actor = record.event, record.actor
    kind: type = type(event)
    topic = f"{event.NAME}@{event.VERSION}"
    try:
        fields = _writer(kind)(event)
        _event_reader(topic)(fields)
        state = _dump([record.at, actor.kind, actor.id, record.request_id, record.cause, record.task_id, fields])
    except Exception as error:
        message = f"Cannot store the event {topic} of {event.id!r}: one of its values has the wrong type ({error})."
        raise Refused("unstorable_event", message) from error
    return stream_key(event.stream), record.version, topic, state


def decode_record(position: int, version: int, topic: str, state: bytes) -> Record:
    """Decode a row, upcasting an event of an older version. Raises ``TooNew`` or ``Unreadable``."""
    try:
        read = _event_reader(topic)
        at, kind, who, request_id, cause, task_id, fields = _load(state)
        event = read(fields)
    except TooNew:
        raise
    except Exception as error:  # cattrs passes on any exception from a field's constructor.
        raise Unreadable(f"the record at position {position} cannot be read ({error})") from error
    actor = SYSTEM if kind == "system" and not who else Actor(kind, who)
    return Record(position, version, event, at, actor, request_id, cause, task_id)


def encode_state(state: State) -> bytes:
    kind: type = type(state)
    return _dump(_writer(kind)(state))


def decode_state(stream: str, shape: str, stored: bytes) -> State | None:
    """Decode a snapshot's state. Return None if it is corrupt, or if its class has changed since it was written."""
    try:
        kind: type = _domain().KINDS[stream.partition("/")[0]].state
        state: State | None = _reader(kind)(_load(stored), kind) if shape == shape_of(kind) else None
    except Exception:  # The caller can replay the events instead, which only takes longer.
        return None
    return state


def shape_of(kind: type) -> str:
    """Return a fingerprint of a state class: its fields, their types and defaults, and ``SNAPSHOT_VERSION``."""
    return f"{SNAPSHOT_VERSION}-{_fingerprint(kind)}"


@cache
def _fingerprint(kind: type) -> str:
    return sha256("\n".join(_describe(kind, set())).encode()).hexdigest()[:16]


def _describe(annotation: Any, seen: set[type]) -> Iterator[str]:
    for argument in get_args(annotation):
        yield from _describe(argument, seen)
    if isinstance(annotation, type) and attrs.has(annotation) and annotation not in seen:
        seen.add(annotation)
        for field in attrs.fields(attrs.resolve_types(annotation)):
            # Defaults affect the state that `evolve` builds. Factories are skipped, as their repr has a memory address.
            default = None if hasattr(field.default, "factory") else field.default
            # Leave module paths out, so that moving a class keeps its snapshots.
            kind = re.sub(r"\bworksworn\.[\w.]*\.", "", repr(field.type))
            yield f"{annotation.__name__}.{field.name}: {kind} = {default!r}"
            yield from _describe(field.type, seen)


@cache
def _event_reader(topic: str) -> Callable[[dict[str, Any]], Event]:
    _domain()
    name, number = topic.rsplit("@", 1)
    version, kind = int(number), EVENT_TYPES.get(name)
    if kind is None or version > kind.VERSION:
        raise TooNew(f"it contains version {version} of the event {name!r}")
    steps = [UPCASTERS[name, older] for older in range(version, kind.VERSION)]
    structure = _reader(cast("type", kind))

    def read(fields: dict[str, Any]) -> Event:
        for step in steps:
            fields = step(fields)
        event: Event = structure(fields, kind)
        return event

    return read


@cache
def _reader(kind: type) -> Callable[[Mapping[str, Any], type], Any]:
    return _converter().get_structure_hook(kind)


@cache
def _writer(kind: type) -> Callable[[Any], Any]:
    return _converter().get_unstructure_hook(kind)


# The domain and cattrs are imported lazily, because a reader whose views are up to date never decodes a row.


def _domain() -> ModuleType:
    """Import the whole domain, which registers every event class in ``EVENT_TYPES``."""
    return import_module("worksworn.domain.world")


@cache
def _converter() -> Converter:
    from cattrs import Converter

    return Converter(detailed_validation=False, forbid_extra_keys=True)


def _dump(value: object) -> bytes:
    return _to_json(value).encode("utf-8", "surrogatepass")


def _load(stored: bytes) -> Any:
    return _from_json(stored.decode("utf-8", "surrogatepass"))
