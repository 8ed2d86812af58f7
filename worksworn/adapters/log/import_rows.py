"""Rows from outside are read before they are stored, since nothing ever leaves the log."""

from collections.abc import Iterable, Iterator
from itertools import islice

from worksworn.adapters.log import codec
from worksworn.domain.errors import Refused

BATCH = 500


def batches(rows: Iterable[codec.StoredRow]) -> Iterator[list[codec.StoredRow]]:
    """Refuses a row before it asks for the next, so that the caller can say which it was."""
    validated = _validated(rows)
    while batch := list(islice(validated, BATCH)):
        yield batch


def out_of_sequence() -> Refused:
    return Refused("invalid_export", "up to here, a stream has a version twice or lacks one")


def _validated(rows: Iterable[codec.StoredRow]) -> Iterator[codec.StoredRow]:
    last = codec.RECEIPT
    for row in rows:
        try:
            valid = _is_valid(*row)
        except codec.TooNew as error:
            raise Refused("export_too_new", str(error)) from None
        except (codec.Unreadable, UnicodeError):
            valid = False
        if not valid:
            raise Refused("invalid_export", "it holds neither an event nor a receipt that can be read")
        last = row[2]
        yield row
    if last != codec.RECEIPT:
        raise Refused("invalid_export", "the last transaction has no receipt")


def _is_valid(key: str, version: int, topic: str, state: bytes) -> bool:
    if topic == codec.RECEIPT:
        return version == 1 and key == codec.receipt_key(codec.decode_receipt(codec.request_id_of(key), state).id)
    return 0 < version < 2**63 and key == codec.stream_key(codec.decode_record(0, version, topic, state).event.stream)
