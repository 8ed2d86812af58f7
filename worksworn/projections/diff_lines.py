"""Parses one file's patch into numbered lines, and finds what they hide: differences that a reader would not see."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import evolve, frozen

from worksworn.projections.sanitize import Span, byte_spans, hidden_spans, trailing_spans, without_hidden

Ending = Literal["LF", "CRLF"]
Kind = Literal["header", "hunk", "same", "added", "removed"]

SIGNS: dict[Kind, str] = {"same": " ", "added": "+", "removed": "-"}

_KINDS = {sign: kind for kind, sign in SIGNS.items()}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_TAB_WIDTH = 4


@frozen
class Line:
    """One line of a diff. ``old`` and ``new`` are its line numbers before and after the change.

    The kinds ``header`` and ``hunk`` are for text that is not from the file, before the first hunk and after that.
    """

    kind: Kind
    text: str
    old: int | None = None
    new: int | None = None
    ending: Ending | None = None
    shows_ending: bool = False
    """Whether the ending is a part of the change, or unusual for this file."""
    has_lookalike: bool = False
    """Whether the other side of the change has a line that looks the same, although it may be different."""

    @property
    def is_changed(self) -> bool:
        return self.kind in ("added", "removed")

    def marks(self) -> list[Span]:
        """Return the places in ``text`` that must be made visible, in order."""
        spans = hidden_spans(self.text, even_ordinary=self.has_lookalike)
        if self.is_changed:
            spans += trailing_spans(self.text)
        if self.has_lookalike:
            spans += byte_spans(self.text)
            is_decomposed = not unicodedata.is_normalized("NFC", self.text)
            spans += [
                (at, at + 1)
                for at, character in enumerate(self.text.rstrip(" \t"))
                if character == "\t" or (is_decomposed and unicodedata.combining(character))
            ]
        return sorted(spans)


def parse(patch: str) -> list[Line]:
    """Return the lines of one file's patch. A file that became a symlink has two sections, and both are included."""
    lines = list(_numbered(patch.removesuffix("\n").split("\n"))) if patch else []
    texts: dict[tuple[str, Kind], set[str]] = defaultdict(set)
    endings: dict[tuple[str, Kind], set[Ending | None]] = defaultdict(set)
    for line in lines:
        if line.is_changed:
            key = _look(line.text), line.kind
            texts[key].add(line.text)
            endings[key].add(line.ending)
    usual = usual_ending(lines)

    def compared(line: Line) -> Line:
        has_new_ending = has_lookalike = False
        if line.is_changed:
            other: tuple[str, Kind] = _look(line.text), "removed" if line.kind == "added" else "added"
            has_new_ending = any(ending not in (None, line.ending) for ending in endings.get(other, ()))
            # A byte that is not UTF-8 has the same text as the four characters that stand for it.
            has_lookalike = any(text != line.text or byte_spans(text) for text in texts.get(other, ()))
        shows_ending = line.ending is not None and (line.ending != usual or has_new_ending)
        is_plain = not (shows_ending or has_lookalike)
        return line if is_plain else evolve(line, shows_ending=shows_ending, has_lookalike=has_lookalike)

    return list(map(compared, lines))


def usual_ending(lines: Sequence[Line]) -> Ending | None:
    """Return the ending that most of the old lines have or, if there are none, most of the new ones."""
    old = Counter(line.ending for line in lines if line.ending and line.old)
    counts = old or Counter(line.ending for line in lines if line.ending)
    return counts.most_common(1)[0][0] if counts else None


def _numbered(rows: Sequence[str]) -> Iterator[Line]:
    old = new = 0
    in_hunk = False
    for row, following in zip(rows, [*rows[1:], ""], strict=True):
        in_hunk &= not row.startswith("diff --git ")
        if hunk := _HUNK.match(row):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            yield Line("hunk", row.removesuffix("\r"))
        # With `diff.suppressBlankEmpty`, an empty line that did not change has no sign.
        elif in_hunk and (kind := _KINDS.get(row[:1] or " ")):
            in_old, in_new = kind != "added", kind != "removed"
            ending: Ending | None = None if following.startswith("\\") else "CRLF" if row.endswith("\r") else "LF"
            text = row[1:-1] if ending == "CRLF" else row[1:]
            yield Line(kind, text, old if in_old else None, new if in_new else None, ending)
            old, new = old + in_old, new + in_new
        else:
            yield Line("hunk" if in_hunk else "header", row)


def _look(text: str) -> str:
    """Return the same text for lines that look the same."""
    return unicodedata.normalize("NFC", without_hidden(text)).expandtabs(_TAB_WIDTH).rstrip()
