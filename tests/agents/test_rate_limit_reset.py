"""Parsing the reset time of a usage limit from a provider's error message."""

import time
from datetime import UTC, datetime

import pytest

from worksworn.adapters.agents.acp.rate_limit_reset import parse_reset_time

NOW = datetime(2030, 12, 30, 14, 0, tzinfo=UTC).timestamp()
MINUTE, HOUR, DAY = 60, 3600, 86400


@pytest.fixture(autouse=True)
def two_hours_east():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EAST-2")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "wait_s"),
    [
        ("Please try again in 1m30.5s.", 90.5),
        ("Please retry in 250ms", 0.25),
        ("Your quota will reset after 2h3m4s.", 2 * HOUR + 3 * MINUTE + 4),
        ("Try again in 2 days, 1 hour 5 minutes.", 2 * DAY + HOUR + 5 * MINUTE),
        ("You've hit your limit · resets 3pm (UTC)", HOUR + MINUTE),
        ("You've hit your limit · resets 12:30am (Asia/Tokyo)", HOUR + 31 * MINUTE),
        ("resets Jan 2, 2pm (UTC)", 3 * DAY + MINUTE),
        ("resets 5:15pm {'errorKind': 'rate_limit'}", HOUR + 16 * MINUTE),
        (f"Claude AI usage limit reached|{NOW + 6 * DAY:.0f}", 6 * DAY),
        ("Try again at 5:15 PM.", HOUR + 16 * MINUTE),
        ("Try again at Jan 1st, 2031 4:00 PM.", 2 * DAY + MINUTE),
        ("It will reset at 12-31 14:00:09 UTC.", DAY + MINUTE),
    ],
)
def test_a_stated_reset_is_found(text, wait_s):
    assert parse_reset_time(text, NOW) == NOW + wait_s


@pytest.mark.parametrize(
    "text",
    [
        "Rate limit exceeded. Try again later.",
        "Try again in 3 months.",
        "Try again in 400 days.",
        "Try again at 3:50 PM.",
        "resets 3pm (Nowhere/Land)",
        "resets 3pm (../..)",
        "It will reset at 12-31 14:00:09 UTC+8.",
        "It will reset at 13-45 14:00 UTC.",
        "Try again at 5:15 PM PST",
        "retry 3 failed",
    ],
)
def test_a_reset_that_is_unclear_past_or_far_off_is_not_guessed(text):
    assert parse_reset_time(text, NOW) is None
