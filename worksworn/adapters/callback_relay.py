"""A ``Relay`` built from callbacks that a host supplies."""

from collections.abc import Callable, Coroutine
from typing import Any

from attrs import frozen

from worksworn.domain.commands import Command
from worksworn.projections.inbox_item import InboxItem


async def _ignore_withdrawal(item_id: str) -> None:
    """Do nothing. A ``deliver`` call that is still waiting is cancelled, so it needs no other notice."""


@frozen
class CallbackRelay:
    """A ``Relay`` that passes inbox items to your async functions. Both run on the runner's event loop."""

    deliver: Callable[[InboxItem], Coroutine[Any, Any, Command | None]]
    """Shows an item to the user. Returns their answer as a command, or None if the answer will be sent another way.

    It is called at least once for each item, and again if it raises. It is cancelled if the item is settled first.
    """
    withdraw: Callable[[str], Coroutine[Any, Any, None]] = _ignore_withdrawal
    """Called with an item's id when the item is settled. By default it does nothing."""
