"""Keeps a full disk from failing a chore."""

from collections.abc import Callable
from threading import Event as Stop

from worksworn.domain.errors import StorageFault, tells_of_full_disk
from worksworn.domain.work_reports import DISK_FULL, EndWork, FinishMerge, RejectCollection, Report

RETRY_S = 0.2


def excused(report: Report) -> Report:
    """Replace the report of a chore that failed for lack of space, so that the chore is done again."""
    reasons = []
    if isinstance(report, RejectCollection) and not report.by_hook:
        reasons = [report.reason]
    elif isinstance(report, FinishMerge) and not report.landed:
        reasons = [failure.error.message for failure in report.setbacks if failure.error and not failure.results]
    reason = next(filter(tells_of_full_disk, reasons), None)
    return EndWork(report.ticket, "released", reason, cause=DISK_FULL) if reason else report


def when_there_is_space(stop: Stop, write: Callable[[], object]) -> None:
    """Repeat the write for as long as the disk is full, unless ``stop`` is set."""
    while True:
        try:
            write()
        except StorageFault as fault:
            if tells_of_full_disk(fault.message) and not stop.wait(RETRY_S):
                continue
            raise
        return
