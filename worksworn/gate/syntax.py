"""The syntax tree that all the shell parsers produce, and the scanner that they are built on.

The tree lists everything that may run, in order, and records only whether something may be skipped or repeated. The
parsers never backtrack and limit their nesting depth, so they take linear time on any input.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

MAX_DEPTH = 32

# Placeholders for values that are known only at run time. Each is a private-use character, so it fits in a string.
UNKNOWN = "\uf8f0"
DOWNLOADED = "\uf8f1"
"""Content that came from the network."""
DECODED = "\uf8f2"
"""The output of a decoder such as ``base64 -d``."""
OWN_JOB = "\uf8f3"
"""The id of a process that the same script started in the background."""
WORD_BREAK = "\uf8f4"
"""Marks where an expanded word splits into several arguments."""
NAME_BREAK = "\uf8f5"
"""Encloses the names that a listing was filtered by, after the pattern that stands for its paths."""
PLACEHOLDERS = re.compile("[\uf8f0-\uf8f5]")


class Unreadable(Exception):
    """Raised when the gate cannot determine what the text would run. The message is shown to the user."""


class Variable(NamedTuple):
    name: str
    default: "Word | None" = None
    split: bool = False
    """Whether the value is split into words, as an unquoted expansion is."""


class Substitution(NamedTuple):
    """A part of a word that is replaced with the output of ``body``, such as ``$(...)``."""

    body: "Node"
    split: bool = False
    as_file: bool = False
    """True for a process substitution, ``<(...)``, which expands to the path of a file that has the output."""


Part: TypeAlias = str | Variable | Substitution
Word: TypeAlias = list[Part]
Runs: TypeAlias = Literal["once", "maybe", "repeatedly", "later"]


class Redirect(NamedTuple):
    operator: str
    """``>`` writes a file, ``<`` reads one, and ``<<`` passes the word itself as standard input."""
    word: Word


class Command(NamedTuple):
    """A simple command. ``source`` is its text as written."""

    words: Sequence[Word]
    redirects: Sequence[Redirect] = ()
    source: str = ""


class Value(NamedTuple):
    """Words that are expanded but not run as a command."""

    words: Sequence[Word]


class Assignment(NamedTuple):
    name: str
    value: "Node"
    is_loop_variable: bool = False
    """Whether the variable belongs to a loop, and so takes the values one at a time."""


class Group(NamedTuple):
    body: Sequence["Node"]
    redirects: Sequence[Redirect] = ()
    subshell: bool = False
    """Whether changes to the current folder and to variables are undone when the group ends."""
    runs: Runs = "once"


class Joint(NamedTuple):
    """What stands between two commands. Only after ``&&`` is the earlier one known to have run and succeeded."""

    operator: str


class Pipeline(NamedTuple):
    stages: Sequence["Node"]


Node: TypeAlias = Command | Value | Assignment | Group | Joint | Pipeline


class DepthLimit:
    """A reentrant context manager that raises ``Unreadable`` when it is nested more than ``MAX_DEPTH`` deep."""

    def __init__(self) -> None:
        self._open = 0

    def __enter__(self) -> None:
        self._open += 1
        if self._open > MAX_DEPTH:
            raise Unreadable("the command is nested too deeply")

    def __exit__(self, *_: object) -> None:
        self._open -= 1


class Scanner:
    """A position in a text, which only moves forward. It is the base class of the parsers."""

    def __init__(self, text: str, depth: DepthLimit) -> None:
        self.text = text
        self.position = 0
        self.depth = depth

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Consume and return the match of ``pattern`` at the current position, or return None."""
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def skip(self, literal: str) -> bool:
        """Consume ``literal`` if it comes next, and return whether it did."""
        if found := self.text.startswith(literal, self.position):
            self.position += len(literal)
        return found

    def peek(self) -> str:
        return self.text[self.position : self.position + 1]

    def until(self, closing: str) -> str:
        """Consume the text up to and including ``closing``, and return the part before it."""
        end = self.text.find(closing, self.position)
        if end < 0:
            raise Unreadable(f"a closing {closing.strip()} is missing")
        inside, self.position = self.text[self.position : end], end + len(closing)
        return inside

    def syntax_error(self) -> Unreadable:
        return Unreadable(
            f"there is an unexpected {self.peek()!a} at character {self.position + 1}"
            if self.peek()
            else "the command is incomplete"
        )
