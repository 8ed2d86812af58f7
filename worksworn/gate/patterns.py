"""A small notation for recognising calls, in which the rules and the other tables are written.

A sign is a program and then terms that must all hold, such as ``git clean !-n|--dry-run``:

- ``word`` is the next operand, and ``~word`` is any operand. Both ignore case, and ``*`` is a wildcard.
- ``-x`` or ``/x`` is an option, and ``-x=word`` is an option with that value.
- ``a|b`` is either, and ``!term`` is the opposite. A negated operand does not move on to the next one.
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
"""The test is for what the notation cannot say."""


class PatternTable(Generic[T]):
    """Terms are compiled on first use, since the hook starts afresh for every command."""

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
