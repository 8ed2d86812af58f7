"""Finds the test in the source that an entry of a report stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from attrs import frozen

from worksworn.domain.proof.source.comparison import Pair
from worksworn.domain.proof.source.outline import ANY_TEXT, DEEPEST_TITLE
from worksworn.domain.value_objects.case_results import CaseResult

_SEPARATOR = re.compile(r"::| > ")
_DOTTED_CLASS = re.compile(r"\w+(\.\w+)+")
_SOURCE_FILE = re.compile(r"\.(py|[cm]?[jt]sx?|sh|bats)$")
_PARAMETERS = re.compile(r"(?<=\w)\[.*", re.DOTALL)
_REPEAT = re.compile(r" #\d+$")
_MOST_TEMPLATES = 200


@frozen
class _Entry:
    path: str
    title: str
    written: bool


class CaseIndex:
    """The tests of the changed files by title. Runners join suites in different ways, so all become spaces."""

    def __init__(self, pairs: Iterable[Pair] = (), scripts: Iterable[str] = ()) -> None:
        """``scripts`` are changed files that define no tests, and that a runner may report as one test each."""
        self._scripts = frozenset(scripts)
        self._exact: defaultdict[str, set[_Entry]] = defaultdict(set)
        self._inheritable: set[str] = set()
        templates = []
        for pair in pairs:
            test = pair.new.test
            entry = _Entry(pair.new.path, _joined(test.title), pair.written)
            if ANY_TEXT not in entry.title:
                self._exact[entry.title].add(entry)
            elif entry.written:
                templates.append(entry)
            if test.inheritable and entry.written:
                self._inheritable.add(test.title[-1])
        self._templates = _by_rarest_word(templates)

    def wrote(self, case: CaseResult) -> bool | None:
        """Return whether the test was added or changed, or None if no reader found it."""
        if case.id == case.file:
            return case.id in self._scripts
        spellings = list(dict.fromkeys(_spellings(case)))
        file = _file_of(case)
        for title in spellings:
            if entries := [entry for entry in self._exact.get(title, ()) if same_file(entry.path, file)]:
                return any(entry.written for entry in entries)
        if case.id.count("::") > 1 and _PARAMETERS.sub("", case.name) in self._inheritable:
            return True
        words = dict.fromkeys([*_joined([case.id]).split(), *chain(*map(str.split, spellings)), ""])
        candidates = islice(chain.from_iterable(self._templates.get(word, ()) for word in words), _MOST_TEMPLATES)
        in_file = (it.title for it in candidates if same_file(it.path, file))
        return any(_fits(template, title) for template in in_file for title in spellings) or None


def same_file(path: str, reported: str | None) -> bool:
    """Return whether a report may mean this file. Its paths can start above or below the top of the repository."""
    if not reported:
        return True
    ours, theirs = f"/{path}", f"/{reported.removeprefix('./')}"
    return ours.endswith(theirs) or theirs.endswith(ours)


def _file_of(case: CaseResult) -> str | None:
    first, *others = _SEPARATOR.split(case.id, maxsplit=1)
    return case.file or (first if others and "/" in first and _SOURCE_FILE.search(first) else None)


def _joined(parts: Iterable[str]) -> str:
    return " ".join(_SEPARATOR.sub(" ", " ".join(parts)).split())


def _spellings(case: CaseResult) -> Iterator[str]:
    """Yield the titles that the case may have in the source, from the fullest to its bare name."""
    for full in dict.fromkeys((case.id, _REPEAT.sub("", case.id), _PARAMETERS.sub("", case.id))):
        first, *others = _SEPARATOR.split(full)
        parts = [first, *others]
        yield from (_joined(parts[start:]) for start in range(min(len(parts) - 1, DEEPEST_TITLE)))
        if others and _DOTTED_CLASS.fullmatch(first):
            yield _joined([first.rpartition(".")[2], *others])
    yield _joined([case.name])
    yield _joined([_PARAMETERS.sub("", case.name)])


def _by_rarest_word(templates: list[_Entry]) -> dict[str, list[_Entry]]:
    counts = Counter(word for entry in templates for word in entry.title.split())
    index = defaultdict(list)
    for entry in templates:
        fixed = [word for word in entry.title.split() if ANY_TEXT not in word]
        index[min(fixed, key=counts.__getitem__, default="")].append(entry)
    return index


def _fits(template: str, title: str) -> bool:
    first, *middle, last = template.split(ANY_TEXT)
    if not title.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        found = title.find(piece, position)
        if found < 0:
            return False
        position = found + len(piece)
    return title.endswith(last, position)
