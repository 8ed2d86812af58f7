"""Decides which storage faults a runner waits out, and tells the user of them."""

import logging
from math import inf

from worksworn.domain.errors import StorageFault, tells_of_full_disk
from worksworn.engine.work.machine_watch import MachineWatch

UNEXPLAINED_FAULTS = 10
"""A full disk also causes faults that do not name it, so this many in one outage are waited out."""
OUTAGE_S = 60
"""Faults that are further apart than this belong to different outages."""


class Outages:
    def __init__(self, machine: MachineWatch) -> None:
        self._machine = machine
        self._last_fault_at = -inf
        self._unexplained = 0
        self._reported: set[str] = set()

    def may_pass(self, fault: StorageFault) -> bool:
        """Count the fault, and return whether to wait for it to pass."""
        now = self._machine.now()
        if now - self._last_fault_at > OUTAGE_S:
            self._unexplained, self._reported = 0, set()
        self._last_fault_at = now
        if tells_of_full_disk(fault.message):
            self._machine.note_full_disk()
        if fault.may_pass or fault.code != "storage_failed":
            return fault.may_pass
        self._unexplained += not self._machine.disk_was_full_since(now - OUTAGE_S)
        return self._unexplained <= UNEXPLAINED_FAULTS

    def report(self, fault: StorageFault) -> None:
        """Log each fault once in an outage, since the log file may be on the disk that is full."""
        if fault.message not in self._reported:
            self._reported.add(fault.message)
            logging.getLogger("worksworn").warning("%s Work resumes when it is back.", fault)
