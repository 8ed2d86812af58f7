"""The ports for time, threads and processes."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from worksworn.domain.aggregates.work_claim import Owner

T = TypeVar("T")


class Clock(Protocol):
    """The source of the current time."""

    def now(self) -> float:
        """Return the current Unix time in seconds."""


class Scheduler(Protocol):
    """The only ways in which the runner waits, so that a simulation can control the order of its actions."""

    async def sleep(self, seconds: float) -> None:
        """Wait for ``seconds`` without blocking the event loop."""

    async def blocking(self, call: Callable[[], T]) -> T:
        """Run a blocking call and return its result, without delaying the event loop or any other such call."""


class Processes(Protocol):
    """Inspects and ends this machine's processes. A ``tag`` identifies all processes that one attempt started."""

    def me(self) -> Owner:
        """Return the identity of the calling process."""

    def is_gone(self, owner: Owner) -> bool:
        """Return True only if ``owner`` is a process of this machine that has certainly ended.

        A process whose pid has been reused by another counts as ended.
        """

    def end(self, tag: str) -> bool:
        """End every process started under ``tag``, and no other. Return True if none is left.

        This also ends those that another engine process started.
        """
