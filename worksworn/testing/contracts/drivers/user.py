"""The far end of a relay or a notifier."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

from worksworn.domain.commands import Command, DecideApproval
from worksworn.projections.inbox_item import InboxItem


class PersonDriver(Protocol):
    def sees(self, item: InboxItem) -> bool:
        """Whether the item has been shown since the last answer to it."""

    def answer(self, item: InboxItem, allow: bool) -> Command | None:
        """Answer an approval that is shown. Return what ``deliver`` must now return: None if it goes another way."""


class FakePerson:
    """For ``CallbackRelay(person.deliver)``."""

    def __init__(self) -> None:
        self._shown: dict[str, asyncio.Future[Command]] = {}

    async def deliver(self, item: InboxItem) -> Command | None:
        answer = self._shown[item.id] = asyncio.get_running_loop().create_future()
        return await answer if item.kind == "approval" else None

    def sees(self, item: InboxItem) -> bool:
        return item.id in self._shown

    def answer(self, item: InboxItem, allow: bool) -> Command:
        command = DecideApproval(item.id, allow=allow)
        self._shown.pop(item.id).set_result(command)
        return command


class Recipient(Protocol):
    """``FakeNotifier`` is its own. While it is ``down``, it takes nothing."""

    down: bool

    @property
    def sent(self) -> Sequence[tuple[str, str]]:
        """The title and the body of all that arrived."""
