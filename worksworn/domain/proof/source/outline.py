"""What a reader finds in one version of one file, in terms that hold for every language."""

from attrs import frozen

ANY_TEXT = "\0"
"""Stands for a part of a test's name that is only known when the test runs."""


LONGEST_NAME = 300
DEEPEST_TITLE = 12
MOST_NESTING = 3_000_000
"""The most that the depths of a file's nodes may add up to. A reader may visit a node once for each level above it."""


class Unreadable(Exception):
    """The file does not parse, or nests too deeply. Nothing may be concluded from it."""


@frozen
class Skips:
    """How many things may keep a test from running, and whether one of them surely does."""

    count: int = 0
    certain: bool = False

    def __add__(self, other: "Skips") -> "Skips":
        return Skips(self.count + other.count, self.certain or other.certain)

    @staticmethod
    def when(condition: bool | None) -> "Skips":
        """Return a skip on a condition, which is None if it is not known."""
        return Skips(int(condition is not False), condition is True)


POSSIBLE = Skips(1)
CERTAIN = Skips(1, certain=True)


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
    skips: Skips = Skips()
    flaw: str = ""
    """Why it cannot fail, as a predicate such as "asserts nothing"."""
    inheritable: bool = False
    """True if it is written for classes in other files to inherit."""
    inherited: bool = False

    @property
    def never_runs(self) -> bool:
        return self.skips.certain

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
    """A digest of the file without its comments and layout."""
