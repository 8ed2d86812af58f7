"""Renders a file's diff as syntax-highlighted lines, at most ``WINDOW`` lines at a time."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal

from attrs import evolve, frozen
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token

import worksworn as ww
from worksworn.domain.value_objects.patch_text import split_cut
from worksworn.interfaces.web.pages.marks import Piece, with_marks
from worksworn.projections.diff_lines import Line, parse
from worksworn.projections.sanitize import hidden_spans

Since = Literal["base", "rejection", "update"]

FILES, WINDOW = 20, 400
MAX_HIGHLIGHTED_LENGTH = 400

_SHOWN_HEADERS = "old mode", "new mode", "Binary files", "["
_MODES = {"120000": "symbolic link", "160000": "submodule", "100755": "executable"}
_CSS_CLASSES = {
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Name.Tag: "keyword",
    Token.Generic.Heading: "named",
    Token.Generic.Subheading: "named",
    Token.Name.Function: "named",
    Token.Name.Class: "named",
    Token.Comment: "comment",
    Token.Literal: "literal",
}


@frozen
class Window:
    """Consecutive lines of one file's diff, and what holds for all of it. ``total`` counts the lines of all of it."""

    lines: tuple[Line, ...]
    total: int
    is_last: bool
    remarks: tuple[str, ...]
    """What the lines do not say about the file, such as that it is a symbolic link."""
    warnings: tuple[str, ...]
    """The changes that are easy to miss."""
    changed: int
    """The number of added and removed lines, which is less than the file has if the diff is cut."""
    rest: str | None
    """How to read the rest, if the diff is cut."""


class Diffs:
    """Reads windows of diffs from the engine, and caches the most recent ones."""

    def __init__(self, engine: ww.Engine) -> None:
        self._engine = engine
        # Every live update renders the page again. The key includes both commits, so an entry never goes stale.
        self._window = lru_cache(maxsize=64)(self._read)

    def window(self, task_id: str, since: Since, changes: ww.Changes, path: str, offset: int = 0) -> Window:
        """Return the lines of one file's diff, starting at ``offset``.

        Refuses with ``diff_moved`` if the branch has moved since ``changes`` was read, so that a page never mixes two
        commits.
        """
        return self._window(task_id, since, changes.old, changes.new, path, offset)

    def _read(self, task_id: str, since: Since, old: str, new: str, path: str, offset: int) -> Window:
        patch = self._engine.diff(task_id, paths=[path], **compared_since(since))
        now = self._engine.changes(task_id, limit=0, **compared_since(since))
        if (now.old, now.new) != (old, new):
            raise ww.Refused("diff_moved", "The task's branch changed while its diff was being read. Reload the page.")
        return window_of(patch, path, offset)


@lru_cache(maxsize=2 * FILES)
def window_of(patch: str, path: str, offset: int) -> Window:
    """Return the lines of one file's patch, starting at ``offset``."""
    patch, rest = split_cut(patch)
    every = parse(patch)
    lines = [line for line in every if line.kind != "header" or line.text.startswith(_SHOWN_HEADERS)]
    shown, changed = tuple(highlighted(lines[offset : offset + WINDOW], path)), sum(line.is_changed for line in lines)
    is_last = offset + WINDOW >= len(lines)
    return Window(shown, len(lines), is_last, tuple(_remarks(every)), tuple(_warnings(lines)), changed, rest)


def _remarks(lines: Sequence[Line]) -> Iterator[str]:
    headers = "\n".join(line.text for line in lines if line.kind == "header")
    modes = re.findall(r"(?m)^(old mode|new mode|deleted file mode|new file mode|index \S+) (\d+)$", headers)
    if len(modes) == 2:
        yield " → ".join(_MODES.get(mode, "plain file") for _, mode in modes)
    elif modes and modes[0][1] in _MODES:
        yield _MODES[modes[0][1]]
    if {line.ending for line in lines} - {None} == {"CRLF"}:
        yield "CRLF"


def _warnings(lines: Sequence[Line]) -> Iterator[str]:
    if any(line.is_changed and line.shows_ending for line in lines):
        yield "Line endings differ"
    if any(line.kind == "added" and hidden_spans(line.text, even_ordinary=line.has_lookalike) for line in lines):
        yield "Hidden characters"


def compared_since(since: Since) -> dict[str, Any]:
    """Return the arguments with which the engine's ``diff`` and ``changes`` compare with ``since``."""
    return {"since_rejection": since == "rejection", "since_update": since == "update"}


def highlighted(lines: Sequence[Line], path: str) -> Iterator[Line]:
    """Yield the lines with their text as HTML. Each side of a hunk is lexed whole, so a string can span lines."""
    language = find_lexer_class_for_filename(path)
    for is_code, group in groupby(lines, _is_highlighted):
        run, lexer = list(group), language() if is_code and language else None
        before = iter(_pieces(lexer, [line.text for line in run if line.kind != "added"]))
        after = iter(_pieces(lexer, [line.text for line in run if line.kind != "removed"]))
        for line in run:
            was = next(before) if line.kind != "added" else []
            yield evolve(line, text=with_marks(was if line.kind == "removed" else next(after), line.marks()))


def _is_highlighted(line: Line) -> bool:
    return line.kind not in ("header", "hunk") and len(line.text) <= MAX_HIGHLIGHTED_LENGTH


def _pieces(lexer: Lexer | None, texts: Sequence[str]) -> list[list[Piece]]:
    """Return each text in pieces, with the CSS class of each piece."""
    source = "".join(f"{text}\n" for text in texts)
    tokens = [(kind, text) for _, kind, text in lexer.get_tokens_unprocessed(source)] if lexer else []
    # Some lexers change or drop text. Skip highlighting then, because a reviewer must see the exact text.
    if "".join(text for _, text in tokens) != source:
        return [[(None, text)] for text in texts]
    lines: list[list[Piece]] = [[]]
    for kind, text in tokens:
        css_class = next((_CSS_CLASSES[part] for part in kind.split() if part in _CSS_CLASSES), None)
        first, *others = text.split("\n")
        lines[-1].append((css_class, first))
        lines += [[(css_class, other)] for other in others]
    return lines
