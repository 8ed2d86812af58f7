"""The tree that every shell is read into. It keeps what may run, in order, and drops the conditions.

Readers move only forward and nest only so deep, so their time is linear on any text.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

MAX_DEPTH = 32

# What text cannot tell is carried through values as private-use characters.
UNKNOWN = "\uf8f0"
DOWNLOADED = "\uf8f1"
DECODED = "\uf8f2"
OWN_JOB = "\uf8f3"
"""The id of a process that the same text put in the background."""
WORD_BREAK = "\uf8f4"
"""Where one word becomes several arguments."""


class Unreadable(Exception):
    """What the text would run cannot be told. The argument says why."""


class Variable(NamedTuple):
    name: str
    default: "Word | None" = None
    split: bool = False


class Substitution(NamedTuple):
    body: "Node"
    split: bool = False
    as_file: bool = False


Part: TypeAlias = str | Variable | Substitution
Word: TypeAlias = list[Part]


class Redirect(NamedTuple):
    operator: str
    """``>`` writes a file, ``<`` reads one, and ``<<`` gives the word itself as input."""
    word: Word


class Command(NamedTuple):
    words: Sequence[Word]
    redirects: Sequence[Redirect] = ()
    source: str = ""


class Value(NamedTuple):
    """Words that are worked out but not run."""

    words: Sequence[Word]


class Assignment(NamedTuple):
    name: str
    value: "Node"
    is_loop_variable: bool = False
    """A loop's variable, which takes the values one at a time."""


class Group(NamedTuple):
    body: Sequence["Node"]
    redirects: Sequence[Redirect] = ()
    subshell: bool = False
    """Its changes of folder and of variables end with it."""


class Pipeline(NamedTuple):
    stages: Sequence["Node"]


Node: TypeAlias = Command | Value | Assignment | Group | Pipeline


class DepthLimit:
    """Counts the ``with`` blocks that are open."""

    def __init__(self) -> None:
        self._open = 0

    def __enter__(self) -> None:
        self._open += 1
        if self._open > MAX_DEPTH:
            raise Unreadable("it nests too deeply")

    def __exit__(self, *_: object) -> None:
        self._open -= 1


class Scanner:
    def __init__(self, text: str, depth: DepthLimit) -> None:
        self.text = text
        self.position = 0
        self.depth = depth

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def skip(self, literal: str) -> bool:
        if found := self.text.startswith(literal, self.position):
            self.position += len(literal)
        return found

    def peek(self) -> str:
        return self.text[self.position : self.position + 1]

    def until(self, closing: str) -> str:
        end = self.text.find(closing, self.position)
        if end < 0:
            raise Unreadable(f"a closing {closing.strip()} is missing")
        inside, self.position = self.text[self.position : end], end + len(closing)
        return inside

    def syntax_error(self) -> Unreadable:
        return Unreadable(
            f"{self.peek()!a} is unexpected at character {self.position + 1}" if self.peek() else "it ends early"
        )
