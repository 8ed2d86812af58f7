"""``LogCodec``, which serialises records and snapshots for a host's own ``EventLog``."""

import shutil
from contextlib import closing

import pytest

import worksworn as ww
from tests.release.golden import FOLDER
from worksworn.adapters.log import SqliteLog
from worksworn.adapters.log.codec import SNAPSHOT_VERSION
from worksworn.domain.aggregates.session_slots import Slots
from worksworn.ports import Snapshot

STORED = b'3 slots.freed@1 [1.5,"human","a b","r","end_work",null,{"id":"all","session":"s \xc3\xa9"}]'


def test_every_type_of_event_comes_back_as_it_was(tmp_path):
    shutil.copyfile(FOLDER / "1" / "log.sqlite", tmp_path / "log.sqlite")
    with closing(SqliteLog(tmp_path)) as log:
        records = log.records(0, log.head(), 10**6)

    assert records
    assert [ww.LogCodec.load_record(ww.LogCodec.dump_record(r), r.position) for r in records] == records


def test_the_bytes_of_a_record_stay_readable():
    record = ww.LogCodec.load_record(STORED, 9)

    assert (record.position, record.version, record.actor, record.event.session) == (
        9,
        3,
        ww.Actor("human", "a b"),
        "s é",
    )


@pytest.mark.parametrize(
    ("stored", "code"),
    [(b"", "log_damaged"), (STORED[:-5], "log_damaged"), (STORED.replace(b"@1", b"@99"), "log_too_new")],
)
def test_a_record_that_cannot_be_read_says_why(stored, code):
    with pytest.raises(ww.StorageFault) as caught:
        ww.LogCodec.load_record(stored, 9)

    assert caught.value.code == code


def test_a_snapshot_comes_back_unless_it_is_cut_or_of_another_shape():
    snapshot = Snapshot(Slots(("a b",)), 100, 250)
    stored = ww.LogCodec.dump_snapshot(snapshot)

    assert ww.LogCodec.load_snapshot(stored, "slots/all") == snapshot
    for other in b"", stored[:-3], stored.replace(b" %d-" % SNAPSHOT_VERSION, b" 0-"):
        assert ww.LogCodec.load_snapshot(other, "slots/all") is None
