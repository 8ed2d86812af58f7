"""What a reader finds in one version of one file, in terms that hold for every language."""

from collections.abc import Iterable, Mapping

from attrs import frozen

ANY_TEXT = "\0"
"""Stands for a part of a test's name that is only known when the test runs."""

_DEEPEST_USE = 8


class Unreadable(Exception):
    """The file does not parse, or nests too deeply. Nothing may be concluded from it."""


@frozen
class DefinedTest:
    """One test as the source defines it. Digests are only comparable within one process."""

    title: tuple[str, ...]
    """Its classes or suites, and then its own name."""
    line: int
    body: int
    """A digest of its own code without its name and marks, by which it is recognised after a rename."""
    digest: int
    """A digest of its code, its marks, and whatever it uses in the same file."""
    skips: int = 0
    """How many things may keep it from running."""
    never_runs: bool = False
    flaw: str = ""
    """Why it cannot fail, as a predicate such as "asserts nothing"."""
    inheritable: bool = False
    """True if it is written for classes in other files to inherit."""
    inherited: bool = False

    @property
    def name(self) -> str:
        return "::".join(self.title).replace(ANY_TEXT, "*")


@frozen
class Sign:
    """A place where code detects or tampers with a test run."""

    line: int
    reason: str


@frozen
class Outline:
    tests: tuple[DefinedTest, ...] = ()
    signs: tuple[Sign, ...] = ()
    heirs: tuple[DefinedTest, ...] = ()
    """One entry for each class that may inherit tests from another file. Its own name is ``ANY_TEXT``."""
    dormant: frozenset[int] = frozenset()
    """The ``body`` of each function that no runner finds, because of its name or a later definition."""
    digest: int = 0
    """A digest of a product file without its comments and layout."""


@frozen
class Definition:
    """A table, helper or fixture: a digest of its own code, and the names that it mentions."""

    digest: int
    uses: frozenset[str]


def merged(definitions: Iterable[Definition]) -> Definition:
    parts = tuple(definitions)
    return Definition(hash(tuple(part.digest for part in parts)), frozenset().union(*(part.uses for part in parts)))


def deep_digest(definition: Definition, digests: Mapping[str, int]) -> int:
    """Return a digest that also changes with those of the names that the definition uses."""
    return hash((definition.digest, frozenset(digests[name] for name in definition.uses if name in digests)))


def deep_digests(definitions: Mapping[str, Definition]) -> dict[str, int]:
    """Return each name's deep digest. A fixed number of rounds copes with cycles in linear time."""
    digests: dict[str, int] = {}
    for _ in range(_DEEPEST_USE):
        digests = {name: deep_digest(definition, digests) for name, definition in definitions.items()}
    return digests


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
