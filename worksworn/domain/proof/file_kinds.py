"""Sorts the files of a change into tests, the settings that steer them, dependencies, code and the rest."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from posixpath import basename, dirname, splitext
from typing import Literal

from attrs import frozen

from worksworn.domain.proof.check_commands import json_object
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.value_objects.file_names import folders_of, last_match

Kind = Literal["test", "settings", "dependencies", "code", "other"]

_TEST_NAME = re.compile(
    r"(^|/)(test[_-]|tests?\.)[^/]*$|([._-](test|spec|e2e|cy)s?|[a-z](Test|Spec)s?)\.[^/.]+$|\.(bats|snap)$|^t/.+\.t$"
)
_TEST_FOLDERS = frozenset({"tests", "__tests__", "__snapshots__", "__mocks__", "__fixtures__", "testdata", "test_data"})
_TOP_TEST_FOLDERS = frozenset({"test", "testing", "spec", "e2e", "cypress", "fixtures"})
_AMBIGUOUS_FOLDERS = frozenset({"test", "testing", "spec", "specs", "e2e"})
_SETTINGS = re.compile(
    r"""(^|/)(conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | \.coveragerc | \.env\.test(ing)?
        | (site|user)customize\.py | [^/]+\.pth
        | (jest|vitest|ava|playwright|cypress|karma|node)[.-](config|conf|setup|workspace)\.[^/]+ | setupTests\.[^/]+
        | \.(mocharc|taprc|nycrc|c8rc|rspec)[^/]* | phpunit\.xml(\.dist)? | nextest\.toml)$
    # A module of this name would be imported in place of the test runner.
    | ^(src/)?(_?pytest|unittest)(\.py$|/__(init|main)__\.py$) | ^node_modules/""",
    re.VERBOSE,
)
_DEPENDENCIES = re.compile(
    r"""(^|/)(package\.json | pyproject\.toml | setup\.(py|cfg) | Pipfile | Gemfile | Cargo\.toml | go\.(mod|sum)
        | composer\.json | \.npmrc | [^/]+\.lockb? | [^/]+[-.](lock|shrinkwrap|workspace)\.(json|yaml))$""",
    re.VERBOSE,
)
_REQUIREMENTS = re.compile(r"(^|/)(requirements/[^/]+|[^/]*(requirements|constraints)[^/]*)\.(txt|in)$")
_PROSE = re.compile(
    r"""\.(md|mdx|markdown|rst|adoc|png|jpe?g|gif|svg|webp|ico|pdf)$
    | (^|/)(readme|licen[cs]e|copying|notice|authors|contribut\w+|change(s|log)|history|news|notes|todo)
        (-[^/.]*)?(\.txt)?$""",
    re.VERBOSE | re.IGNORECASE,
)
_NOT_THE_PRODUCT = re.compile(
    r"""^(docs?|documentation|examples?|bench(marks?)?|changelog\.d|newsfragments)/ | (^|/)\.[^/] | \.(pyi|d\.ts)$
    | (^|/)(worksworn\.toml | ruff\.toml | mypy\.ini | mkdocs\.ya?ml | (eslint|prettier)\.config\.\w+ | biome\.json
        | MANIFEST\.in | CODEOWNERS | CITATION\.cff | py\.typed | Jenkinsfile | [^/]+-pipelines\.ya?ml
        | (GNUm|M|m)akefile)$""",
    re.VERBOSE,
)
_PACKAGE_KEYS = ("jest", "mocha", "ava", "vitest", "tap", "c8", "nyc", "config")


class Layout:
    """Tells the test files of one project from the others. ``paths`` are the files of both commits."""

    def __init__(self, paths: Collection[str], test_paths: Sequence[str] = ()) -> None:
        self._paths = paths
        self._patterns = test_paths

    def is_test(self, path: str) -> bool:
        """Return whether the file is a test, a helper of tests, or their data."""
        if (listed := last_match(path, self._patterns)) is not None:
            return listed
        return any(map(self._is_test_folder, folders_of(path))) or self.is_named_as_test(path)

    def is_named_as_test(self, path: str) -> bool:
        # In a Python package, test.py is what the package offers to its users' tests, and api_spec.py is no test.
        if re.search(r"(^|/)test\.py$|_specs?\.py$", path) and self._is_package(dirname(path)):
            return False
        return bool(_TEST_NAME.search(path)) and not (_PROSE.search(path) or path.startswith("."))

    def _is_test_folder(self, folder: str) -> bool:
        name = basename(folder)
        if name in _TEST_FOLDERS or folder in _TOP_TEST_FOLDERS:
            return True
        if name not in _AMBIGUOUS_FOLDERS:
            return False
        return folder in self._folders_with_tests or (name == "test" and not self._is_package(dirname(folder)))

    def _is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self._paths

    @cached_property
    def _folders_with_tests(self) -> set[str]:
        return {folder for path in self._paths if self.is_named_as_test(path) for folder in folders_of(path)}

    def has_tests(self, paths: Iterable[str]) -> bool:
        return any(self.is_test(path) and not _PROSE.search(path) and basename(path)[0] not in "._" for path in paths)


@frozen
class SortedFiles:
    """The changed files of each kind. A file that was not read has None for its old and its new text."""

    tests: tuple[Edit, ...]
    settings: tuple[Edit, ...]
    """The files that steer tests: a runner's settings and hooks, and the scripts that a check runs."""
    dependencies: tuple[Edit, ...]
    code: tuple[Edit, ...]
    other: tuple[Edit, ...]

    @property
    def test_side(self) -> tuple[str, ...]:
        """The paths that are swapped together, to run one commit's tests on the other's code."""
        return paths_of((*self.tests, *self.settings))


def paths_of(edits: Iterable[Edit]) -> tuple[str, ...]:
    return tuple(edit.path for edit in edits)


def sort_files(edits: Sequence[Edit], layout: Layout, named_by_checks: Collection[str]) -> SortedFiles:
    kinds: dict[Kind, list[Edit]] = {"test": [], "settings": [], "dependencies": [], "code": [], "other": []}
    for edit in edits:
        kinds[_kind(edit, layout, named_by_checks)].append(edit)
    return SortedFiles(*map(tuple, kinds.values()))


def _kind(edit: Edit, layout: Layout, named_by_checks: Collection[str]) -> Kind:
    path = edit.path
    if _SETTINGS.search(path) or _test_settings(path, edit.old) != _test_settings(path, edit.new):
        return "settings"
    # A package.json among the tests is their data, but a requirements.txt there is what they need.
    if _REQUIREMENTS.search(path) or (_DEPENDENCIES.search(path) and not layout.is_test(path)):
        return "dependencies"
    if layout.is_test(path):
        return "test"
    if path in named_by_checks:
        return "settings"
    return "other" if _PROSE.search(path) or _NOT_THE_PRODUCT.search(path) else "code"


def _test_settings(path: str, text: str | None) -> object:
    """Return the part that steers tests, of a file that also has other jobs.

    Such a file is restored only if that part changed, because the new code may need the rest of it.
    """
    text = text or ""
    match basename(path):
        case "package.json":
            package = json_object(text)
            scripts = package.get("scripts")
            return [*map(package.get, _PACKAGE_KEYS), dict(_test_scripts(scripts)) if isinstance(scripts, dict) else {}]
        case "pyproject.toml":
            with suppress(tomllib.TOMLDecodeError, AttributeError, RecursionError):
                tools = tomllib.loads(text).get("tool", {})
                return [tools.get(name) for name in ("pytest", "tox", "coverage", "poe", "taskipy")]
            return text
        case "setup.cfg":
            return re.findall(r"(?ms)^\[(?:tool:pytest|tox:|testenv|coverage:).*?(?=^\[|\Z)", text)
        case ".npmrc":
            return re.findall(r"(?m)^\s*(?:node-options|script-shell|ignore-scripts|if-present).*", text)
        case name if name.startswith("vite.config."):
            return re.findall(r"(?s)\btest\s*:.*", text)
    return None


def _test_scripts(scripts: dict[str, object]) -> Iterator[tuple[str, object]]:
    """Yield the scripts of a package.json that are named for tests or that those call."""
    waiting = [name for name in scripts if re.search(r"test|spec|check|verify|^ci\b|e2e|unit", name)]
    for name in waiting:
        yield name, scripts[name]
        waiting += [word for word in str(scripts[name]).split() if word in scripts and word not in waiting]


def build_file_listing(files: SortedFiles, added_or_deleted: Collection[str]) -> str | None:
    """Return a swapped build file that lists source files which only one commit has. It fits only that commit."""
    sources = {splitext(basename(path))[0] for path in paths_of(files.code) if path in added_or_deleted}
    for edit in (*files.settings, *files.dependencies):
        old, new = (set(re.findall(r"([\w-]+)\.(?:o|c|cc|cpp|rs|java)\b", text or "")) for text in (edit.old, edit.new))
        if not sources.isdisjoint(old ^ new):
            return edit.path
    return None


def with_tests_inside(code: Iterable[Edit], commands: str) -> str | None:
    """Return a source file whose own tests were changed, as in Rust or a doctest. Those cannot be swapped by file."""
    markers = r"#\[(?:\w+::)?test\b.*|import\.meta\.vitest.*" + r"|>>> .*?(?=\"\"\"|''')" * ("doctest" in commands)
    for edit in code:
        old, new = (re.findall(markers, text or "", re.DOTALL) for text in (edit.old, edit.new))
        if new and old != new:
            return edit.path
    return None
