"""Notices what happens to this machine, so that no agent is blamed for it: pauses, and a disk that is full."""

from collections.abc import Callable
from math import inf
from threading import Lock

from worksworn.ports import Clock

TICK_S = 0.25
PAUSE_S = 1.25
"""A longer step between two readings of the clock, forwards or backwards, is a pause."""


class MachineWatch:
    """Keeps a time that passes only while this process runs. Its owner must call ``tick`` every ``TICK_S`` or sooner.

    A pause is a sleep of the machine, a stop of the process, or a change of the system's time. Each shows as a step in
    the ``Clock`` port, so any adapter will do. A monotonic clock would miss a stop and, on some systems, a sleep.

    A clock that otherwise stands still is a test's, such as ``ManualClock``. Its steps are time that has passed.
    """

    def __init__(self, clock: Clock, disk_is_full: Callable[[], bool] = lambda: False) -> None:
        self._clock = clock
        self._disk_is_full = disk_is_full
        self._lock = Lock()
        self._last_reading = clock.now()
        self._reading_at_tick = self._last_reading
        self._clock_runs = False
        self._paused_s = 0.0
        self._awake_s = inf
        self._disk_full_at = -inf

    def now(self) -> float:
        """Return the clock's time, less all pauses so far."""
        with self._lock:
            reading = self._clock.now()
            if abs(step_s := reading - self._last_reading) <= PAUSE_S:
                self._clock_runs = self._clock_runs or step_s > 0
            elif self._clock_runs:
                self._paused_s, self._awake_s = self._paused_s + step_s, 0.0
            self._last_reading = reading
            return reading - self._paused_s

    def paused_s(self) -> float:
        """Return the total of all pauses. A clock that was set back counts as a negative one."""
        self.now()
        return self._paused_s

    def woke_within(self, seconds: float) -> bool:
        """Return whether a pause ended so recently that other processes may not have caught up yet."""
        self.now()
        return self._awake_s < seconds

    def tick(self, waited_s: float) -> None:
        """Take a reading, after waiting for ``waited_s`` since the last tick."""
        self.now()
        with self._lock:
            self._awake_s += waited_s
            self._clock_runs = self._clock_runs and self._last_reading != self._reading_at_tick
            self._reading_at_tick = self._last_reading
        self._look_at_disk()

    def note_full_disk(self) -> None:
        self._disk_full_at = self.now()

    def disk_was_full_since(self, at: float) -> bool:
        """Return whether the disk is full, or has been seen to be since ``at``, a time from ``now``."""
        self._look_at_disk()
        return self._disk_full_at >= at

    def _look_at_disk(self) -> None:
        if self._disk_is_full():
            self.note_full_disk()
