"""Reads the Markdown files that agent programs share: their text, and the keys in their front matter."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE

_BLOCK = re.compile(r"\A---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)


def as_text(content: bytes) -> str:
    """Decode a file as an editor saved it: with any byte order mark, and any line ends."""
    encoding = "utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    return re.sub(r"\r\n?", "\n", content.decode(encoding, "replace"))


def value_of(key: str, text: str) -> str:
    """Return a top-level key's value on one line, or "". It is for a model to read, so no YAML is interpreted."""
    block = _BLOCK.match(text)
    found = block and re.search(rf"^{key}:[ \t]*(?:[>|][-+]?)?(.*(?:\n(?:[ \t-].*|$))*)", block[1], re.M)
    return " ".join(re.sub(r"\n\s*- ", " ", found[1]).split()) if found else ""


def body(text: str) -> str:
    return _BLOCK.sub("", text)


def shown(path: str) -> str:
    """Return a file's name on one line, whatever bytes it has."""
    return path if path.isprintable() else ascii(path)
