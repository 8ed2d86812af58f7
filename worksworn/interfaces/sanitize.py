"""What people and agents wrote stays text: nothing in it can drive the terminal or reorder a line."""

import re

_UNSAFE = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, max_length: int = 200) -> str:
    """The text on one line, cut to length."""
    joined = " ".join(text[: max_length * 4].split())
    return plain(joined if len(joined) <= max_length else joined[: max_length - 1] + "…")
