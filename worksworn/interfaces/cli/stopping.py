"""Decides when a command that follows a task has nothing more to wait for."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import worksworn as ww
from worksworn.projections.activity import Activity

T = TypeVar("T")

RETRY_S = 1


def has_stopped(engine: ww.Engine, activity: Activity, inbox: Sequence[ww.InboxItem]) -> bool:
    """Return whether the task has ended, or needs the user and has nothing else running."""
    if any(not work.asking for work in activity.running):
        # What a dead runner left behind still counts as running.
        return bool(inbox) and engine.needs_runner(activity.task_id)
    if activity.status == "done" and not inbox:
        job_id = engine.task(activity.task_id).landing_job_id
        return job_id is None or engine.queue.job(job_id).state not in ("queued", "applying")
    return bool(inbox) or activity.status in ("cancelled", "archived")


def patiently(read: Callable[[], T]) -> T:
    """Retry a read while the log is busy or unreachable, as a runner does."""
    while True:
        try:
            return read()
        except ww.StorageFault as fault:
            if not fault.may_pass:
                raise
        time.sleep(RETRY_S)
