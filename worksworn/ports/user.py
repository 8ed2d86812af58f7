"""The ports that reach the user."""

from typing import Protocol

from worksworn.domain.commands import Command
from worksworn.projections.inbox_item import InboxItem


class Relay(Protocol):
    """Delivers inbox items to the user. An item stays in the inbox until a command settles it, even if delivered."""

    async def deliver(self, item: InboxItem, /) -> Command | None:
        """Show the item, and return the user's answer, or None if the answer will be sent as a command some other way.

        The runner calls this at least once for each item, always with the same item id, and calls it again if it
        raises. The call is cancelled if the item is settled first.
        """

    async def withdraw(self, item_id: str, /) -> None:
        """Stop showing an item, because it has been settled. This process may never have delivered that item."""


class Notifier(Protocol):
    """Sends one-way notifications to the user."""

    def notify(self, title: str, body: str) -> None:
        """Tell the user that an inbox item is waiting, or raise ``Fault``. A reply is never treated as an answer."""
