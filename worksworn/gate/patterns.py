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
Test: TypeAlias = Callable[[Call], object]
Sign: TypeAlias = str | tuple[str, Test]
"""The test is for what the notation cannot say."""


class Table(Generic[T]):
    """Terms are compiled on first use, since the hook starts afresh for every command."""

    def __init__(self, rows: Iterable[tuple[Sign, T]]) -> None:
        self._rows: dict[str, list[tuple[str, Test | None, T]]] = {}
        for sign, value in rows:
            text, test = (sign, None) if isinstance(sign, str) else sign
            programs, _, terms = text.partition(" ")
            for program in programs.split("|"):
                self._rows.setdefault(program, []).append((terms, test, value))

    def matching(self, call: Call) -> Iterator[T]:
        for terms, test, value in self._rows.get(call.program, ()):
            if all(bool(holds(call)) is wanted for holds, wanted in _compile(terms)) and (not test or test(call)):
                yield value

    def first(self, call: Call) -> T | None:
        return next(self.matching(call), None) if call.program in self._rows else None


@cache
def _compile(terms: str) -> list[tuple[Test, bool]]:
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


def _operand(choices: str, where: slice) -> Test:
    matches = _matcher(choices)
    return lambda call: any(map(matches, call.operands[where]))


def _option(term: str) -> Test:
    written, _, values = term.partition("=")
    names = written.split("|")
    if not values:
        return lambda call: call.has(*names)
    matches = _matcher(values)
    return lambda call: any(map(matches, call.values(*names)))
