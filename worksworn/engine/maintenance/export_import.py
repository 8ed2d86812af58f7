"""Exports a whole log as JSON Lines and imports it into any back end, in memory that does not grow with the log.

The first line names the format and the last counts the rows, so a truncated file is noticed. Each row's checksum covers
all earlier rows, so an error names the first line that was changed, lost or moved.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO
from zlib import crc32

from worksworn.domain.errors import Refused
from worksworn.ports import EventLog, LogRow, MovableLog

FORMAT = 1
LINE_BYTES = 64 * 1024 * 1024
PAGE = 500

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def export_log(log: EventLog, out: BinaryIO) -> int:
    """Write the rows that the log held when the call began, and return their number."""
    rows, head = _movable(log).rows, log.head()
    after = count = check = 0
    out.write(_line({"worksworn_export": FORMAT}))
    while page := rows(after, head, PAGE):
        for _, row in page:
            stream, version, topic, state = row
            check = _check(row, check)
            out.write(_line({"stream": stream, "version": version, "type": topic, **_content(state), "check": check}))
        after, count = page[-1][0], count + len(page)
    out.write(_line({"end": count}))
    return count


def import_log(log: EventLog, source: BinaryIO) -> int:
    """Return the number of rows. Refuses with ``log_not_empty``, ``invalid_export`` or ``export_too_new``."""
    restore, reader = _movable(log).restore, _ExportReader(source)
    try:
        if log.head() == 0 and restore(reader.rows()):
            return reader.count
    except Refused as refusal:
        advice = "Upgrade worksworn." if refusal.code == "export_too_new" else "Export the log again."
        message = f"Cannot import line {reader.line}: {refusal.message.rstrip('.')}. Nothing was imported. {advice}"
        raise Refused(refusal.code, message) from None
    raise Refused(
        "log_not_empty", "Cannot import: this log already has events. It is unchanged. Import into an empty one."
    )


def _movable(log: EventLog) -> MovableLog:
    if not isinstance(log, MovableLog):
        raise Refused(
            "log_not_movable", f"{type(log).__name__} supports neither export nor import. Implement MovableLog in it."
        )
    return log


def _line(document: dict[str, Any]) -> bytes:
    return json.dumps(document).encode() + b"\n"


def _content(state: bytes) -> dict[str, Any]:
    # JSON cannot tell two lone surrogates from the character that they would make, so such a row is base64.
    with suppress(ValueError):
        data = json.loads(state.decode())
        if _compact(data).encode() == state:
            return {"data": data}
    return {"base64": b64encode(state).decode()}


def _check(row: LogRow, before: int) -> int:
    stream, version, topic, state = row
    return crc32(f"{stream}\n{version}\n{topic}\n".encode() + state, before)


def _invalid(reason: str) -> Refused:
    return Refused("invalid_export", reason)


class _ExportReader:
    """Parses an export. ``line`` is the current line, so that a row which the log refuses can be named too."""

    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        self.line = 0
        self.count = 0

    def rows(self) -> Iterator[LogRow]:
        """Yield the rows. The iteration ends normally only if the whole file is valid."""
        documents, check = self._documents(), 0
        match next(documents, None):
            case {"worksworn_export": int(format)} if format > FORMAT:
                raise Refused("export_too_new", f"the file has format {format}, and this release reads {FORMAT}")
            case {"worksworn_export": format} if format == FORMAT:
                pass
            case _:
                raise _invalid("the file does not start like the output of `worksworn export`")
        for document in documents:
            if "end" in document:
                if document["end"] != self.count:
                    raise _invalid(f"its row count does not match the {self.count:,} rows before it")
                if next(documents, None) is not None:
                    raise _invalid("it comes after the end of the export")
                return
            row, check = _row(document, check)
            self.count += 1
            yield row
        raise _invalid("it is missing, so the file is cut short")

    def _documents(self) -> Iterator[dict[str, Any]]:
        while line := self._next_line():
            if len(line) > LINE_BYTES:
                raise _invalid(f"it is longer than {LINE_BYTES:,} bytes")
            if line.isspace():
                continue
            try:
                document = json.loads(line.decode("utf-8-sig"))
            except (ValueError, RecursionError):
                document = None
            if not isinstance(document, dict):
                raise _invalid("it is not a whole JSON object in UTF-8")
            yield document

    def _next_line(self) -> bytes:
        self.line += 1
        try:
            return self._source.readline(LINE_BYTES + 1)
        except OSError as error:
            raise _invalid(f"it cannot be read ({error})") from error


def _row(document: dict[str, Any], before: int) -> tuple[LogRow, int]:
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        state = b64decode(document["base64"]) if "base64" in document else _compact(document["data"]).encode()
        match document:
            case {"stream": str(stream), "version": int(version), "type": str(topic), "check": int(check)}:
                if _check(row := (stream, version, topic, state), before) == check:
                    return row, check
    raise _invalid("it has been changed, or a line before it is missing")
