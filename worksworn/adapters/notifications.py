"""Sends notifications through Apprise (the ``notify`` extra).

Errors never quote an address: it may contain a secret.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from worksworn.domain.errors import Fault

if TYPE_CHECKING:
    from apprise import Apprise


class AppriseNotifier:
    """The ``Notifier`` port, for the Apprise URLs in the ``notify`` configuration key."""

    def __init__(self, addresses: Sequence[str]) -> None:
        self._addresses = addresses

    def services(self) -> "Apprise":
        """Return an Apprise client for the addresses, without sending anything.

        Faults with ``notify_unavailable`` if Apprise is not installed or cannot parse an address.
        """
        try:
            from apprise import Apprise
        except ImportError as error:
            raise Fault(
                "notify_unavailable",
                "Cannot send notifications: Apprise is not installed. "
                "Run `pip install 'worksworn[notify]'` in worksworn's environment.",
            ) from error
        services = Apprise()
        for index, address in enumerate(self._addresses):
            if not services.add(address):
                raise Fault(
                    "notify_unavailable",
                    f"Cannot send notifications: `notify[{index}]` is not a valid Apprise URL. Fix it in config.toml.",
                )
        return services

    def notify(self, title: str, body: str) -> None:
        """Send a notification to every address. Faults with ``notify_unavailable`` or ``notify_failed``."""
        # Declaring the body as text makes Apprise escape it for services that accept markup.
        if not self.services().notify(body, title, body_format="text"):
            raise Fault(
                "notify_failed", "A notification was not delivered. Check the addresses under `notify` in config.toml."
            )
