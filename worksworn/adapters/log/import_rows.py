"""Validates imported rows before they are stored, because rows are never removed from the log.

The messages here are clauses, which the caller puts into a sentence that gives the line of the export.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from worksworn.adapters.log import codec
from worksworn.domain.errors import Refused

BATCH = 500


def batches(rows: Iterable[codec.StoredRow]) -> Iterator[list[codec.StoredRow]]:
    """Yield the rows in validated batches.

    Refuses with ``invalid_export`` or ``export_too_new``. Each row is validated before the next is read, so that the
    caller can report which row was refused.
    """
    validated = _validated(rows)
    while batch := list(islice(validated, BATCH)):
        yield batch


def out_of_sequence() -> Refused:
    return Refused("invalid_export", "a stream has a duplicate or missing version at or before this line")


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
            raise Refused("invalid_export", "it contains neither a valid event nor a valid receipt")
        last = row[2]
        yield row
    if last != codec.RECEIPT:
        raise Refused("invalid_export", "the last transaction has no receipt")


def _is_valid(key: str, version: int, topic: str, state: bytes) -> bool:
    if topic == codec.RECEIPT:
        return version == 1 and key == codec.receipt_key(codec.decode_receipt(codec.request_id_of(key), state).id)
    return 0 < version < 2**63 and key == codec.stream_key(codec.decode_record(0, version, topic, state).event.stream)
