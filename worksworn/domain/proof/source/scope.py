"""What a file, class or suite gives to the tests in it: a title, definitions to use, and reasons to skip."""

from collections import ChainMap
from collections.abc import Iterable, Mapping

from attrs import evolve, field, frozen

from worksworn.domain.proof.source.outline import DEEPEST_TITLE, LONGEST_NAME, DefinedTest, Skips

_DEEPEST_USE = 8


@frozen
class Definition:
    """A piece of code, such as a table, helper or fixture: its digest, and the names that it mentions."""

    digest: int
    uses: frozenset[str]


@frozen
class Scope:
    title: tuple[str, ...] = ()
    digests: ChainMap[str, int] = field(factory=ChainMap)
    """For each visible name, a digest of its definition and of what that uses."""
    context: int = 0
    """A digest of what applies to every test in the scope, such as its setup."""
    skips: Skips = Skips()

    def digest_of(self, definition: Definition) -> int:
        """Return a digest that also changes with what the definition uses."""
        return _digest(definition, self.digests)

    def depending_on(self, definition: Definition) -> "Scope":
        return evolve(self, context=hash((self.context, self.digest_of(definition))))

    def with_definitions(self, definitions: Mapping[str, Definition]) -> "Scope":
        """Return an inner scope. The definition named "" applies to every test in it."""
        start = {name: Definition(self.digest_of(it), it.uses) for name, it in definitions.items()}
        own: dict[str, int] = {}
        # A fixed number of rounds copes with definitions that use each other, in linear time.
        for _ in range(_DEEPEST_USE):
            own = {name: _digest(definition, own) for name, definition in start.items()}
        return evolve(self, digests=self.digests.new_child(own), context=hash((self.context, own.get(""))))

    def holding(self, test: DefinedTest) -> DefinedTest:
        """Return the test as it stands in this scope."""
        title = tuple(part[:LONGEST_NAME] for part in (*self.title, test.title[-1])[-DEEPEST_TITLE:])
        return evolve(test, title=title, digest=hash((test.digest, self.context)), skips=test.skips + self.skips)


def merged(definitions: Iterable[Definition]) -> Definition:
    parts = tuple(definitions)
    return Definition(hash(tuple(part.digest for part in parts)), frozenset().union(*(part.uses for part in parts)))


def _digest(definition: Definition, digests: Mapping[str, int]) -> int:
    return hash((definition.digest, frozenset(digests[name] for name in definition.uses if name in digests)))


def with_users(names: Iterable[str], uses: Mapping[str, Iterable[str]]) -> set[str]:
    """Return the names, and every name that uses one of them directly or through others."""
    users: dict[str, list[str]] = {}
    for user, used in uses.items():
        for name in used:
            users.setdefault(name, []).append(user)
    found = set(names)
    pending = list(found)
    while pending:
        fresh = set(users.pop(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found
