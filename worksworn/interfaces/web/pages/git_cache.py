"""Keeps what git has said for a while, since any event in the log makes every open page render again."""

import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

KEPT = 64
REST_PER_S = 10
"""Live updates rest this many seconds for each that git took, so that an open page leaves the machine free."""


class GitCache(Generic[T]):
    def __init__(self, kept: int = KEPT) -> None:
        self._kept = kept
        self._recent: dict[Hashable, tuple[object, float, T]] = {}
        self._rested_at = 0.0

    def get(self, key: Hashable, version: object, load: Callable[[], T], fresh_s: float, *, is_live_update: bool) -> T:
        """Call ``load``, unless this is a live update and the answer for this ``version`` is under ``fresh_s`` old."""
        known, started = self._recent.get(key), time.monotonic()
        if is_live_update and known and known[0] == version and started < known[1]:
            return known[2]
        answer = load()
        if key not in self._recent and len(self._recent) >= self._kept:
            self._recent.clear()
        ended = time.monotonic()
        rested_at = ended + REST_PER_S * (ended - started)
        if is_live_update:
            # The rests add up, so the many cards of one page take turns.
            rested_at = self._rested_at = rested_at + max(0, self._rested_at - ended)
        self._recent[key] = version, max(ended + fresh_s, rested_at), answer
        return answer
