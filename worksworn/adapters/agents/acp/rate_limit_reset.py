"""Parses the reset time of a usage limit from its error message. An unclear time is ignored, never guessed."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

LONGEST_WAIT = timedelta(days=32)

_RESET_PHRASE = r"\b(?:resets?|try again|retry) "
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) ?(ms|d|h|m|s)(?:ays?|ours?|in(?:ute)?s?|ec(?:ond)?s?)?(?![a-z])", re.I)
_DURATION = re.compile(rf"{_RESET_PHRASE}(?:in|after) ((?:{_DURATION_PART.pattern},? ?)+)", re.I)
_UNIT_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_UNIX_TIME = re.compile(r"limit reached\|(\d{10})\b")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_TIME = re.compile(
    rf"{_RESET_PHRASE}(?:at )?"
    rf"(?:(?:\d{{4}}-)?(?P<month>{'|'.join(_MONTHS)}|\d\d)[ -](?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{{4}},? |at )?)?"
    r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d))?(?::\d\d)?(?: ?(?P<half>[ap])m)?"
    r"(?: \((?P<zone>[^)]+)\)| (?P<utc>UTC)(?![+-])|(?=[.,'\"]| \{|$))",
    re.I,
)


def parse_reset_time(text: str, now: float) -> float | None:
    """Return the reset time as a Unix time, or None if it is missing, unclear, past or beyond ``LONGEST_WAIT``."""
    try:
        wait_s = _wait_s(text, now)
    except (ValueError, OSError, ZoneInfoNotFoundError):
        return None
    return now + wait_s if 0 < wait_s <= LONGEST_WAIT.total_seconds() else None


def _wait_s(text: str, now: float) -> float:
    if stamp := _UNIX_TIME.search(text):
        return int(stamp[1]) - now
    if duration := _DURATION.search(text):
        return sum(float(amount) * _UNIT_S[unit.lower()] for amount, unit in _DURATION_PART.findall(duration[1]))
    if moment := _DATE_TIME.search(text):
        zone: tzinfo | None = ZoneInfo(moment["zone"]) if moment["zone"] else UTC if moment["utc"] else None
        return _next_occurrence(moment, datetime.fromtimestamp(now, zone)).timestamp() - now
    return 0


def _next_occurrence(moment: re.Match[str], now: datetime) -> datetime:
    """Return the next occurrence of the matched date or time of day."""
    hour = int(moment["hour"])
    if moment["half"]:
        hour = hour % 12 + (12 if moment["half"].lower() == "p" else 0)
    reset = now.replace(hour=hour, minute=int(moment["minute"] or 0), second=0, microsecond=0)
    if name := moment["month"]:
        month = int(name) if name.isdigit() else _MONTHS.index(name.lower()) + 1
        reset = reset.replace(year=now.year + (month < now.month), month=month, day=int(moment["day"]))
    elif reset < now - timedelta(hours=1):
        # Assume tomorrow, unless the time passed within the last hour: then the limit is just ending.
        reset += timedelta(days=1)
    # Round up to the end of the minute, because messages rarely include seconds.
    return reset + timedelta(minutes=1)
