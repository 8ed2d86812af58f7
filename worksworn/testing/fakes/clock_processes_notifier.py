"""A machine's clock, processes and notifications, which change only when a test says so."""

from threading import Lock

from attrs import define, field, frozen

from worksworn.domain.aggregates.work_claim import Owner
from worksworn.domain.errors import Fault


class ManualClock:
    """The ``Clock`` port. Set ``time`` to move it."""

    def __init__(self, start: float = 1_800_000_000.0) -> None:
        self.time = start

    def now(self) -> float:
        return self.time


@define
class FakeNotifier:
    """The ``Notifier`` port. ``sent`` has each title with its body. While it is ``down``, it faults."""

    sent: list[tuple[str, str]] = field(factory=list)
    down: bool = False

    def notify(self, title: str, body: str) -> None:
        if self.down:
            raise Fault("notify_failed", "a notification was not delivered; the fake notifier is down")
        self.sent.append((title, body))


class FakeMachine:
    """``running`` has the live tags, each with any value. As on a real machine, they outlive their runner."""

    def __init__(self, host: str = "fake-machine") -> None:
        self.host = host
        self.running: dict[str, object] = {}
        self._lock = Lock()
        self._alive: dict[int | None, Owner] = {}
        self._starts = 0

    def start(self) -> "FakeProcesses":
        """A new process, with a new pid."""
        with self._lock:
            self._starts += 1
            owner = Owner(f"{self.host}:{self._starts}", self.host, self._starts, float(self._starts))
            self._alive[owner.pid] = owner
        return FakeProcesses(self, owner)

    def kill(self, processes: "FakeProcesses") -> None:
        self._alive.pop(processes.owner.pid, None)

    def is_gone(self, owner: Owner) -> bool:
        if owner.host != self.host or owner.pid is None:
            return False
        alive = self._alive.get(owner.pid)
        return alive is None or owner.started not in (None, alive.started)


@frozen
class FakeProcesses:
    """The ``Processes`` port, as one process of a ``FakeMachine`` sees it."""

    machine: FakeMachine
    owner: Owner

    def me(self) -> Owner:
        return self.owner

    def is_gone(self, owner: Owner) -> bool:
        return self.machine.is_gone(owner)

    def end(self, tag: str) -> bool:
        self.machine.running.pop(tag, None)
        return True
