"""Renders text in which every character matters, with a visible mark for each that would not be seen."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from markupsafe import Markup, escape

from worksworn.projections.sanitize import Span, escaped, hidden_spans

Piece = tuple[str | None, str]
"""A CSS class, if any, and the text that has it."""

_BLANKS = " \t"


def marked(text: str) -> Markup:
    """Return a name, such as a file's, with its hidden characters and its trailing white space marked."""
    return with_marks([(None, text)], [*hidden_spans(text), *trailing_blanks(text)])


def trailing_blanks(text: str) -> list[Span]:
    start = len(text.rstrip(_BLANKS))
    return [(start, len(text))] if start < len(text) else []


def with_marks(pieces: Iterable[Piece], spans: Sequence[Span]) -> Markup:
    """Join the pieces of one line. ``spans`` are the places to mark in the whole line, in order and not overlapping."""
    return Markup("").join(
        Markup('<span class="{}">{}</span>').format(css_class, html) if css_class else html
        for css_class, html in _marked_pieces(pieces, spans)
    )


def _marked_pieces(pieces: Iterable[Piece], spans: Sequence[Span]) -> Iterator[tuple[str | None, Markup]]:
    offset = 0
    for css_class, text in pieces:
        parts, done = [], 0
        for start, end in spans:
            start, end = max(start - offset, 0), min(end - offset, len(text))
            if start < end:
                parts += [escape(text[done:start]), _mark(text[start:end])]
                done = end
        yield css_class, Markup("").join([*parts, text[done:]])
        offset += len(text)


def _mark(text: str) -> Markup:
    if not text.strip(_BLANKS):
        kind, title = ("tab", "Tab") if "\t" in text else ("space", "Trailing white space")
        return Markup('<span class="blank {}" title="{}">{}</span>').format(kind, title, text)
    names = (unicodedata.name(each, "control character").capitalize() for each in dict.fromkeys(text[:3]))
    return Markup('<span class="unseen" title="{}">{}</span>').format(", ".join(names), escaped(text))
