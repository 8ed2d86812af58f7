"""Files that serve both the tests and the code, so that neither version of them fits a mix."""

import re
from collections.abc import Collection, Iterable, Iterator
from posixpath import basename, splitext

from worksworn.domain.proof.source.edits import Edit

_BUILD_FILE = re.compile(r"(^|/)(CMakeLists\.txt|meson\.build|BUILD(\.bazel)?|Makefile\.(am|in)|[^/]+\.(mk|cmake))$")
_LISTED_FILE = re.compile(r"(?<![\w-])([\w-]+)\.(?:o|c|cc|cpp|rs|java|sh)\b")
_START_OF_TESTS = re.compile(r"#\[(\w+::)?test\b|import\.meta\.vitest")
_DOCTEST = re.compile(r""">>> .*(?:\n(?![ \t]*(?:$|>>>|\"\"\"|''')).*)*""", re.MULTILINE)


def listing(edits: Iterable[Edit], paths: Collection[str]) -> Iterator[str]:
    """Yield each edited file that has begun or ceased to list one of ``paths``, as a Makefile lists its sources."""
    stems = {splitext(basename(path))[0] for path in paths}
    for edit in edits if stems else ():
        old, new = (set(_LISTED_FILE.findall(text or "")) for text in (edit.old, edit.new))
        if not stems.isdisjoint(old ^ new):
            yield edit.path


def is_build_file(path: str) -> bool:
    return bool(_BUILD_FILE.search(path))


def tests_inside(text: str | None, *, with_doctests: bool) -> set[str]:
    """Return the doctests of a source file, and the lines of the tests at its end, as in Rust."""
    text = text or ""
    start = _START_OF_TESTS.search(text)
    found = [*(text[start.start() :].splitlines() if start else ()), *(_DOCTEST.findall(text) if with_doctests else ())]
    return {" ".join(part.split()) for part in found}


def defines_a_test(text: str | None, names: Iterable[str]) -> bool:
    """Return whether the file is a test file: it defines one of these tests, and has none that sit inside code."""
    if not text or tests_inside(text, with_doctests=True):
        return False
    defined = {*re.findall(r"\bdef (\w+)", text), *re.findall(r"""\b(?:it|test)\(\s*["'`]([^"'`\n]*)""", text)}
    return any(name.partition("[")[0] in defined for name in names)
