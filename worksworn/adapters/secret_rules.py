"""Finds what looks like a credential in a file's content, with Kingfisher's rules.

Only the library's scanner is used, which is offline. Its validator, which would send a secret to its provider, is not.
"""

import codecs
import re
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from attrs import field, frozen

from worksworn.domain.errors import Fault

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

TIMEOUT_S = 20

_EXTRA_RULES = Path(__file__).with_suffix(".yml")
_ASSIGNED = "assigned-secret"
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_TYPE_WITH_RULES = re.compile(r"(?<=\.)(php|tf|hcl|ya?ml)$|nuget\.config$", re.IGNORECASE)
_LOCK_FILE = re.compile(r"(\.lock|\.lockb|[.-]lock\.(json|ya?ml)|(^|/)go\.sum)$")
_NAME_OR_PATH = re.compile(r"[./~]*(?:[A-Za-z]+\d{0,3}(?:[-_./:]+|$)){2,}|[A-Za-z]+\d{1,3}[A-Z][A-Za-z]+|[\d.:_-]+")
_PLACEHOLDER = re.compile(
    r"(my|your|db)?[_-]?(pass(word|wd)?|pwd|secret|token)|postgres|mysql|root|admin|guest|user|test|foo|bar|changeme",
    re.IGNORECASE,
)
_loading = Lock()


@frozen
class Match:
    """Something that looks like a credential. ``kind`` names the rule, such as ``github-pat``."""

    kind: str
    line: int
    secret: str = field(repr=False)


def secrets_in(content: bytes, path: str) -> list[Match]:
    """Return each distinct secret in a file, at its first line. Faults with ``scan_failed``.

    No comment in the file can silence a rule, since the author of the file is the one who is being checked.
    """
    scanner = load_scanner()
    from kingfisher_sdk import ScanInput

    # Some rules apply only to one type of file. The rest of the path is withheld, or the scanner would skip lock files,
    # images and folders such as "vendor".
    name = f"file.{typed[0]}" if (typed := _TYPE_WITH_RULES.search(path)) else "file"
    try:
        findings = scanner.scan_input(ScanInput(name, as_utf8(content)), timeout=TIMEOUT_S)
    except (OSError, RuntimeError, ValueError) as error:
        raise Fault("scan_failed", f"the scanner failed: {error}") from error
    matches = [Match(_kind(one.rule_id), one.location["line"], one.secret) for one in findings if one.visible]
    lines: dict[int, list[Match]] = {}
    # Several rules may match one secret, and the most specific one names it.
    for match in sorted(matches, key=lambda match: (match.kind == _ASSIGNED, -len(match.secret))):
        others = lines.setdefault(match.line, [])
        if _is_plausible(match, path) and not any(_overlap(match, other) for other in others[:10]):
            others.append(match)
    distinct = {match.secret: match for line in sorted(lines, reverse=True) for match in lines[line]}
    return sorted(distinct.values(), key=lambda match: match.line)


def as_utf8(content: bytes) -> bytes:
    """Convert UTF-16 or UTF-32, as Windows tools write it, and CRLF. Return any other content unchanged."""
    encoding = next((name for mark, name in _WIDE_ENCODINGS.items() if content.startswith(mark)), None)
    if encoding is None and re.match(rb"(?:[\t-~]\0){8}", content):
        encoding = "utf-16-le"
    elif encoding is None and re.match(rb"(?:\0[\t-~]){8}", content):
        encoding = "utf-16-be"
    return (content.decode(encoding, "replace").encode() if encoding else content).replace(b"\r\n", b"\n")


def load_scanner() -> "Scanner":
    """Return the process's scanner, which threads may share. Faults with ``scan_failed``."""
    try:
        with _loading:
            return _compiled()
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise Fault("scan_failed", f"the scanner cannot be loaded: {error}") from error


@cache
def _compiled() -> "Scanner":
    """Compile the rules, which the library caches on disk if it can."""
    # Imported late, because most commands scan nothing, and the native library may not load on this system.
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules([_EXTRA_RULES]))


def _kind(rule_id: str) -> str:
    """Shorten an id such as ``betterleaks.github-pat.1`` or ``veles.secrets/npmjsaccesstoken``."""
    return rule_id.split(".")[1].rpartition("/")[2]


def _is_plausible(match: Match, path: str) -> bool:
    if _PLACEHOLDER.fullmatch(match.secret):
        return False
    # A lock file assigns hashes to packages called "…token", and code assigns names and paths to such variables.
    return match.kind != _ASSIGNED or not (_LOCK_FILE.search(path) or _NAME_OR_PATH.fullmatch(match.secret))


def _overlap(one: Match, other: Match) -> bool:
    return one.secret.strip() in other.secret or other.secret.strip() in one.secret
