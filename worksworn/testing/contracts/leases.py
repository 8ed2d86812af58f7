"""Contract tests for the ``Leases`` port."""

import pytest

from worksworn.testing.contracts.base import StoreContract
from worksworn.testing.contracts.samples import run_concurrently


class LeasesContract(StoreContract):
    """Tests a ``Leases`` adapter: renewing, listing and dropping heartbeats.

    Supply the fixture ``open_store``, which is a function. Each ``open_store(name)`` call must return an adapter for
    the store with that name. Every store must be empty when a test begins.
    """

    @pytest.fixture
    def leases(self, handle):
        return handle()

    def test_there_are_none_at_first(self, leases):
        assert leases.expiries() == {}

    def test_a_renewal_is_seen_by_everyone(self, handle, leases):
        leases.renew(["a/1", "b-2"], 1767225600.123456)
        assert handle().expiries() == {"a/1": 1767225600.123456, "b-2": 1767225600.123456}

    @pytest.mark.parametrize("until", [50.5, 200.25])
    def test_the_last_renewal_counts_for_the_keys_given(self, leases, until):
        leases.renew(["a", "b"], 100)
        leases.renew(["a"], until)
        leases.renew([], 300)
        assert leases.expiries() == {"a": until, "b": 100}

    def test_a_prefix_selects_keys(self, leases):
        leases.renew(["a", "a/1", "a/1/2", "ab", "b/a/"], 100)
        assert set(leases.expiries("a/")) == {"a/1", "a/1/2"}

    def test_dropping_is_repeatable_and_spares_other_keys(self, leases):
        leases.drop("a")
        leases.renew(["a", "a/1"], 100)
        leases.drop("a")
        leases.drop("a")
        assert leases.expiries() == {"a/1": 100}

    def test_threads_see_only_expiries_that_were_given(self, leases):
        def work(number):
            for _ in range(20):
                leases.renew(["shared"], 100 + number)
                assert set(leases.expiries().values()) <= set(range(100, 108))
                leases.drop("shared")

        run_concurrently(8, work)
