import json
from itertools import count
from types import NoneType
from typing import Literal, get_args, get_origin

import attrs
import pytest

from worksworn.adapters.log import codec
from worksworn.domain.aggregates.session_slots import Slots
from worksworn.domain.aggregates.subtask import SubtaskDelivered
from worksworn.domain.errors import Refused
from worksworn.domain.events import EVENT_TYPES, Event
from worksworn.domain.world import KINDS
from worksworn.ports import Snapshot
from worksworn.testing.contracts.samples import END, note, put


def sample(kind, full, numbers):
    """Return a value of a domain type: with every part set to a distinct value if ``full``, and otherwise minimal."""
    parts = get_args(kind)
    if hasattr(kind, "__supertype__"):
        return sample(kind.__supertype__, full, numbers)
    if get_origin(kind) is Literal:
        return parts[-full]
    if get_origin(kind) is tuple and parts[-1] is ...:
        return tuple(sample(parts[0], full, numbers) for _ in range(2 * full))
    if get_origin(kind) is tuple:
        return tuple(sample(part, full, numbers) for part in parts)
    if NoneType in parts:
        return sample(parts[0], full, numbers) if full else None
    if attrs.has(kind):
        return kind(**{f.alias: sample(f.type, full, numbers) for f in attrs.fields(attrs.resolve_types(kind))})
    number = next(numbers) * full
    return {str: f"é\0\udc80\ud83d\ude00{number}" * full, int: number, float: number / 7, bool: full}[kind]


@pytest.mark.parametrize("full", [True, False])
def test_every_event_type_comes_back_equal(open_log, full):
    events = [attrs.evolve(sample(kind, full, count(1)), id=name) for name, kind in EVENT_TYPES.items()]
    put(open_log(), "r", *[attrs.evolve(note("", 1), event=event) for event in events])
    assert {event.STREAM for event in events} == set(KINDS)
    assert [record.event for record in open_log().records(0, END, 1000)] == events


@pytest.mark.parametrize("full", [True, False])
def test_every_state_comes_back_equal(open_log, full):
    log = open_log()
    for stream, kind in KINDS.items():
        snapshot = Snapshot(sample(kind.state, full, count(1)), 3, 9)
        log.save_snapshot(f"{stream}/\udc80", snapshot)
        assert log.snapshot(f"{stream}/\udc80") == snapshot


def test_a_row_holds_a_name_and_a_version_and_no_class_path():
    state = b'[1.5,"system","","r","test",null,{"id":"a","note":"text"}]'
    assert codec.encode_record(note("a", 2, "text")) == ("session/a", 2, "session.progress@1", state)


@pytest.mark.parametrize("delivery", ["by pigeon", object()])
def test_an_event_that_could_not_be_read_again_is_not_stored(open_log, delivery):
    log = open_log()
    with pytest.raises(Refused) as refusal:
        put(log, "r", note("a", 1), attrs.evolve(note("", 1), event=SubtaskDelivered("s", delivery)))
    assert (refusal.value.code, log.head()) == ("unstorable_event", 0)


def test_an_old_event_passes_each_upcaster_from_its_own_version_on(monkeypatch):
    @attrs.frozen
    class Painted(Event):
        VERSION = 3
        colours: tuple[str, ...]

    monkeypatch.setitem(EVENT_TYPES, "painted", Painted)
    monkeypatch.setitem(codec.UPCASTERS, ("painted", 1), lambda old: {"id": old["id"], "colour": old["hue"]})
    monkeypatch.setitem(codec.UPCASTERS, ("painted", 2), lambda old: {"id": old["id"], "colours": [old["colour"]]})
    for version, fields in enumerate([{"hue": "red"}, {"colour": "red"}, {"colours": ["red"]}], 1):
        state = json.dumps([0, "system", "", "r", "test", None, {"id": "a", **fields}]).encode()
        assert codec.decode_record(1, 1, f"painted@{version}", state).event == Painted("a", ("red",))


def test_every_older_version_of_an_event_has_its_upcaster():
    needed = {(name, older) for name, kind in EVENT_TYPES.items() for older in range(1, kind.VERSION)}
    assert set(codec.UPCASTERS) == needed


def test_a_snapshot_of_another_release_is_ignored_and_replaced(open_log, monkeypatch):
    log = open_log()
    log.save_snapshot("slots/all", Snapshot(Slots(("old",)), 5, 5))
    monkeypatch.setattr(codec, "SNAPSHOT_VERSION", codec.SNAPSHOT_VERSION + 1)
    assert log.snapshot("slots/all") is None
    log.save_snapshot("slots/all", Snapshot(Slots(("new",)), 4, 4))
    assert log.snapshot("slots/all") == Snapshot(Slots(("new",)), 4, 4)


def test_a_shape_changes_with_any_field_however_deep_but_not_with_its_module():
    def shape(name="size", type=int, default=0, module="worksworn.here"):
        inner = attrs.make_class("Inner", {name: attrs.field(type=type, default=default)})
        inner.__module__ = module
        return codec.shape_of(attrs.make_class("Outer", {"parts": attrs.field(type=tuple[inner | None, ...])}))

    assert shape() == shape() == shape(module="worksworn.moved.there")
    assert len({shape(), shape(name="length"), shape(type=float), shape(default=1)}) == 4
