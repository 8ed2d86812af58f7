"""What the diff of the tests and of the product's code shows."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import field, frozen

from worksworn.domain.proof.source.case_index import CaseIndex
from worksworn.domain.proof.source.comparison import Located, pair_up
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.proof.source.languages import module_name, outline_code, outline_tests
from worksworn.domain.proof.source.outline import Outline, Sign, Unreadable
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
    _indexes: tuple[CaseIndex | TextIndex, ...] = field(default=(), eq=False, repr=False)

    def wrote(self, case: CaseResult) -> bool:
        """Return whether the change added or changed this test."""
        return any(index.wrote(case) for index in self._indexes)


@frozen
class _File:
    edit: Edit
    old: Outline
    new: Outline


def read_diff(tests: Sequence[Edit], code: Sequence[Edit]) -> DiffReading:
    """Read the changed test files, and the changed files of the product."""
    product = frozenset(module_name(edit.path) for edit in code)
    test_files, unread = _read(tests, lambda path, text: outline_tests(path, text, product))
    code_files, _ = _read(code, outline_code)
    pairs, gone = pair_up(
        [Located(file.edit.path, test) for file in test_files for test in file.old.tests],
        [Located(file.edit.path, test) for file in test_files for test in file.new.tests],
    )
    heirs, _ = pair_up(
        [Located(file.edit.path, heir) for file in test_files for heir in file.old.heirs],
        [Located(file.edit.path, heir) for file in test_files for heir in file.new.heirs],
    )
    removed = _not_moved_to(unread, (it for it in gone if not it.test.never_runs))
    hidden = {(file.edit.path, body) for file in test_files for body in file.new.dormant - file.old.dormant}
    flawed = [pair.new for pair in pairs if pair.newly_flawed]
    without_tests = [file.edit for file in test_files if not file.new.tests and not _is_helper(file.edit.path)]
    return DiffReading(
        written=tuple(pair.new.name for pair in pairs if pair.written),
        added=tuple(pair.new.name for pair in pairs if pair.old is None and not pair.new.test.never_runs),
        removed=tuple(it.name for it in removed),
        disabled=(
            *(pair.new.name for pair in pairs if pair.disabled),
            *(it.name for it in removed if (it.path, it.test.body) in hidden),
        ),
        suspicious=(
            *_new_signs([*code_files, *test_files]),
            *(Suspicion(it.path, it.test.line, f"{it.test.name[-200:]} {it.test.flaw}") for it in flawed),
        ),
        inert=frozenset(file.edit.path for file in code_files if file.old.digest == file.new.digest),
        indexes=(CaseIndex([*pairs, *heirs]), TextIndex([*unread, *without_tests])),
    )


def _read(edits: Sequence[Edit], outline: Callable[[str, str], Outline]) -> tuple[list[_File], list[Edit]]:
    """Return the files of which both versions can be read, and the others."""
    files, unread = [], []
    for edit in edits:
        try:
            files.append(_File(edit, outline(edit.path, edit.old or ""), outline(edit.path, edit.new or "")))
        except (Unreadable, RecursionError):
            unread.append(edit)
    return files, unread


def _is_helper(path: str) -> bool:
    """Return whether a file without test definitions holds no tests. A shell script may name them in any way."""
    return not path.endswith((".sh", ".bash"))


def _not_moved_to(unread: Sequence[Edit], gone: Iterable[Located]) -> list[Located]:
    words = {
        word for edit in unread for word in set(_WORD.findall(edit.new or "")) - set(_WORD.findall(edit.old or ""))
    }
    return [it for it in gone if not words or not words.issuperset(_WORD.findall(it.test.title[-1]))]


def _new_signs(files: Sequence[_File]) -> Iterator[Suspicion]:
    """Yield as many signs of each kind as the change adds, so that code which moved or was reworded gives none."""
    surplus = Counter(sign.reason for file in files for sign in file.new.signs)
    surplus.subtract(sign.reason for file in files for sign in file.old.signs)
    for path, sign in [found for file in files for found in _on_new_lines(file)]:
        if surplus[sign.reason] > 0:
            surplus[sign.reason] -= 1
            yield Suspicion(path, sign.line, sign.reason)


def _on_new_lines(file: _File) -> Iterator[tuple[str, Sign]]:
    if not file.new.signs:
        return
    known = Counter(line.strip() for line in (file.edit.old or "").split("\n"))
    lines = [line.strip() for line in (file.edit.new or "").split("\n")]
    added = Counter(lines) - known
    fresh = {number for number, line in enumerate(lines, 1) if line in added}
    signs = sorted(set(file.new.signs), key=lambda sign: (sign.line not in fresh, sign.line, sign.reason))
    more = Counter(sign.reason for sign in file.new.signs) - Counter(sign.reason for sign in file.old.signs)
    for sign in signs:
        if more[sign.reason] > 0:
            more[sign.reason] -= 1
            yield file.edit.path, sign
