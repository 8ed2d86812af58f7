"""Records and snapshots as bytes, for an ``EventLog`` of the host's own."""

from worksworn.adapters.log import codec
from worksworn.domain.errors import StorageFault
from worksworn.domain.events import Record
from worksworn.storage_ports import Snapshot


class LogCodec:
    """Every later release loads the records that this one dumps."""

    @staticmethod
    def dump_record(record: Record) -> bytes:
        """All of it but its position, which the log gives it."""
        _, version, topic, state = codec.encode_record(record)
        return b"%d %s %s" % (version, topic.encode(), state)

    @staticmethod
    def load_record(stored: bytes, position: int) -> Record:
        """Faults with ``log_too_new`` or ``log_damaged``."""
        try:
            version, topic, state = stored.split(b" ", 2)
            return codec.decode_record(position, int(version), topic.decode(), state)
        except codec.TooNew as error:
            raise StorageFault("log_too_new", f"a later release wrote this log: {error}") from error
        except (ValueError, codec.Unreadable) as error:
            raise StorageFault("log_damaged", f"the record at position {position} cannot be read") from error

    @staticmethod
    def dump_snapshot(snapshot: Snapshot) -> bytes:
        shape, state = codec.shape_of(type(snapshot.state)), codec.encode_state(snapshot.state)
        return b"%d %d %s %s" % (snapshot.version, snapshot.position, shape.encode(), state)

    @staticmethod
    def load_snapshot(stored: bytes, stream: str) -> Snapshot | None:
        """None if this release cannot read it, which loses nothing."""
        try:
            version, position, shape, fields = stored.split(b" ", 3)
            state = codec.decode_state(stream, shape.decode(), fields)
            return None if state is None else Snapshot(state, int(version), int(position))
        except ValueError:
            return None
