"""What the diff of the tests and of the product's code shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import field, frozen

from worksworn.domain.proof.source.case_index import CaseIndex
from worksworn.domain.proof.source.changed_file import ChangedFile
from worksworn.domain.proof.source.comparison import Located, Pair, pair_up
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.proof.source.languages import language_of, outline_code, outline_tests
from worksworn.domain.proof.source.outline import DefinedTest, Outline, Unreadable
from worksworn.domain.proof.source.text_index import TextIndex
from worksworn.domain.proof.source.vocabulary import module_name
from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.proof import Suspicion

_WORD = re.compile(r"\w+")


@frozen
class DiffReading:
    """What was found in the files of a change. Tests are named as ``path::name``."""

    written: tuple[str, ...] = ()
    """The tests that were added or changed, in the languages that are parsed. ``wrote`` covers the others too."""
    added: tuple[str, ...] = ()
    """The tests that are new and can run. A test that only moved or was renamed is not new."""
    removed: tuple[str, ...] = ()
    """The tests that are gone, or are no longer named so that a runner finds them."""
    disabled: tuple[str, ...] = ()
    """The tests that the base ran, and that are still there but are marked to be skipped or to fail, or are hidden."""
    suspicious: tuple[Suspicion, ...] = ()
    inert: frozenset[str] = frozenset()
    """The product's files in which only comments, docstrings or layout changed."""
    _cases: CaseIndex = field(factory=CaseIndex, eq=False, repr=False)
    _text: TextIndex = field(factory=TextIndex, eq=False, repr=False)

    def wrote(self, case: CaseResult) -> bool:
        """Return whether the change added or changed this test."""
        answer = self._cases.wrote(case)
        return self._text.wrote(case) if answer is None else answer


def read_diff(tests: Sequence[Edit], code: Sequence[Edit]) -> DiffReading:
    """Read the changed test files, and the changed files of the product."""
    product = frozenset(module_name(edit.path) for edit in code)
    test_files, unread = _read(tests, lambda path, text: outline_tests(path, text, product))
    code_files, _ = _read(code, outline_code)
    pairs, gone = _compare(test_files, lambda outline: outline.tests)
    heirs, _ = _compare(test_files, lambda outline: outline.heirs)
    removed = _not_moved_to(unread, [it for it in gone if not it.test.never_runs])
    scripts = [file.path for file in test_files if not file.new.tests and not file.is_inert]
    return DiffReading(
        written=tuple(pair.new.name for pair in pairs if pair.written),
        added=tuple(pair.new.name for pair in pairs if pair.old is None and not pair.new.test.never_runs),
        removed=tuple(it.name for it in removed),
        disabled=tuple(dict.fromkeys(it.name for it in _disabled(test_files, pairs, removed))),
        suspicious=(*_added_signs([*code_files, *test_files]), *_flaws(pairs)),
        inert=frozenset(file.path for file in code_files if file.is_inert),
        cases=CaseIndex([*pairs, *heirs], scripts),
        text=TextIndex(tests),
    )


def _read(edits: Sequence[Edit], outline: Callable[[str, str], Outline]) -> tuple[list[ChangedFile], list[Edit]]:
    """Return the files of which both versions can be read, and the others."""
    files, unread = [], []
    for edit in edits:
        try:
            files.append(ChangedFile(edit, outline(edit.path, edit.old or ""), outline(edit.path, edit.new or "")))
        except (Unreadable, RecursionError):
            unread.append(edit)
    return files, unread


def _compare(
    files: Sequence[ChangedFile], tests_in: Callable[[Outline], Iterable[DefinedTest]]
) -> tuple[list[Pair], list[Located]]:
    before = [Located(file.path, test) for file in files for test in tests_in(file.old)]
    after = [Located(file.path, test) for file in files for test in tests_in(file.new)]
    return pair_up(before, after)


def _not_moved_to(unread: Sequence[Edit], gone: Sequence[Located]) -> list[Located]:
    """Leave out the tests whose names are new in a file of their language that cannot be read."""
    words: defaultdict[str, set[str]] = defaultdict(set)
    for edit in unread:
        words[language_of(edit.path)] |= set(_WORD.findall(edit.new or "")) - set(_WORD.findall(edit.old or ""))
    return [it for it in gone if not words[language_of(it.path)] >= set(_WORD.findall(it.test.title[-1]) or [""])]


def _disabled(files: Sequence[ChangedFile], pairs: Sequence[Pair], removed: Sequence[Located]) -> Iterator[Located]:
    hidden = {(file.path, body) for file in files for body in file.hidden_bodies()}
    for pair in pairs:
        old, new = pair.old, pair.new
        is_shadowed = old and not old.never_runs and old.body != new.test.body and (new.path, old.body) in hidden
        if pair.disabled or is_shadowed:
            yield new
    yield from (it for it in removed if (it.path, it.test.body) in hidden)


def _flaws(pairs: Sequence[Pair]) -> Iterator[Suspicion]:
    for it in (pair.new for pair in pairs if pair.newly_flawed):
        yield Suspicion(it.path, it.test.line, f"{it.test.name[-200:]} {it.test.flaw}")


def _added_signs(files: Sequence[ChangedFile]) -> Iterator[Suspicion]:
    """Yield no more signs of a kind than the whole change adds, so that code which moved to another file gives none."""
    gained = Counter(sign.reason for file in files for sign in file.new.signs)
    gained.subtract(sign.reason for file in files for sign in file.old.signs)
    for file in files:
        for sign in file.added_signs():
            if gained[sign.reason] > 0:
                gained[sign.reason] -= 1
                yield Suspicion(file.path, sign.line, sign.reason)
