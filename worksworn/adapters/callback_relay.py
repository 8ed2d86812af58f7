"""A relay made of a host's functions."""

from collections.abc import Callable, Coroutine
from typing import Any

from attrs import frozen

from worksworn.domain.commands import Command
from worksworn.projections.inbox_item import InboxItem


async def _nothing_to_take_back(item_id: str) -> None:
    """A callback that waits for its answer is cancelled, which is all the notice that it needs."""


@frozen
class CallbackRelay:
    """The ``Relay`` port. Both run on the runner's event loop."""

    deliver: Callable[[InboxItem], Coroutine[Any, Any, Command | None]]
    withdraw: Callable[[str], Coroutine[Any, Any, None]] = _nothing_to_take_back
