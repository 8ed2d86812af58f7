"""Reads the ``testcase`` elements of JUnit XML as a stream, in bounded memory and time."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO, Literal
from xml.parsers import expat

from attrs import define

from worksworn.domain.value_objects.case_results import CaseOutcome

MAX_BYTES = 64 * 1024**2
MAX_TAG_BYTES = 4 * 1024**2
MAX_TESTS = 100_000
MAX_ELEMENTS = 2_000_000
MAX_DEPTH = 50
NAME_CHARACTERS = 500
MAX_XML_NAMES = 1_000
OUTPUT_CHARACTERS = 2_000
_CHUNK_BYTES = 256 * 1024

# Surefire's and nextest's `flakyFailure` and `rerunFailure` describe earlier tries, and do not decide the outcome.
_OUTCOMES: dict[str, CaseOutcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}
_NOT_RUN = ("notrun", "disabled", "skipped")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,6})|([0-9]{1,7}));")
_UNFINISHED_REFERENCE = re.compile(r"&(#\w{0,7})?\Z")
_DECLARED_ENCODING = re.compile(rb"<\?xml[^>]{0,50}encoding=[\"'](iso-8859-\d\d?|windows-125\d)", re.IGNORECASE)
STAND_IN = "\ufffd"
"""What takes the place of a character that XML forbids."""


class Unreadable(Exception):
    """A report cannot be used. ``problem`` is a clause that follows the report's name."""

    def __init__(self, state: Literal["damaged", "too_large"], problem: str) -> None:
        super().__init__(problem)
        self.state, self.problem = state, problem


@define
class Entry:
    """One ``testcase`` element, in its runner's own terms."""

    name: str
    classname: str
    file: str
    suites: tuple[str, ...]
    """The names of the ``testsuite`` elements around it, from the outermost."""
    runner: str
    """The name of our own reporter, if that wrote the element."""
    outcome: CaseOutcome
    message: str = ""
    text: str = ""


class JUnitReader:
    """Reads the files of one run. The limits apply to all of them together."""

    def __init__(self) -> None:
        self._bytes = self._tests = self._elements = 0

    def entries(self, file: BinaryIO) -> Iterator[Entry]:
        """Yield each test in the file. Raises ``Unreadable``."""
        document = _Document()
        for text in _allowed_text(self._chunks(file)):
            yield from self._counted(*document.feed(text.encode()))
        yield from self._counted(*document.feed(b"", is_last=True))

    def _counted(self, entries: list[Entry], elements: int) -> list[Entry]:
        self._tests += len(entries)
        self._elements += elements
        if self._tests > MAX_TESTS:
            raise Unreadable("too_large", f"is past the limit of {MAX_TESTS:,} tests")
        if self._elements > MAX_ELEMENTS:
            raise Unreadable("too_large", f"is past the limit of {MAX_ELEMENTS:,} elements")
        return entries

    def _chunks(self, file: BinaryIO) -> Iterator[bytes]:
        for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
            self._bytes += len(chunk)
            if self._bytes > MAX_BYTES:
                raise Unreadable("too_large", f"is past the limit of {MAX_BYTES // 1024**2} MiB")
            yield chunk


class _Document:
    """The state of the parser in one file. It uses expat directly, because a tree would hold each text in full."""

    def __init__(self) -> None:
        self._open: list[tuple[str, dict[str, str]]] = []
        self._entry: Entry | None = None
        self._finished: list[Entry] = []
        self._fed_bytes = self._new_elements = 0
        self._names: dict[str, str] = {}
        self._parser = expat.ParserCreate("utf-8", intern=self._names)
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.StartDoctypeDeclHandler = self._doctype

    def feed(self, data: bytes, *, is_last: bool = False) -> tuple[list[Entry], int]:
        """Parse more of the file. Return the tests that ended in it, and the number of elements that began."""
        self._finished, self._new_elements = [], 0
        try:
            self._parser.Parse(data, is_last)
        except expat.ExpatError as error:
            problem = f"is not valid XML (line {error.lineno}: {expat.ErrorString(error.code)})"
            raise Unreadable("damaged", problem) from error
        self._fed_bytes += len(data)
        # The parser passes text on in pieces, but keeps a tag or a comment until it ends.
        if self._fed_bytes - self._parser.CurrentByteIndex > MAX_TAG_BYTES and not is_last:
            raise Unreadable("too_large", f"has a tag that is past the limit of {MAX_TAG_BYTES // 1024**2} MiB")
        return self._finished, self._new_elements

    def _doctype(self, name: str, system_id: str | None, public_id: str | None, has_definitions: bool) -> None:
        if has_definitions:
            raise Unreadable("damaged", "defines its own entities or elements, which JUnit XML does not")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and tag not in ("testsuites", "testsuite"):
            raise Unreadable("damaged", "is not JUnit XML: it does not start with <testsuites> or <testsuite>")
        if len(self._open) >= MAX_DEPTH or len(self._names) > MAX_XML_NAMES:
            raise Unreadable("damaged", "is not JUnit XML: its elements are nested too deeply, or of too many kinds")
        if self._entry is None and tag == "testcase":
            self._entry = self._new_entry(attributes)
        elif self._entry and tag in _OUTCOMES and self._open[-1][0] == "testcase":
            _add_outcome(self._entry, _OUTCOMES[tag], attributes)
        self._new_elements += 1
        kept = ("name", "file", "runner") if tag == "testsuite" else ()
        self._open.append((tag, {key: attributes.get(key, "")[:NAME_CHARACTERS] for key in kept}))

    def _new_entry(self, attributes: dict[str, str]) -> Entry:
        suites = [suite for tag, suite in self._open if tag == "testsuite"]
        return Entry(
            attributes.get("name", ""),
            attributes.get("classname", ""),
            attributes.get("file") or (suites[-1]["file"] if suites else ""),
            tuple(suite["name"] for suite in suites),
            suites[0]["runner"] if suites else "",
            "skipped" if attributes.get("status") in _NOT_RUN else "passed",
        )

    def _end(self, tag: str) -> None:
        self._open.pop()
        if self._entry and tag == "testcase":
            self._finished.append(self._entry)
            self._entry = None

    def _text(self, text: str) -> None:
        if self._entry and self._open[-1][0] in ("failure", "error"):
            self._entry.text += text[: OUTPUT_CHARACTERS - len(self._entry.text)]


def _add_outcome(entry: Entry, outcome: CaseOutcome, attributes: dict[str, str]) -> None:
    # The first failure stands, except that Node.js gives a failing `todo` test both a skip and a failure.
    if entry.outcome == "passed" or (entry.outcome == "skipped" and entry.message != "todo"):
        entry.outcome = outcome
        entry.message = attributes.get("type" if outcome == "skipped" else "message", "")[:OUTPUT_CHARACTERS]


def _allowed_text(chunks: Iterator[bytes]) -> Iterator[str]:
    """Decode a file, and replace the characters that XML forbids. Runners copy them from what a test printed."""
    first = next(chunks, b"")
    if not first.strip():
        raise Unreadable("damaged", "is empty")
    held = ""
    for decoded in codecs.iterdecode(chain([first.lstrip()], chunks), _encoding(first), errors="replace"):
        text = held + decoded
        unfinished = _UNFINISHED_REFERENCE.search(text[-10:])
        held = unfinished[0] if unfinished else ""
        yield _REFERENCE.sub(_allowed_reference, _FORBIDDEN.sub(STAND_IN, text.removesuffix(held)))
    yield held


def _allowed_reference(reference: re.Match[str]) -> str:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return STAND_IN if code > 0x10FFFF or _FORBIDDEN.match(chr(code)) else reference[0]


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if without_mark := {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(start[:2]):
        return without_mark
    declared = _DECLARED_ENCODING.match(start)
    try:
        return codecs.lookup(declared[1].decode()).name if declared else "utf-8-sig"
    except LookupError as error:
        raise Unreadable("damaged", "has an unknown encoding") from error
