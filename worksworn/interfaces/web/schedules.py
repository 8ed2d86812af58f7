"""Tasks on a timetable. Each minute that is due has a request id, so it fires once among all processes."""

import asyncio
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

import worksworn as ww
from worksworn.interfaces.web.json_io import fields_of

TICK_S = 1.0
LATE_S = 3600
"""How long a minute stays due while this process cannot fire it, as when the machine sleeps or the disk is full."""


class Timetable:
    """``report`` is told of each schedule that is bad, and of each minute that one could not fire."""

    def __init__(
        self,
        engine: ww.Engine,
        workspace: Path,
        report: Callable[[str], None],
        now: Callable[[], float] = time.time,
    ) -> None:
        self._engine = engine
        self._workspace = workspace
        self._report = report
        self._now = now
        self._faults: dict[str, str] = {}
        # The minute in which it starts still counts, so a restart within that minute loses nothing.
        start = int(now()) // 60 * 60
        self.next_minute: dict[str, int] = {}
        """For each schedule that runs, the first minute that is still to be looked at."""
        for name, schedule in engine.config.schedules.items():
            if problem := _problem(schedule, start):
                report(f"the schedule {name!r} is left out: {problem}")
            else:
                self.next_minute[name] = start

    async def run(self) -> None:
        while True:
            await asyncio.to_thread(self.fire_due)
            await asyncio.sleep(TICK_S)

    def fire_due(self) -> None:
        now = int(self._now()) // 60 * 60
        for name, minute in self.next_minute.items():
            schedule = self._engine.config.schedules[name]
            if minute < now - LATE_S:
                if _next_after(schedule, _clock(schedule, minute - 60)) < _clock(schedule, now - LATE_S):
                    self._report(f"the schedule {name!r} skips what was due more than an hour ago")
                minute = now - LATE_S
            while minute <= now and (not _is_due(schedule, minute) or self._fire(name, schedule, minute)):
                minute += 60
            self.next_minute[name] = minute

    def _fire(self, name: str, schedule: ww.Schedule, due: int) -> bool:
        """False if it should be tried again."""
        minute = f"{datetime.fromtimestamp(due, UTC):%Y-%m-%dT%H:%MZ}"
        fields = {key: value for key, value in fields_of(schedule).items() if key not in ("cron", "timezone")}
        try:
            fields["workspace"] = str(self._workspace / os.path.expanduser(schedule.workspace or "."))
            command = ww.CreateTask(**fields, origin=f"schedule/{name}", correlation_id=minute)
            self._engine.send(
                command, actor=ww.Actor("system", f"schedule/{name}"), request_id=f"schedule/{name}/{minute}"
            )
        except ww.Refused as refusal:
            # A server with another folder or an older configuration has fired this minute already.
            if refusal.code != "request_id_reused":
                self._report(f"the schedule {name!r} made no task at {minute}: {refusal.message}")
        except ww.Fault as fault:
            if self._faults.get(name) != minute:
                self._report(f"the schedule {name!r} is late for {minute}, and tries again: {fault.message}")
            self._faults[name] = minute
            return False
        return True


def _problem(schedule: ww.Schedule, now: int) -> str | None:
    if len(schedule.cron.split()) != 5:
        return f"{schedule.cron!r} needs five fields: minute, hour, day, month, weekday"
    try:
        first = _next_after(schedule, _clock(schedule, now))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return f"{schedule.timezone!r} is not a time zone; name one such as 'UTC' or 'Europe/Berlin'"
    except CronSimError as error:
        return f"{schedule.cron!r} is not valid: {error}"
    return f"{schedule.cron!r} is never due" if first == datetime.max else None


def _is_due(schedule: ww.Schedule, minute: int) -> bool:
    """As in Debian's cron, a fixed time is due once when the clocks skip or repeat it. Any other follows the clocks."""
    clock = _clock(schedule, minute)
    if any(field.startswith("*") for field in schedule.cron.split()[:2]):
        return _next_after(schedule, clock - timedelta(minutes=1)) == clock
    return not clock.fold and _next_after(schedule, _clock(schedule, minute - 60)) <= clock


def _clock(schedule: ww.Schedule, at: int) -> datetime:
    """Without its zone: given one, cronsim misses or adds runs where the clocks change at midnight or off the hour."""
    return datetime.fromtimestamp(at, ZoneInfo(schedule.timezone)).replace(tzinfo=None)


def _next_after(schedule: ww.Schedule, clock: datetime) -> datetime:
    return next(CronSim(schedule.cron, clock), datetime.max)
