"""Makes text from users and agents safe to display: it cannot control the terminal or reorder a line."""

import re

from worksworn.domain.limits import truncated

_UNSAFE = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# XML cannot hold the escape character, so a test report has one of the other two in its place.
COLOUR = re.compile(r"(\x1b|#x1B|\ufffd)\[[0-9;:]*m")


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
    """Like ``one_line``, but for text in which white space matters: tabs and line breaks become visible escapes."""
    cut = truncated(text, max_length)
    return re.sub(r"[\t\r\n\u2028\u2029]", _escape, plain(cut))


def without_colours(output: str) -> str:
    """Remove the colour codes from a program's output. The result still needs ``plain``."""
    return COLOUR.sub("", output)


def _escape(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
