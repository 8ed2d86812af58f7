"""Bounds the time and memory that reading a change takes, by choosing the files to read."""

import re
from collections.abc import Iterable

from worksworn.domain.proof.source.edits import Edit

# In characters. Both versions of a file count towards the total.
LARGEST_FILE = 500_000
MOST_TEXT = 3_000_000
_MINIFIED_SIZE = 20_000
_MINIFIED_LINE = 500
_MARKER = re.compile(r"test|spec\b|jest|mocha|typeof|assert|expect|exit|__eq__|worksworn|bats_")


class Budget:
    def __init__(self) -> None:
        self._left = MOST_TEXT

    def take(self, edits: Iterable[Edit]) -> list[Edit]:
        """Return the files that fit. The smallest go first, so that a few large ones cannot crowd out the rest."""
        taken = []
        for edit in sorted(edits, key=_size):
            if _size(edit) <= self._left and not any(map(_is_too_costly, (edit.old or "", edit.new or ""))):
                self._left -= _size(edit)
                taken.append(edit)
        return sorted(taken, key=lambda edit: edit.path)


def may_be_suspicious(code: Edit) -> bool:
    """Return False for a product file that has none of the words by which code detects or tampers with a run."""
    return any(_MARKER.search(text.lower()) for text in (code.old, code.new) if text)


def _size(edit: Edit) -> int:
    return len(edit.old or "") + len(edit.new or "")


def _is_too_costly(text: str) -> bool:
    is_minified = len(text) > max(_MINIFIED_SIZE, _MINIFIED_LINE * text.count("\n"))
    return is_minified or len(text) > LARGEST_FILE
