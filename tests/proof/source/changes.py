"""Short ways to read a change to one file."""

from textwrap import dedent

from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.proof.source.reading import DiffReading, read_diff

PY = "tests/test_cart.py"
JS = "test/cart.test.js"


def edit(path: str, old: str | None, new: str | None) -> Edit:
    return Edit(path, old and dedent(old), new and dedent(new))


def of_tests(path: str, old: str | None, new: str | None) -> DiffReading:
    return read_diff([edit(path, old, new)], [])


def of_code(path: str, old: str | None, new: str | None) -> DiffReading:
    return read_diff([], [edit(path, old, new)])


def reasons(reading: DiffReading) -> list[str]:
    return [suspicion.reason for suspicion in reading.suspicious]
