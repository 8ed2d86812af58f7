"""Parses the Markdown files that agent programs read, such as skills: their text and their YAML front matter."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable

NAMES_SHOWN = 40

_BLOCK = re.compile(r"\A---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
_COMMENT = re.compile(r"""(?<![^\s\[,])("[^"]*"|'[^']*')|(?<!\S)#.*""")


def as_text(content: bytes) -> str:
    """Decode a UTF-8 or UTF-16 file, remove its byte order mark, and normalise its line endings."""
    encoding = "utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    return re.sub(r"\r\n?", "\n", content.decode(encoding, "replace"))


def value_of(key: str, text: str) -> str:
    """Return the value of a top-level front matter key as one line without comments, or "" if the key is missing.

    This does not use a YAML parser, which would reject much that agent programs accept, such as ``paths: **/*.py``.
    """
    block = _BLOCK.match(text)
    lines = re.sub(r"(?m)^#.*", "", block[1]) if block else ""
    found = re.search(rf"^{key}:[ \t]*([>|][-+]?)?(.*(?:\n(?:[ \t\]-].*|$))*)", lines, re.M)
    if found is None:
        return ""
    value = found[2] if found[1] else _COMMENT.sub(lambda part: part[1] or "", found[2])
    return " ".join(re.sub(r"\n\s*- ", " ", value).split())


def is_set(key: str, text: str) -> bool:
    """Return whether a front matter key has a true value."""
    return value_of(key, text).strip("\"'").lower() in ("true", "yes", "on", "1")


def body(text: str) -> str:
    """Return the text without its front matter."""
    return _BLOCK.sub("", text)


def shown(path: str) -> str:
    """Return a path that is safe to print on one line, by escaping it if it has unprintable characters."""
    return path if path.isprintable() else ascii(path)


def shown_list(names: Iterable[str]) -> str:
    """Return the distinct names as one printable line of bounded length."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - NAMES_SHOWN:,} more" if len(distinct) > NAMES_SHOWN else ""
    return ", ".join(shown(name)[:500] for name in distinct[:NAMES_SHOWN]) + more
