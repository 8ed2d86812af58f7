"""Makes text from users and agents safe to display: it cannot control the terminal or reorder a line."""

import re

from worksworn.domain.failure_search import COLOUR
from worksworn.domain.limits import truncated

Span = tuple[int, int]
"""The start and the end of a part of a text."""

_UNSAFE = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

# The controls except the tab, every space except U+0020, and what Unicode calls default ignorable or draws as a blank.
_HIDDEN = (
    r"[\x00-\x08\n-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u1680\u17b4\u17b5\u180b-\u180f\u2000-\u200f\u2028-\u202f"
    r"\u205f-\u206f\u2800\u3000\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffc\U00013430-\U00013440"
    r"\U0001bca0-\U0001bca3\U0001d159\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_EMOJI = (
    r"[\xa9\xae\u203c\u2049\u2122\u2139\u2194-\u21aa\u231a-\u23fa\u24c2\u25aa-\u27bf\u2934\u2935\u2b05-\u2b55\u3030"
    r"\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
# Arabic and its neighbours, the Indic scripts, Myanmar and Khmer, whose letters change shape next to a joiner.
_JOINING = r"[\u0620-\u0dff\u1000-\u109f\u1780-\u17b3\u17b6-\u17ff]"
_FLAG_TAGS = "|".join("".join(chr(0xE0000 + ord(c)) for c in f"gb{name}\x7f") for name in ("eng", "sct", "wls"))
# Where one of those characters is a part of ordinary writing. Each allows just one, so no message can hide in a run.
_ORDINARY = "|".join(
    (
        rf"(?<={_EMOJI})(?:\ufe0f?\u200d(?={_EMOJI})|[\ufe0e\ufe0f])",
        r"(?<=[0-9#*])\ufe0f(?=\u20e3)",
        rf"(?<=\U0001f3f4)(?:{_FLAG_TAGS})",
        rf"(?<={_JOINING})[\u200c\u200d](?={_JOINING})",
        r"(?<=[\u094d\u09cd\u0ccd\u0d4d\u0dca])[\u200c\u200d]",
        r"(?<=[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60])\u3000",
    )
)
_ANY_HIDDEN = re.compile(f"{_HIDDEN}+")
_ORDINARY_OR_HIDDEN = re.compile(f"(?={_HIDDEN})(?:{_ORDINARY}|({_HIDDEN}+))")


def plain(text: str) -> str:
    """Replace control characters, bidirectional overrides and lone surrogates with visible escapes.

    Tabs, newlines and CRLF pairs are kept.
    """
    return _UNSAFE.sub(_escape, text)


def one_line(text: str, max_length: int = 200) -> str:
    """Return the text escaped and on one line, truncated to ``max_length`` characters before escaping."""
    joined = " ".join(text[: max_length * 4].split())
    return plain(truncated(joined, max_length))


def exact_line(text: str, max_length: int = 1000) -> str:
    """Like ``one_line``, but for text in which white space matters: tabs and hidden characters become escapes."""
    cut = truncated(text, max_length)
    return _ORDINARY_OR_HIDDEN.sub(lambda found: _escape(found) if found[1] else found[0], cut).replace("\t", r"\t")


def hidden_spans(text: str, *, even_ordinary: bool = False) -> list[Span]:
    """Return the runs of characters that show as nothing, or as a space although they are none.

    Those that ordinary writing needs, such as the joiners in emoji and in Persian, count only with ``even_ordinary``.
    """
    if even_ordinary:
        return [found.span() for found in _ANY_HIDDEN.finditer(text)]
    return [found.span() for found in _ORDINARY_OR_HIDDEN.finditer(text) if found[1]]


def trailing_spans(text: str) -> list[Span]:
    """Return the run of spaces and tabs that ends the text, if there is one."""
    start = len(text.rstrip(" \t"))
    return [(start, len(text))] if start < len(text) else []


def byte_spans(text: str) -> list[Span]:
    """Return the escapes that may each stand for a byte that is not UTF-8."""
    return [found.span() for found in re.finditer(r"(?:\\x[89a-f][0-9a-f])+", text)]


def without_hidden(text: str) -> str:
    return _ANY_HIDDEN.sub("", text)


def escaped(text: str) -> str:
    """Return the text as Python would write it in ASCII, without the quotes. A backslash stays as it is."""
    return ascii(text)[1:-1].replace("\\\\", "\\")


def without_colours(output: str) -> str:
    """Remove the colour codes from a program's output. The result still needs ``plain``."""
    return COLOUR.sub("", output)


def _escape(match: re.Match[str]) -> str:
    return escaped(match[0])
