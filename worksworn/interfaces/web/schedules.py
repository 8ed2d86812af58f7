"""Creates tasks on the cron schedules in config.toml.

The request id is made from the schedule's name and the due minute, so each run creates one task even if several servers
share the log.
"""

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
CATCH_UP_S = 3600
"""For how long a missed run is still made up, for example after the machine slept or the disk was full."""


class Scheduler:
    """Runs the configured schedules. ``report`` is called with a warning for each invalid schedule and failed run."""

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
        self._reported_faults: dict[str, str] = {}
        # Include the current minute, so that a restart during a due minute does not lose its run.
        start = int(now()) // 60 * 60
        self.next_minute: dict[str, int] = {}
        """For each valid schedule, the first minute that has not been processed yet, as a Unix time."""
        for name, schedule in engine.config.schedules.items():
            if problem := _find_problem(schedule, start):
                report(f"Schedule {name!r} will not run: {problem}.")
            else:
                self.next_minute[name] = start

    async def run(self) -> None:
        while True:
            await asyncio.to_thread(self.fire_due)
            await asyncio.sleep(TICK_S)

    def fire_due(self) -> None:
        """Create a task for each due minute since the last call, going back at most ``CATCH_UP_S``."""
        now = int(self._now()) // 60 * 60
        for name, minute in self.next_minute.items():
            schedule = self._engine.config.schedules[name]
            if minute < now - CATCH_UP_S:
                if _next_after(schedule, _local_time(schedule, minute - 60)) < _local_time(schedule, now - CATCH_UP_S):
                    self._report(f"Schedule {name!r} skipped the runs that were due more than an hour ago.")
                minute = now - CATCH_UP_S
            while minute <= now and (not _is_due(schedule, minute) or self._fire(name, schedule, minute)):
                minute += 60
            self.next_minute[name] = minute

    def _fire(self, name: str, schedule: ww.Schedule, due: int) -> bool:
        """Create the task for one due minute. Return false after a fault, so that the minute is retried."""
        minute = f"{datetime.fromtimestamp(due, UTC):%Y-%m-%dT%H:%MZ}"
        fields = {key: value for key, value in fields_of(schedule).items() if key not in ("cron", "timezone")}
        try:
            fields["workspace"] = str(self._workspace / os.path.expanduser(schedule.workspace or "."))
            command = ww.CreateTask(**fields, origin=f"schedule/{name}", correlation_id=minute)
            self._engine.send(
                command, actor=ww.Actor("system", f"schedule/{name}"), request_id=f"schedule/{name}/{minute}"
            )
        except ww.Refused as refusal:
            # A reused id means that a server with another folder or configuration has already created this task.
            if refusal.code != "request_id_reused":
                self._report(f"Schedule {name!r} created no task for {minute}. {refusal.message}")
        except ww.Fault as fault:
            if self._reported_faults.get(name) != minute:
                self._report(
                    f"Schedule {name!r} could not create its task for {minute}, and will retry. {fault.message}"
                )
            self._reported_faults[name] = minute
            return False
        return True


def _find_problem(schedule: ww.Schedule, now: int) -> str | None:
    """Return why the schedule cannot run, or ``None`` if it is valid."""
    if len(schedule.cron.split()) != 5:
        return f"{schedule.cron!r} needs five fields: minute, hour, day, month, weekday"
    try:
        first = _next_after(schedule, _local_time(schedule, now))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return f"{schedule.timezone!r} is not a time zone. Use a name such as 'UTC' or 'Europe/Berlin'"
    except CronSimError as error:
        return f"{schedule.cron!r} is not a valid cron expression: {error}"
    return f"{schedule.cron!r} is never due" if first == datetime.max else None


def _is_due(schedule: ww.Schedule, minute: int) -> bool:
    """Return whether the schedule is due at ``minute``, handling daylight saving changes as Debian's cron does.

    A fixed time is due exactly once, even if the change skips or repeats it. A schedule whose minute or hour starts
    with ``*`` follows the wall clock.
    """
    local = _local_time(schedule, minute)
    if any(field.startswith("*") for field in schedule.cron.split()[:2]):
        return _next_after(schedule, local - timedelta(minutes=1)) == local
    return not local.fold and _next_after(schedule, _local_time(schedule, minute - 60)) <= local


def _local_time(schedule: ww.Schedule, at: int) -> datetime:
    """Return the wall-clock time in the schedule's time zone, as a naive datetime.

    Given an aware datetime, cronsim misses or adds runs in zones whose clocks change at midnight or off the hour.
    """
    return datetime.fromtimestamp(at, ZoneInfo(schedule.timezone)).replace(tzinfo=None)


def _next_after(schedule: ww.Schedule, local: datetime) -> datetime:
    return next(CronSim(schedule.cron, local), datetime.max)
