"""Pairs the tests after a change with those before it, across moves and renames."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from attrs import frozen

from worksworn.domain.proof.source.outline import DefinedTest


@frozen
class Located:
    path: str
    test: DefinedTest

    @property
    def name(self) -> str:
        return f"{self.path}::{self.test.name}"


@frozen
class Pair:
    """A test as it is now, and as it was if it is not new."""

    old: DefinedTest | None
    new: Located

    @property
    def written(self) -> bool:
        return self.old is None or self.old.digest != self.new.test.digest

    @property
    def disabled(self) -> bool:
        old, new = self.old, self.new.test
        return old is not None and not old.never_runs and (new.never_runs or new.skips.count > old.skips.count)

    @property
    def newly_flawed(self) -> bool:
        new = self.new.test
        return bool(new.flaw) and self.written and not (new.never_runs or new.inherited or (self.old and self.old.flaw))


# From the surest sign that two tests are the same to the weakest.
_IDENTITIES: tuple[Callable[[Located], Hashable], ...] = (
    lambda it: (it.path, it.test.title, it.test.digest),
    lambda it: (it.path, it.test.title, it.test.body),
    lambda it: (it.path, it.test.title),
    lambda it: (it.test.title[-1], it.test.body),
    lambda it: it.test.title,
    lambda it: (it.path, it.test.title[-1]),
    lambda it: it.test.body,
)


def pair_up(before: Sequence[Located], after: Sequence[Located]) -> tuple[list[Pair], list[Located]]:
    """Return a pair for each test in ``after``, and the tests in ``before`` that are gone."""
    unpaired = dict(enumerate(before))
    partners: dict[int, DefinedTest] = {}
    for identity in _IDENTITIES:
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for position, old in unpaired.items():
            waiting[identity(old)].append(position)
        for position, new in enumerate(after):
            if position not in partners and (same := waiting.get(identity(new))):
                partners[position] = unpaired.pop(same.popleft()).test
    return [Pair(partners.get(position), new) for position, new in enumerate(after)], list(unpaired.values())
