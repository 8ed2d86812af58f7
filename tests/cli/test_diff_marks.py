"""A difference that a reader would not see gets a mark. The terminal and the board choose the same places."""

import sys
import unicodedata

import pytest

from worksworn.domain.value_objects.patch_text import CUT
from worksworn.interfaces.cli.render.changes import patch_lines
from worksworn.projections.sanitize import exact_line, hidden_spans

SCOTLAND = "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")
PERSIAN = "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645"
FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"


def shown(*rows):
    patch = "diff --git a/a b/a\n@@ -1 +1 @@\n" + "".join(f"{row}\n" for row in rows)
    return [line.plain for line in patch_lines(patch)][2:]


@pytest.mark.parametrize(
    ("rows", "marked"),
    [
        ((" a", "-b", "+b\r"), [" a", "-b LF", "+b CRLF"]),
        (("-a\r", "+a"), ["-a CRLF", "+a LF"]),
        ((" a\r", "-b\r", "+c\r"), [" a", "-b", "+c"]),
        ((" a\r", "+b", "+c\r"), [" a", "+b LF", "+c"]),
        (("-a", "\\ No newline at end of file", "+a\r"), ["-a", "\\ No newline at end of file", "+a"]),
        (("+a\r", "\\ No newline at end of file"), ["+a\\r", "\\ No newline at end of file"]),
        ((" a ", "-b", "+b  ", "+\tc"), [" a ", "-b", "+b··", "+\tc"]),
        (("-\ta", "+    a"), ["-\\ta", "+    a"]),
        (("-a", "+\ufeffa"), ["-a", "+\\ufeffa"]),
        (("+a\x0cb\u2028+c\x1b[2J",), ["+a\\x0cb\\u2028+c\\x1b[2J"]),
        (("-caf\xe9", "+cafe\u0301"), ["-caf\xe9", "+cafe\\u0301"]),
        (("-\u0631\u0627", "+\u0631\u200c\u0627"), ["-\u0631\u0627", "+\u0631\\u200c\u0627"]),
    ],
)
def test_a_change_that_would_not_be_seen_is_marked_and_nothing_else_is(rows, marked):
    assert shown(*rows) == marked


def test_a_file_that_is_cut_says_so_above_its_lines():
    whole = "diff --git a/a b/a\n@@ -0,0 +1 @@\n+a\n"
    lines = [line.plain for line in patch_lines(whole + whole + CUT.format("open the file"))]
    assert [number for number, line in enumerate(lines) if " is cut " in line] == [3, 7]


def test_every_invisible_character_is_found_except_where_ordinary_writing_needs_it():
    categories = "Cc", "Cf", "Zs", "Zl", "Zp"
    unseen = {each for each in map(chr, range(sys.maxunicode)) if unicodedata.category(each) in categories}
    visible = {*" \t\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u0891\u08e2\U000110bd\U000110cd"}
    others = "\u034f\u115f\u3164\uffa0\u2800\ufe00\ufe0f\U000e0100"
    assert [each for each in {*unseen, *others} - visible if hidden_spans(f"a{each}b") != [(1, 2)]] == []

    ordinary = f"{PERSIAN} {FAMILY} {SCOTLAND} \u2764\ufe0f\u200d\U0001f525 1\ufe0f\u20e3 \u65e5\u3000\u672c"
    assert (shown(f"+{ordinary}"), exact_line(ordinary)) == ([f"+{ordinary}"], ordinary)
    for smuggled in "\u2764\ufe0f\ufe0f", "\U0001f3f4\U000e0072\U000e006d\U000e007f", "\u0645\u200c\u200c\u062e":
        assert hidden_spans(smuggled), ascii(smuggled)
    assert exact_line("a\u200b\tb\r\n") == "a\\u200b\\tb\\r\\n"
