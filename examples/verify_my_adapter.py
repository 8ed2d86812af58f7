"""Test your own adapter against its port's contract, here a heartbeat store. Run this file with pytest."""

from functools import cache

import pytest

from worksworn.testing import contracts


class DictLeases(dict[str, float]):
    def renew(self, keys: list[str], until: float) -> None:
        self.update(dict.fromkeys(keys, until))

    def expiries(self, prefix: str = "") -> dict[str, float]:
        return {key: until for key, until in self.copy().items() if key.startswith(prefix)}

    def drop(self, key: str) -> None:
        self.pop(key, None)

    def close(self) -> None: ...


class TestDictLeases(contracts.LeasesContract):
    @pytest.fixture
    def open_store(self) -> object:
        return cache(lambda name: DictLeases())
