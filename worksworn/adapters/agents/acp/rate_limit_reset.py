"""Finds when a usage limit ends, in the words of its error. No answer is better than a wrong one."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

LONGEST_WAIT = timedelta(days=32)

_CUE = r"\b(?:resets?|try again|retry) "
_PART = re.compile(r"(\d+(?:\.\d+)?) ?(ms|d|h|m|s)(?:ays?|ours?|in(?:ute)?s?|ec(?:ond)?s?)?(?![a-z])", re.I)
_SPAN = re.compile(rf"{_CUE}(?:in|after) ((?:{_PART.pattern},? ?)+)", re.I)
_UNIT_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_UNIX_TIME = re.compile(r"limit reached\|(\d{10})\b")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MOMENT = re.compile(
    rf"{_CUE}(?:at )?"
    rf"(?:(?:\d{{4}}-)?(?P<month>{'|'.join(_MONTHS)}|\d\d)[ -](?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{{4}},? |at )?)?"
    r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d))?(?::\d\d)?(?: ?(?P<half>[ap])m)?"
    r"(?: \((?P<zone>[^)]+)\)| (?P<utc>UTC)(?![+-])|(?=[.,'\"]| \{|$))",
    re.I,
)


def stated_reset(text: str, now: float) -> float | None:
    try:
        wait_s = _wait_s(text, now)
    except (ValueError, OSError, ZoneInfoNotFoundError):
        return None
    return now + wait_s if 0 < wait_s <= LONGEST_WAIT.total_seconds() else None


def _wait_s(text: str, now: float) -> float:
    if stamp := _UNIX_TIME.search(text):
        return int(stamp[1]) - now
    if span := _SPAN.search(text):
        return sum(float(amount) * _UNIT_S[unit.lower()] for amount, unit in _PART.findall(span[1]))
    if moment := _MOMENT.search(text):
        zone: tzinfo | None = ZoneInfo(moment["zone"]) if moment["zone"] else UTC if moment["utc"] else None
        return _next(moment, datetime.fromtimestamp(now, zone)).timestamp() - now
    return 0


def _next(moment: re.Match[str], now: datetime) -> datetime:
    hour = int(moment["hour"])
    if moment["half"]:
        hour = hour % 12 + (12 if moment["half"].lower() == "p" else 0)
    then = now.replace(hour=hour, minute=int(moment["minute"] or 0), second=0, microsecond=0)
    if name := moment["month"]:
        month = int(name) if name.isdigit() else _MONTHS.index(name.lower()) + 1
        then = then.replace(year=now.year + (month < now.month), month=month, day=int(moment["day"]))
    elif then < now - timedelta(hours=1):
        # A time that has only just passed is a limit that is ending, and not tomorrow's.
        then += timedelta(days=1)
    # The end of that minute, since its seconds are seldom given.
    return then + timedelta(minutes=1)
