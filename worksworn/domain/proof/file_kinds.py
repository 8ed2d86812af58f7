"""Sorts the files of a change into tests, the settings that steer them, dependencies, code and the rest."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from posixpath import basename, dirname
from typing import Literal

from attrs import frozen

from worksworn.domain.proof.check_commands import json_object
from worksworn.domain.proof.layout import Layout
from worksworn.domain.proof.source.edits import Edit

Kind = Literal["tests", "settings", "dependencies", "code", "other"]

_SETTINGS = re.compile(
    r"""(^|/)(conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | \.coveragerc | \.env\.test(ing)?
        | (site|user)customize\.py | [^/]+\.pth
        | (jest|vitest|ava|playwright|cypress|karma|node)[.-](config|conf|setup|workspace)\.[^/]+ | setupTests\.[^/]+
        | \.(mocharc|taprc|nycrc|c8rc|rspec)[^/]* | phpunit\.xml(\.dist)? | nextest\.toml)$
    # A module of this name would be imported in place of the test runner.
    | ^(src/)?(_?pytest|unittest)(\.py$|/__(init|main)__\.py$) | ^node_modules/""",
    re.VERBOSE,
)
MANIFEST = re.compile(
    r"""(^|/)(package\.json | pyproject\.toml | setup\.(py|cfg) | Pipfile | Gemfile | Cargo\.toml | go\.(mod|sum)
        | composer\.json | \.npmrc | [^/]+\.lockb? | [^/]+[-.](lock|shrinkwrap|workspace)\.(json|yaml))$""",
    re.VERBOSE,
)
_REQUIREMENTS = re.compile(r"(^|/)(requirements/[^/]+|[^/]*(requirements|constraints)[^/]*)\.(txt|in)$")
_PACKAGE_KEYS = ("jest", "mocha", "ava", "vitest", "tap", "c8", "nyc", "config")
_TEST_SCRIPT = re.compile(r"test|spec|e2e|unit")


@frozen
class SortedFiles:
    """The changed files of each kind. A file that was not read has None for its old and its new text."""

    tests: tuple[Edit, ...] = ()
    settings: tuple[Edit, ...] = ()
    """The files that steer tests: a runner's settings and hooks, and the scripts that a check runs."""
    dependencies: tuple[Edit, ...] = ()
    code: tuple[Edit, ...] = ()
    other: tuple[Edit, ...] = ()

    @property
    def test_side(self) -> tuple[str, ...]:
        """The paths that are swapped together, to run one commit's tests on the other's code."""
        return paths_of((*self.tests, *self.settings))


def paths_of(edits: Iterable[Edit]) -> tuple[str, ...]:
    return tuple(edit.path for edit in edits)


def sort_files(
    edits: Sequence[Edit], layout: Layout, settings: Collection[str] = (), tests: Collection[str] = ()
) -> SortedFiles:
    """Sort the files. ``settings`` and ``tests`` are those that the checks show to be of that kind."""
    kinds: defaultdict[Kind, list[Edit]] = defaultdict(list)
    for edit in edits:
        kind = _kind(edit, layout)
        if kind != "tests" and edit.path in settings:
            kind = "settings"
        elif kind in ("code", "other") and edit.path in tests:
            kind = "tests"
        kinds[kind].append(edit)
    return SortedFiles(**{kind: tuple(found) for kind, found in kinds.items()})


def _kind(edit: Edit, layout: Layout) -> Kind:
    path = edit.path
    if _SETTINGS.search(path) or _changes_test_settings(edit):
        return "settings"
    if layout.is_test(path):
        # tests/requirements.txt is what the tests need. Further down, such a file is their data.
        folder = dirname(path).removesuffix("/requirements")
        is_needed = _REQUIREMENTS.search(path) and (folder in ("", "requirements") or layout.is_test_folder(folder))
        return "dependencies" if is_needed else "tests"
    if MANIFEST.search(path) or _REQUIREMENTS.search(path):
        return "dependencies"
    return "other" if layout.is_aside(path) else "code"


def _changes_test_settings(edit: Edit) -> bool:
    """A file that also has other jobs is restored only if it must be, because the new code may need the rest of it."""
    old, new = (_test_settings(basename(edit.path), text or "") for text in (edit.old, edit.new))
    was_not_read = edit.old is None and edit.new is None
    return old != new or (was_not_read and old is not None)


def _test_settings(name: str, text: str) -> object:
    """Return the part of a file that steers tests, or None for a file that has no such part."""
    match name:
        case "package.json":
            package = json_object(text)
            scripts = package.get("scripts")
            named = (
                {key: scripts[key] for key in scripts if _TEST_SCRIPT.search(key)} if isinstance(scripts, dict) else {}
            )
            return [*map(package.get, _PACKAGE_KEYS), named]
        case "pyproject.toml":
            with suppress(ValueError, AttributeError, RecursionError):
                tools = tomllib.loads(text).get("tool", {})
                return [tools.get(tool) for tool in ("pytest", "tox", "coverage", "poe", "taskipy")]
            return text
        case "setup.cfg":
            return re.findall(r"(?ms)^\[(?:tool:pytest|tox:|testenv|coverage:).*?(?=^\[|\Z)", text)
        case ".npmrc":
            return re.findall(r"(?m)^[ \t]*(?:node-options|script-shell|ignore-scripts|if-present).*", text)
    return re.findall(r"(?s)\btest[ \t]*:.*", text) if name.startswith("vite.config.") else None
