"""What the diff of the tests and of the product's code shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from attrs import field, frozen

from worksworn.domain.proof.source.budget import Budget, may_be_suspicious
from worksworn.domain.proof.source.case_index import CaseIndex
from worksworn.domain.proof.source.changed_file import ChangedFile
from worksworn.domain.proof.source.comparison import Located, Pair, pair_up
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.proof.source.languages import has_reader, language_of, outline_code, outline_tests, with_extension
from worksworn.domain.proof.source.outline import DefinedTest, Outline, Unreadable
from worksworn.domain.proof.source.product import Product
from worksworn.domain.proof.source.text_index import TextIndex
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
    with_tests: frozenset[str] = frozenset()
    """The files whose tests were found one by one, before or after the change."""
    unread: tuple[str, ...] = ()
    """The files that may hide something suspicious, because they are too large or do not parse."""
    _cases: CaseIndex = field(factory=CaseIndex, eq=False, repr=False)
    _text: TextIndex = field(factory=TextIndex, eq=False, repr=False)

    def wrote(self, case: CaseResult) -> bool:
        """Return whether the change added or changed this test."""
        answer = self._cases.wrote(case)
        return self._text.wrote(case) if answer is None else answer


def read_diff(tests: Sequence[Edit], code: Sequence[Edit]) -> DiffReading:
    """Read the changed test files, and the changed files of the product."""
    sources = [edit for edit in tests if language_of(with_extension(edit))]
    code = [edit for edit in code if has_reader(with_extension(edit))]
    marked = [edit for edit in code if may_be_suspicious(edit)]
    product, budget = Product.of(Budget().take(code)), Budget()
    test_files = _read(budget.take(sources), lambda path, text: outline_tests(path, text, product))
    code_files = _read(budget.take(marked), outline_code)
    # The other files are only read to learn whether they are inert, so they get what is left.
    code_files += _read(budget.take(set(code).difference(marked)), outline_code)
    read = {file.edit for file in (*test_files, *code_files)}
    pairs, gone = _compare(test_files, lambda outline: outline.tests)
    heirs, _ = _compare(test_files, lambda outline: outline.heirs)
    removed = _not_moved_to(
        [edit for edit in sources if edit not in read], [it for it in gone if not it.test.never_runs]
    )
    scripts = [file.path for file in test_files if not file.new.tests and not file.is_inert]
    return DiffReading(
        written=tuple(pair.new.name for pair in pairs if pair.written),
        added=tuple(pair.new.name for pair in pairs if pair.old is None and not pair.new.test.never_runs),
        removed=tuple(it.name for it in removed),
        disabled=tuple(dict.fromkeys(it.name for it in _disabled(test_files, pairs, removed))),
        suspicious=(*_added_signs([*code_files, *test_files]), *_flaws(pairs)),
        inert=frozenset(file.path for file in code_files if file.is_inert),
        with_tests=frozenset(file.path for file in test_files if file.old.tests or file.new.tests),
        unread=tuple(edit.path for edit in (*sources, *marked) if edit.new and edit not in read),
        cases=CaseIndex([*pairs, *heirs], scripts),
        text=TextIndex(Budget().take(tests)),
    )


def _read(edits: Sequence[Edit], outline: Callable[[str, str], Outline]) -> list[ChangedFile]:
    """Return the files of which both versions can be read."""
    files = []
    for edit in edits:
        with suppress(Unreadable, RecursionError):
            path = with_extension(edit)
            files.append(ChangedFile(edit, outline(path, edit.old or ""), outline(path, edit.new or "")))
    return files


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
