"""How much of its time an open page spends in git, on a clock that only the test moves."""

from collections import Counter
from functools import partial
from types import SimpleNamespace

from worksworn.interfaces.web.pages import git_cache


def test_a_page_with_many_slow_cards_rests_most_of_the_time_and_refreshes_each(monkeypatch):
    clock, loads = SimpleNamespace(now=0.0), Counter()
    monkeypatch.setattr(git_cache, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def load(card):
        clock.now += 0.5
        loads[card] += 1

    cache = git_cache.GitCache(kept=20)
    while clock.now < 1000:
        for card in range(20):
            cache.get(card, "unchanged", partial(load, card), 10, is_live_update=True)
        clock.now += 1

    assert loads.total() * 0.5 < 120
    assert min(loads.values()) >= 9
