"""Fakes of the ``Clock``, ``Processes`` and ``Notifier`` ports."""

from threading import Lock

from attrs import define, field, frozen

from worksworn.domain.aggregates.work_claim import Owner
from worksworn.domain.errors import Fault


class ManualClock:
    """A fake ``Clock`` port that stands still. Assign to ``time`` to move it."""

    def __init__(self, start: float = 1_800_000_000.0) -> None:
        self.time = start
        """The Unix time that ``now`` returns."""

    def now(self) -> float:
        return self.time


@define
class FakeNotifier:
    """A fake ``Notifier`` port, which records the notifications. It is also a ``Recipient``."""

    sent: list[tuple[str, str]] = field(factory=list)
    """The title and body of each notification that was delivered."""
    down: bool = False
    """While this is true, ``notify`` raises a ``Fault`` with the code ``notify_failed``."""

    def notify(self, title: str, body: str) -> None:
        if self.down:
            raise Fault("notify_failed", "Cannot deliver the notification: the fake notifier is down.")
        self.sent.append((title, body))


class FakeMachine:
    """A simulated computer named ``host``. Call ``start`` to get the ``Processes`` port of a process on it."""

    def __init__(self, host: str = "fake-machine") -> None:
        self.host = host
        self.running: dict[str, object] = {}
        """The tags that have live processes, each mapped to any value that the test finds useful.

        As on a real machine, those processes outlive the runner that started them.
        """
        self._lock = Lock()
        self._alive: dict[int | None, Owner] = {}
        self._starts = 0

    def start(self) -> "FakeProcesses":
        """Start a simulated process with a new pid, and return its ``Processes`` port."""
        with self._lock:
            self._starts += 1
            owner = Owner(f"{self.host}:{self._starts}", self.host, self._starts, float(self._starts))
            self._alive[owner.pid] = owner
        return FakeProcesses(self, owner)

    def kill(self, processes: "FakeProcesses") -> None:
        """End the simulated process that ``processes`` belongs to. The tags in ``running`` are not affected."""
        self._alive.pop(processes.owner.pid, None)

    def is_gone(self, owner: Owner) -> bool:
        """Return whether ``owner`` was a process of this machine and has ended."""
        if owner.host != self.host or owner.pid is None:
            return False
        alive = self._alive.get(owner.pid)
        return alive is None or owner.started not in (None, alive.started)


@frozen
class FakeProcesses:
    """A fake ``Processes`` port for one process of a ``FakeMachine``. ``FakeMachine.start`` creates one."""

    machine: FakeMachine
    owner: Owner
    """The identity of this process, which ``me`` returns."""

    def me(self) -> Owner:
        return self.owner

    def is_gone(self, owner: Owner) -> bool:
        return self.machine.is_gone(owner)

    def end(self, tag: str) -> bool:
        self.machine.running.pop(tag, None)
        return True
