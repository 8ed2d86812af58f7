"""Tells which tests were written where no reader finds them, as in Go or Ruby.

A block is a line with the more deeply indented lines under it. A test was written if its name is on the first line of
a block that the old text does not have.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from worksworn.domain.proof.source.case_index import same_file
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.value_objects.case_results import CaseResult

_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_COMMENT = re.compile(r"#(?!\[)|//|/\*|\* ")
_FUNCTION = re.compile(r"\w+(?=[/\[(])")
_MOST_LINES = 100
_LONGEST_LINE = 500
_MOST_WORDS = 40


class TextIndex:
    """The first lines of the new and changed blocks, by the words in them."""

    def __init__(self, edits: Iterable[Edit] = ()) -> None:
        self._lines: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._quoted: defaultdict[str, set[str]] = defaultdict(set)
        for edit in edits:
            known = {digest for _, digest in _blocks(edit.old or "")}
            for line, digest in _blocks(edit.new or ""):
                if digest not in known:
                    self._add(edit.path, line[:_LONGEST_LINE])

    def _add(self, path: str, line: str) -> None:
        words = _WORD.findall(line)
        entry = (path, f" {' '.join(words)} ")
        for word in set(words):
            self._lines[word].append(entry)
        for double, single in _QUOTED.findall(line):
            self._quoted[" ".join(_WORD.findall(double or single))].add(path)

    def wrote(self, case: CaseResult) -> bool:
        # A subtest or a set of parameters follows the function's name, as in TestTotal/empty.
        function = _FUNCTION.match(case.name)
        words = [function[0]] if function else _WORD.findall(case.name)[-_MOST_WORDS:]
        return any(same_file(path, case.file) for path in self._paths_with(words))

    def _paths_with(self, words: list[str]) -> Iterator[str]:
        phrase = f" {' '.join(words)} "
        lines = min((self._lines.get(word, []) for word in words), key=len, default=[])
        yield from (path for path, line in lines[:_MOST_LINES] if phrase in line)
        # Some runners put the suites' names before the test's own.
        for start in range(1, len(words) - 1):
            yield from self._quoted.get(" ".join(words[start:]), ())


def _blocks(text: str) -> Iterator[tuple[str, int]]:
    """Yield each line with a digest of its block, from the last line to the first."""
    below: list[tuple[int, int]] = []
    for line in reversed(text.splitlines()):
        code = line.strip()
        if not code or _COMMENT.match(code):
            continue
        indent = len(line) - len(line.lstrip())
        digest = hash("".join(code.split()))
        while below and below[-1][0] > indent:
            digest = hash((digest, below.pop()[1]))
        below.append((indent, digest))
        yield code, digest
