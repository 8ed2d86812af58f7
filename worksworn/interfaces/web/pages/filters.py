"""The words and colours for the engine's values. A state has one name and one tone on every page."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import PurePath
from typing import Any

import attrs

_TONES = {
    "busy": "decomposing in-progress active applying merging running",
    "waits": "review needs-person approval question confirmation unlanded partial flaky rejected usage_limit outage",
    "bad": "blocked conflict conflicted fail failed timed_out cannot_start lost refusal",
    "good": "done pass passed merged nothing_to_merge succeeded resolved landed",
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states.split()}
_LABELS = {
    "todo": "To do",
    "decomposing": "Planning",
    "active": "At work",
    "needs-person": "Needs you",
    "pending": "Waiting",
    "succeeded": "Merged",
    "bugfix": "Bug fix",
    "released": "Stopped",
}
_NAMES = "delivery", "ending", "role"
_TOLD = "text", "note", "reason", "detail", "message", "changes_summary", "command", *_NAMES
_HOLDERS = "rejection", "feedback", "block", "reason", "error", "evidence", "request", "spec"
_EVENT_TONES = {"rejected": "waits", "requested": "waits", "attempt_failed": "bad", "delivered": "good"}


def tone(state: str) -> str:
    return _TONE_OF.get(state, "idle")


def label(state: str) -> str:
    return _LABELS.get(state) or sentence(state.replace("_", " ").replace("-", " ").replace(".", " "))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, length in ("d", 86_400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def ago(at: float) -> str:
    seconds = time.time() - at
    return "just now" if seconds < 120 else f"{duration(seconds)} ago"


def _local(at: float) -> datetime:
    return datetime.fromtimestamp(at).astimezone()


def gist(data: Mapping[str, Any]) -> str:
    """The part of an event that a person would want to read first, if it has one."""
    texts = ((key, value) for key in _TOLD if isinstance(value := data.get(key), str))
    told = (label(value).lower() if key in _NAMES else value for key, value in texts)
    within = (gist(value) for key in _HOLDERS if isinstance(value := data.get(key), Mapping))
    return next(filter(None, (*told, *within)), "")


def event_tone(kind: str) -> str:
    verb = kind.partition(".")[2]
    return _EVENT_TONES.get(verb) or tone(verb)


def to_json(value: object, indent: int | None = None) -> str:
    """For an attribute it is all ASCII, so that it comes back exactly. Indented, it is for reading."""
    return json.dumps(value, indent=indent, ensure_ascii=indent is None, default=attrs.asdict)


def slug(value: object) -> str:
    """Any value, as something fit for an element's id."""
    return hashlib.blake2s(ascii(value).encode(), digest_size=8).hexdigest()


FILTERS: dict[str, Callable[..., object]] = {
    **{f.__name__: f for f in (tone, label, sentence, number, counted, duration, ago, gist, event_tone, slug)},
    "json": to_json,
    "moment": lambda at: _local(at).isoformat(timespec="seconds"),
    "clock": lambda at: f"{_local(at):%H:%M:%S}",
    "short": lambda commit: commit[:8],
    "percent": lambda rate: None if rate is None else f"{rate:.0%}",
    "basename": lambda path: PurePath(path).name or path,
}
