"""Converts records and snapshots to and from bytes, for a host that implements its own ``EventLog``."""

from worksworn.adapters.log import codec
from worksworn.domain.errors import StorageFault
from worksworn.domain.events import Record
from worksworn.storage_ports import Snapshot


class LogCodec:
    """Serialises records and snapshots for a custom ``EventLog``.

    Records that one release dumps can be loaded by every later release.
    """

    @staticmethod
    def dump_record(record: Record) -> bytes:
        """Return the record as bytes, without its position, which the log assigns.

        Refuses with ``unstorable_event`` if a field of the event has the wrong type.
        """
        _, version, topic, state = codec.encode_record(record)
        return b"%d %s %s" % (version, topic.encode(), state)

    @staticmethod
    def load_record(stored: bytes, position: int) -> Record:
        """Return the record that ``dump_record`` serialised, at ``position``.

        Faults with ``log_too_new`` if a newer release wrote it, or with ``log_damaged`` if the bytes are corrupt.
        """
        try:
            version, topic, state = stored.split(b" ", 2)
            return codec.decode_record(position, int(version), topic.decode(), state)
        except codec.TooNew as error:
            message = f"Cannot read the log, which was written by a newer release: {error}. Upgrade worksworn."
            raise StorageFault("log_too_new", message) from error
        except (ValueError, codec.Unreadable) as error:
            message = f"Cannot read the record at position {position}: it is damaged. Restore the log from a backup."
            raise StorageFault("log_damaged", message) from error

    @staticmethod
    def dump_snapshot(snapshot: Snapshot) -> bytes:
        """Return the snapshot as bytes. Unlike a record, it may be unreadable to another release."""
        shape, state = codec.shape_of(type(snapshot.state)), codec.encode_state(snapshot.state)
        return b"%d %d %s %s" % (snapshot.version, snapshot.position, shape.encode(), state)

    @staticmethod
    def load_snapshot(stored: bytes, stream: str) -> Snapshot | None:
        """Return the snapshot of ``stream`` that ``dump_snapshot`` serialised, or None if this release cannot read it.

        None loses no data, because the engine then replays the stream's events.
        """
        try:
            version, position, shape, fields = stored.split(b" ", 3)
            state = codec.decode_state(stream, shape.decode(), fields)
            return None if state is None else Snapshot(state, int(version), int(position))
        except ValueError:
            return None
