"""Picks the secrets out of a file that ``copy`` brought in, so that they are recognised in any other file."""

import re
from collections.abc import Iterator

from worksworn.domain.value_objects.file_names import is_credential_name

_SETTING = re.compile(rb"""(?:export\s+)?["']?([\w.@/:-]+?)["']?\s*(?:=|:\s|(?<=["']):)\s*(.*)""")
_VALUE = re.compile(rb""""([^"]*)"|'([^']*)'|(.*?)(?:\s+#.*)?$""")
_SECRET_NAME = re.compile(rb"(secret|token|pass(word|wd|phrase)?|pwd|key(_?base)?|salt|credentials?|auth)$", re.I)
_PUBLIC_NAME = re.compile(rb"public|publishable", re.I)
_NO_SECRET = re.compile(
    rb"|.{,3}|\d{,5}|true|false|null|none|change[_ -]?(me|this).*|(your|example|dummy|placeholder)([_ -].*)?|x+"
    rb"|[$<{\[].*[>}\]]|\$[A-Z_]+|[.~]*/[\w./-]+|https?://[^@?]*",
    re.I,
)
_PASSWORD_IN_URL = re.compile(rb"://[^\s/:@]*:([^\s/@]+)@")
_LONG_WORD = re.compile(rb"[A-Za-z0-9+_]{24,}")


def secrets_of(path: str, content: bytes) -> set[bytes]:
    """Return the pieces of the file that give a secret away. Settings such as ``PORT=8080`` are not among them."""
    found: set[bytes] = set()
    for line in map(bytes.strip, content.splitlines()):
        # A password such as `postgres` is an ordinary word anywhere but in its own line.
        found.update(value if _is_distinctive(value) else line for value in _values(line))
        if is_credential_name(path) and not _PUBLIC_NAME.search(line):
            found.update(filter(_is_distinctive, _LONG_WORD.findall(line.rstrip(b"=").rpartition(b"=")[2])))
    return found


def _values(line: bytes) -> Iterator[bytes]:
    values = _PASSWORD_IN_URL.findall(line)
    setting = _SETTING.match(line.lstrip(b"# "))
    if setting and _SECRET_NAME.search(setting[1]) and not _PUBLIC_NAME.search(setting[1]):
        values += [b"".join(_VALUE.findall(setting[2])[0])]
    yield from (value for value in values if not _NO_SECRET.fullmatch(value))


def _is_distinctive(value: bytes) -> bool:
    has_both = re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)
    return len(value) >= (8 if has_both else 32)
