"""Contract tests for the ``Relay`` and ``Notifier`` ports."""

import asyncio
from contextlib import suppress

import pytest

from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.errors import Fault
from worksworn.projections.inbox_item import InboxItem
from worksworn.testing.contracts.base import Contract


def permission_item(id):
    request = PermissionRequest("Tidy up", command=f"rm -r {id}")
    return InboxItem(id, "approval", "t1", f"The agent wants to run rm -r {id}", f"worksworn allow {id}", "s1", request)


class RelayContract(Contract):
    """Tests a ``Relay`` adapter: showing inbox items, returning the user's answers, and withdrawing items.

    Supply the fixtures ``relay``, which is the adapter, and ``person``, which is a ``drivers.PersonDriver``.
    """

    async def show(self, relay, person, item):
        """Start delivering ``item``, wait until the user sees it, and return the delivery's asyncio task."""
        delivery = asyncio.ensure_future(relay.deliver(item))
        await self.until(lambda: person.sees(item))
        return delivery

    async def ask(self, relay, person, item, allow):
        """Deliver a permission request, answer it, and assert that ``deliver`` returns the expected result."""
        delivery = await self.show(relay, person, item)
        expected = person.answer(item, allow)
        assert await self.result_of(delivery) == expected

    @pytest.mark.parametrize("kind", ["confirmation", "blocked", "conflict", "review", "unlanded"])
    def test_every_kind_of_item_is_shown(self, relay, person, kind):
        asyncio.run(self.show(relay, person, InboxItem("i1", kind, "t1", "It waits for you", "worksworn show t1")))

    @pytest.mark.parametrize("allow", [True, False])
    def test_it_returns_the_persons_answer(self, relay, person, allow):
        asyncio.run(self.ask(relay, person, permission_item("p1"), allow))

    def test_an_item_that_is_delivered_again_is_shown_again(self, relay, person):
        async def main():
            await self.ask(relay, person, permission_item("p1"), True)
            await self.ask(relay, person, permission_item("p1"), False)

        asyncio.run(main())

    def test_a_delivery_that_is_cancelled_gives_no_answer_and_the_next_item_is_answered(self, relay, person):
        async def main():
            delivery = await self.show(relay, person, permission_item("p1"))
            delivery.cancel()
            with suppress(asyncio.CancelledError):
                assert await self.result_of(delivery) is None
            await relay.withdraw("p1")
            await self.ask(relay, person, permission_item("p2"), False)

        asyncio.run(main())

    def test_withdrawing_an_id_that_it_never_delivered_disturbs_no_other(self, relay, person):
        async def main():
            delivery = await self.show(relay, person, permission_item("p1"))
            for _ in range(2):
                await self.result_of(asyncio.ensure_future(relay.withdraw("never")))
            expected = person.answer(permission_item("p1"), True)
            assert await self.result_of(delivery) == expected

        asyncio.run(main())


class NotifierContract(Contract):
    """Tests a ``Notifier`` adapter: delivering a notification, and raising ``Fault`` when it cannot.

    Supply the fixtures ``notifier``, which is the adapter, and ``recipient``, which is a ``drivers.Recipient``.
    """

    def test_it_says_what_waits_and_gives_no_answer(self, notifier, recipient):
        assert notifier.notify("worksworn: review", 'Füge "CSV" hinzu.\nSee: worksworn inbox') is None
        self.wait_until(lambda: recipient.sent)
        assert list(recipient.sent) == [("worksworn: review", 'Füge "CSV" hinzu.\nSee: worksworn inbox')]

    def test_what_cannot_be_said_is_a_fault_and_can_be_said_later(self, notifier, recipient):
        recipient.down = True
        with pytest.raises(Fault):
            notifier.notify("title", "body")
        recipient.down = False
        notifier.notify("title", "body")
        self.wait_until(lambda: recipient.sent)
        assert list(recipient.sent) == [("title", "body")]
