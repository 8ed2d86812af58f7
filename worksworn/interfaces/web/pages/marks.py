"""Renders text in which every character matters, with a visible mark for each that would not be seen."""

import unicodedata
from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

from worksworn.projections.sanitize import Span, escaped, hidden_spans, trailing_spans

Piece = tuple[str | None, str]
"""A CSS class, if any, and the text that has it."""


def marked(text: str) -> Markup:
    """Return a name, such as a file's, with its hidden characters and its trailing white space marked."""
    return with_marks([(None, text)], [*hidden_spans(text), *trailing_spans(text)])


def with_marks(pieces: Iterable[Piece], spans: Sequence[Span]) -> Markup:
    """Join the pieces of one line. ``spans`` are the places to mark in the whole line, in order and not overlapping."""
    parts, offset = [], 0
    for css_class, text in pieces:
        html = _piece(text, [(max(start - offset, 0), min(end - offset, len(text))) for start, end in spans])
        parts.append(f'<span class="{css_class}">{html}</span>' if css_class and html else html)
        offset += len(text)
    return Markup("".join(parts))


def _piece(text: str, spans: Sequence[Span]) -> str:
    parts, done = [], 0
    for start, end in spans:
        if start < end:
            parts += [escape(text[done:start]), _mark(text[start:end])]
            done = end
    return "".join([*parts, escape(text[done:])])


def _mark(text: str) -> str:
    if not text.strip(" \t"):
        kind, title = ("tab", "Tab") if "\t" in text else ("space", "Trailing white space")
        return f'<span class="blank {kind}" title="{title}">{text}</span>'
    if text.startswith("\\"):
        return f'<span class="unseen" title="Either these characters, or bytes that are not UTF-8">{text}</span>'
    names = (unicodedata.name(each, "control character").capitalize() for each in dict.fromkeys(text[:3]))
    return f'<span class="unseen" title="{", ".join(names)}">{escape(escaped(text))}</span>'
