"""Lets a live session wait for a store that is busy, unreachable or full, since restarting it costs the user money."""

from collections.abc import Callable
from threading import Event as Stop
from typing import TypeVar

from worksworn.domain.errors import Fault, StorageFault, tells_of_full_disk
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.work.machine_watch import MachineWatch

T = TypeVar("T")

RETRY_S = 0.2


async def retry_while_log_is_down(
    deps: Dependencies, stop: Stop, call: Callable[[], T], machine: MachineWatch | None = None
) -> T:
    """Run the call in a thread, and retry it for ``lease_s``. After that, another runner may have the session.

    A full disk is waited for without a limit, because renewing a heartbeat needs no space.
    """
    now, deadline = (machine or deps.clock).now, None
    while True:
        try:
            return await deps.scheduler.blocking(call)
        except Fault as fault:
            if not tells_of_full_disk(fault.message):
                deadline = deadline or now() + deps.config.lease_s
                if not (isinstance(fault, StorageFault) and fault.may_pass) or now() >= deadline:
                    raise
            elif machine:
                machine.note_full_disk()
            if stop.is_set():
                raise
        await deps.scheduler.sleep(RETRY_S)
