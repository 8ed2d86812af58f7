"""A changed file with the outlines of both its versions."""

from collections import Counter
from collections.abc import Iterator

from attrs import frozen

from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.proof.source.outline import Outline, Sign


@frozen
class ChangedFile:
    edit: Edit
    old: Outline
    new: Outline

    @property
    def path(self) -> str:
        return self.edit.path

    @property
    def is_inert(self) -> bool:
        # With the same text, what changed is the file's mode.
        return self.old.digest == self.new.digest and self.edit.old != self.edit.new

    def hidden_bodies(self) -> set[int]:
        """Return the ``body`` of each old test that is still in the file, where no runner finds it any more."""
        before, after = _uncommented_lines(self.edit.old), _uncommented_lines(self.edit.new)
        fewer = Counter(before) - Counter(after)
        lost = _own_names(self.old) - _own_names(self.new)
        commented_out = {
            test.body
            for test in self.old.tests
            if test.title[-1] in lost and not test.inherited
            for line in before[test.line - 1 : test.line]
            if line not in fewer and test.title[-1] in line
        }
        return commented_out | (self.new.dormant - self.old.dormant)

    def added_signs(self) -> Iterator[Sign]:
        """Yield as many signs of each kind as the file has gained, those on new lines first."""
        gained = Counter(sign.reason for sign in self.new.signs) - Counter(sign.reason for sign in self.old.signs)
        known = set(_lines(self.edit.old))
        kept = {number for number, line in enumerate(_lines(self.edit.new), 1) if line in known}
        for sign in sorted(dict.fromkeys(self.new.signs), key=lambda sign: (sign.line in kept, sign.line)):
            if gained[sign.reason] > 0:
                gained[sign.reason] -= 1
                yield sign


def _own_names(outline: Outline) -> Counter[str]:
    return Counter(test.title[-1] for test in outline.tests if not test.inherited)


def _lines(text: str | None) -> list[str]:
    return [line.strip()[:500] for line in (text or "").split("\n")]


def _uncommented_lines(text: str | None) -> list[str]:
    return [line.lstrip("#/* ") for line in _lines(text)]
