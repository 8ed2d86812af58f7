"""Turns what a program wrote for a terminal into rows of HTML. Colours become classes, and other escapes go."""

import colorsys
import re
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen
from markupsafe import Markup, escape

from worksworn.domain.failure_search import COLOUR
from worksworn.projections.sanitize import plain

ROW_CHARS = 1000
"""A longer line continues in the next row, so that a number of rows has a bounded size."""
_ROWS_OF_STYLE = 100
"""How far back to look for a colour that is still on."""

# Titles and links, control sequences other than colours, and short escapes such as the choice of a character set.
_OTHER_ESCAPE = re.compile(
    r"\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\[(?![0-9;:]*m)[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-Z\\^-~]|\x07"
)
_TO_LINE_START = re.compile(r"\r|\x1b\[[01]?G")
_RUBBED_OUT = re.compile(r"[^\x08]\x08")
_ROW = re.compile(rf"(?:{COLOUR.pattern}|.){{1,{ROW_CHARS}}}")
_COLOURS = "grey", "red", "green", "yellow", "blue", "magenta", "cyan", ""
_HUES = "red", "yellow", "green", "cyan", "blue", "magenta"


@frozen
class _Style:
    colour: str = ""
    background: str = ""
    effects: frozenset[str] = frozenset()

    @property
    def classes(self) -> str:
        """A background is shown as a tint behind text of its own colour, since not every pair is readable."""
        tinted = self.background not in ("", "grey")
        names = self.background if tinted else self.colour, *sorted(self.effects | ({"inverse"} if tinted else set()))
        return " ".join(f"ansi-{name}" for name in names if name)


_EFFECTS = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "inverse"}
_EFFECTS_OFF = {22: {"bold", "dim"}, 23: {"italic"}, 24: {"underline"}, 27: {"inverse"}}


def rows_of(output: str) -> list[str]:
    """Return the rows that a terminal would be left with. The only escape sequences in them are colours."""
    rows = []
    for raw in output.rstrip().split("\n") if output.strip() else ():
        line = raw if raw.isprintable() else _last_state(raw)
        rows += [line] if len(line) <= ROW_CHARS else [row[0] for row in _ROW.finditer(line)]
    return rows


def _last_state(line: str) -> str:
    """A progress bar draws its line again and again. Keep the last drawing."""
    drawings = [_OTHER_ESCAPE.sub("", each) for each in _TO_LINE_START.split(line)]
    last = next((at for at in reversed(range(len(drawings))) if COLOUR.sub("", drawings[at]).strip()), 0)
    before, after = (
        "".join([code[0] for code in COLOUR.finditer("".join(part))][-8:])
        for part in (drawings[:last], drawings[last + 1 :])
    )
    return before + _RUBBED_OUT.sub("", drawings[last]).replace("\x08", "") + after


def to_html(rows: Sequence[str], span: range) -> Iterator[Markup]:
    """Yield the rows in ``span`` as HTML, whose only tags are spans with a class. Control characters are visible."""
    style = _Style()
    for code in COLOUR.finditer("".join(rows[max(span.start - _ROWS_OF_STYLE, 0) : span.start])):
        style = _after(style, code[0])
    for row in rows[span.start : span.stop]:
        parts, start = [], 0
        for code in COLOUR.finditer(row):
            parts.append(_styled(row[start : code.start()], style))
            style, start = _after(style, code[0]), code.end()
        yield Markup().join((*parts, _styled(row[start:], style)))


def _styled(text: str, style: _Style) -> Markup:
    if text and (classes := style.classes):
        return Markup('<span class="{}">{}</span>').format(classes, plain(text))
    return escape(plain(text))


def _after(style: _Style, code: str) -> _Style:
    """Return the style after a colour code. One that would hide text, or make it blink, changes nothing."""
    groups = iter(code.partition("[")[2].removesuffix("m").split(";"))
    for group in groups:
        number, *arguments = map(_number, group.split(":"))
        if number == 0:
            style = _Style()
        elif number in _EFFECTS:
            style = evolve(style, effects=style.effects | {_EFFECTS[number]})
        elif number in _EFFECTS_OFF:
            style = evolve(style, effects=style.effects - _EFFECTS_OFF[number])
        elif (kind := number // 10) in (3, 4, 5, 9, 10):
            colour = _extended(arguments, groups) if number in (38, 48, 58) else (*_COLOURS, "", "")[number % 10]
            if kind != 5:
                style = evolve(style, colour=colour) if kind in (3, 9) else evolve(style, background=colour)
    return style


def _number(digits: str) -> int:
    return int(digits[:4] or 0)


def _extended(arguments: list[int], groups: Iterator[str]) -> str:
    """Return the nearest name for one of 256 colours or an RGB value, whose numbers follow colons or semicolons."""
    mode = arguments[0] if arguments else _number(next(groups, "").partition(":")[0])
    count = 3 if mode == 2 else 1
    values = arguments[1:][-count:] or [_number(next(groups, "").partition(":")[0]) for _ in range(count)]
    if len(values) == 3:
        return _nearest(*values)
    if (index := values[0]) < 16:
        return _COLOURS[index % 8]
    return _nearest((index - 16) // 36, (index - 16) // 6 % 6, (index - 16) % 6) if index < 232 else "grey"


def _nearest(red: int, green: int, blue: int) -> str:
    hue, saturation, _ = colorsys.rgb_to_hsv(red, green, blue)
    return _HUES[round(hue * 6) % 6] if saturation > 0.25 else ""
