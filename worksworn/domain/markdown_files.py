"""Reads the Markdown files that agent programs share: their text, and the keys in their front matter."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE

_BLOCK = re.compile(r"\A---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
_COMMENT = re.compile(r"""(?<![^\s\[,])("[^"]*"|'[^']*')|(?<!\S)#.*""")


def as_text(content: bytes) -> str:
    """Decode a file as an editor saved it: with any byte order mark, and any line ends."""
    encoding = "utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    return re.sub(r"\r\n?", "\n", content.decode(encoding, "replace"))


def value_of(key: str, text: str) -> str:
    """Return a top-level key's value on one line, without comments, or "".

    A YAML parser would refuse much that the programs accept, such as ``paths: **/*.py``.
    """
    block = _BLOCK.match(text)
    lines = re.sub(r"(?m)^#.*", "", block[1]) if block else ""
    found = re.search(rf"^{key}:[ \t]*([>|][-+]?)?(.*(?:\n(?:[ \t\]-].*|$))*)", lines, re.M)
    if found is None:
        return ""
    value = found[2] if found[1] else _COMMENT.sub(lambda part: part[1] or "", found[2])
    return " ".join(re.sub(r"\n\s*- ", " ", value).split())


def is_set(key: str, text: str) -> bool:
    return value_of(key, text).strip("\"'").lower() in ("true", "yes", "on", "1")


def body(text: str) -> str:
    return _BLOCK.sub("", text)


def shown(path: str) -> str:
    """Return a file's name on one line, whatever bytes it has."""
    return path if path.isprintable() else ascii(path)
