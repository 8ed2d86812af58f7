"""Call patterns: the small notation in which the rules and the other lookup tables describe a call.

A pattern is a program name followed by terms that must all match, such as ``git clean !-n|--dry-run``:

- ``word`` matches the next operand, and ``~word`` matches any operand. Both ignore case, and ``*`` is a wildcard.
- ``-x`` or ``/x`` matches an option, and ``-x=word`` matches an option with that value.
- ``a|b`` matches either, and ``!term`` negates a term. A negated operand does not advance to the next operand.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import translate
from functools import cache
from typing import Generic, TypeAlias, TypeVar

from worksworn.gate.calls import Call

T = TypeVar("T")
Predicate: TypeAlias = Callable[[Call], object]
CallPattern: TypeAlias = str | tuple[str, Predicate]
"""A pattern, optionally paired with a predicate for a condition that the notation cannot express."""


class PatternTable(Generic[T]):
    """Maps call patterns to values.

    Terms are compiled on first use, because ``worksworn gate --hook`` starts a new process for every command.
    """

    def __init__(self, rows: Iterable[tuple[CallPattern, T]]) -> None:
        self._rows: dict[str, list[tuple[str, Predicate | None, T]]] = {}
        for pattern, value in rows:
            text, predicate = (pattern, None) if isinstance(pattern, str) else pattern
            programs, _, terms = text.partition(" ")
            for program in programs.split("|"):
                self._rows.setdefault(program, []).append((terms, predicate, value))

    def matching(self, call: Call) -> Iterator[T]:
        for terms, predicate, value in self._rows.get(call.program, ()):
            if all(bool(matches_term(call)) is wanted for matches_term, wanted in _compile(terms)) and (
                not predicate or predicate(call)
            ):
                yield value

    def first(self, call: Call) -> T | None:
        return next(self.matching(call), None) if call.program in self._rows else None


@cache
def _compile(terms: str) -> list[tuple[Predicate, bool]]:
    """Return a predicate for each term, paired with the result that it must have: False for a negated term."""
    compiled = []
    position = 0
    for written in terms.split():
        term, wanted = written.removeprefix("!"), not written.startswith("!")
        if term.startswith(("-", "/")):
            compiled.append((_option(term), wanted))
        elif term.startswith("~"):
            compiled.append((_operand(term[1:], slice(None)), wanted))
        else:
            compiled.append((_operand(term, slice(position, position + 1)), wanted))
            position += wanted
    return compiled


def _matcher(choices: str) -> Callable[[str], object]:
    if "*" in choices:
        return re.compile("|".join(map(translate, choices.split("|"))), re.I).match
    names = frozenset(choices.split("|"))
    return lambda word: word.lower() in names


def _operand(choices: str, where: slice) -> Predicate:
    matches = _matcher(choices)
    return lambda call: any(map(matches, call.operands[where]))


def _option(term: str) -> Predicate:
    written, _, values = term.partition("=")
    names = written.split("|")
    if not values:
        return lambda call: call.has(*names)
    matches = _matcher(values)
    return lambda call: any(map(matches, call.values(*names)))
