"""Drivers for ``RelayContract`` and ``NotifierContract``, which stand in for the user."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

from worksworn.domain.commands import Command, DecideApproval
from worksworn.projections.inbox_item import InboxItem


class PersonDriver(Protocol):
    """Acts as the user at the other end of a relay, for ``RelayContract``."""

    def sees(self, item: InboxItem) -> bool:
        """Return whether the relay has shown ``item`` since the user last answered it."""

    def answer(self, item: InboxItem, allow: bool) -> Command | None:
        """Allow or deny a permission request that the relay is showing.

        Returns the command that ``deliver`` is expected to return, or None if the answer reaches the engine another
        way.
        """


class FakePerson:
    """The ``PersonDriver`` for a relay that takes a callback. Use it as ``CallbackRelay(person.deliver)``."""

    def __init__(self) -> None:
        self._shown: dict[str, asyncio.Future[Command]] = {}

    async def deliver(self, item: InboxItem) -> Command | None:
        """Show ``item``. For a permission request, wait for ``answer`` and return its command."""
        answer = self._shown[item.id] = asyncio.get_running_loop().create_future()
        return await answer if item.kind == "approval" else None

    def sees(self, item: InboxItem) -> bool:
        return item.id in self._shown

    def answer(self, item: InboxItem, allow: bool) -> Command:
        command = DecideApproval(item.id, allow=allow)
        self._shown.pop(item.id).set_result(command)
        return command


class Recipient(Protocol):
    """Receives the notifications in ``NotifierContract``. ``FakeNotifier`` is its own recipient."""

    down: bool
    """While this is true, the recipient must reject every notification."""

    @property
    def sent(self) -> Sequence[tuple[str, str]]:
        """The title and body of each notification that arrived."""
