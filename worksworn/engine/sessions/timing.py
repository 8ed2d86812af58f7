"""A session's deadlines, which count only the time in which this process was running."""

from math import inf

from attrs import evolve

from worksworn.config import Config
from worksworn.domain.work_reports import DISK_FULL, MACHINE_SLEPT, EndWork
from worksworn.engine.work.machine_watch import MachineWatch

SLEEP_S = 10
"""A pause of this length can break an agent's connection to its provider."""
RECONNECT_S = 600
"""An agent may take this long to give up on a broken connection."""


class SessionTiming:
    def __init__(self, config: Config, machine: MachineWatch) -> None:
        self._config = config
        self._machine = machine
        self._began = self._active_at = machine.now()
        self._closed_at = inf
        self._woke_at = -inf
        self._recorded_s = machine.paused_s()

    def note_activity(self) -> None:
        self._active_at = self._machine.now()

    def note_result(self) -> None:
        self._closed_at = self._machine.now()

    def time_left(self, *, asking: bool) -> tuple[float, str]:
        """Return the seconds until the agent is stopped, and the reason that it would be given."""
        config, now = self._config, self._machine.now()
        silence_left_s = inf if asking else self._active_at + config.silence_timeout_s - now
        closing_left_s = self._closed_at + config.closing_grace_s - now
        return min(
            (silence_left_s, f"The agent was silent for {config.silence_timeout_s:g} s, and was stopped."),
            (closing_left_s, "The agent kept running after its result, and was stopped."),
        )

    def take_pause_s(self) -> float:
        """Return the length of the pauses since the last call, for the caller to record."""
        total_s = self._machine.paused_s()
        pause_s, self._recorded_s = total_s - self._recorded_s, total_s
        if pause_s >= SLEEP_S:
            self._woke_at = self._machine.now()
        return pause_s

    def excused(self, report: EndWork) -> EndWork:
        """Turn a failure into an interruption, which costs no attempt, if the machine may have caused it."""
        if report.ending not in ("finished", "failed") or self._closed_at < inf:
            return report
        if self._machine.disk_was_full_since(self._began):
            return evolve(report, ending="released", detail=f"The disk was full. {report.detail}", cause=DISK_FULL)
        # An agent that hangs on a dead connection has shown no activity since, however long it has been.
        if self._active_at < self._woke_at + RECONNECT_S:
            detail = f"The machine slept during the session. {report.detail}"
            return evolve(report, ending="released", detail=detail, cause=MACHINE_SLEPT)
        return report
