"""Tells from their paths which of a project's files are tests, and which are no part of the product."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from posixpath import basename, dirname, join

from worksworn.domain.value_objects.file_names import folders_of, last_match

_TEST_NAME = re.compile(
    r"(^|/)(test[_-]|tests?\.)[^/]*$|([._-](test|spec|e2e|cy)s?|[a-z](Test|Spec)s?)\.[^/.]+$|\.bats$|^t/.+\.t$"
)
_DATA_NAME = re.compile(r"\.(fixtures?|mocks?|expected|golden|approved|snap|snapshot)(\.[^/.]+)?$")
_DATA_FOLDER = re.compile(r"(cases|examples|samples|expected|goldens?|fixtures?|snapshots|baselines?|mocks)")
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|vue|svelte|sh|go|rs|rb|php|java|kt|cs|swift|exs?|lua|c|cc|cpp|h)$")
_TEST_FOLDERS = frozenset({"tests", "__tests__", "__snapshots__", "__mocks__", "__fixtures__", "testdata", "test_data"})
_TOP_TEST_FOLDERS = frozenset({"test", "testing", "spec", "e2e", "cypress", "fixtures", "t"})
_AMBIGUOUS_FOLDERS = frozenset({"test", "testing", "spec", "specs", "e2e"})
_PROSE = re.compile(
    r"""\.(md|mdx|markdown|rst|adoc|png|jpe?g|gif|svg|webp|ico|pdf)$
    | (^|(?<!bin)/)(readme|licen[cs]e|copying|notice|authors|contribut\w+|change(s|log)|history|news|notes|todo)
        (-[^/.]*)?(\.txt)?$""",
    re.VERBOSE | re.IGNORECASE,
)
_TOOLING = re.compile(
    r"""(^|/)\.[^/] | \.(pyi|d\.ts)$
    | (^|/)(worksworn\.toml | ruff\.toml | mypy\.ini | mkdocs\.ya?ml | (eslint|prettier)\.config\.\w+ | biome\.json
        | MANIFEST\.in | CODEOWNERS | CITATION\.cff | py\.typed | Jenkinsfile | [^/]+-pipelines\.ya?ml
        | (GNUm|M|m)akefile)$""",
    re.VERBOSE,
)
_FOLDER_ASIDE = re.compile(r"docs?|documentation|examples?|bench(marks?)?|changelog\.d|newsfragments")
_MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod")


class Layout:
    """The layout of one project. ``paths`` are the files of both commits, and ``scripts`` those that checks run."""

    def __init__(self, paths: Collection[str], test_paths: Sequence[str] = (), scripts: Collection[str] = ()) -> None:
        self._paths = paths
        self._patterns = test_paths
        self._scripts = scripts

    def is_test(self, path: str) -> bool:
        """Return whether the file is a test, a helper of tests, or their data."""
        if (listed := last_match(path, self._patterns)) is not None:
            return listed
        return any(map(self.is_test_folder, folders_of(path))) or self.is_named_as_test(path) or self._is_data(path)

    def is_named_as_test(self, path: str) -> bool:
        # In a Python package, test.py is what the package offers to its users' tests, and api_spec.py is no test.
        if re.search(r"(^|/)test\.py$|_specs?\.py$", path) and self._is_package(dirname(path)):
            return False
        return bool(_TEST_NAME.search(path)) and not (_PROSE.search(path) or path.startswith("."))

    def is_test_folder(self, folder: str) -> bool:
        name = basename(folder)
        if name in _TEST_FOLDERS or folder in _TOP_TEST_FOLDERS:
            return True
        if name not in _AMBIGUOUS_FOLDERS:
            return False
        return folder in self._folders_with_tests or (name == "test" and not self._is_package(dirname(folder)))

    def has_tests(self, paths: Iterable[str]) -> bool:
        return any(self.is_test(path) and not _PROSE.search(path) and basename(path)[0] not in "._" for path in paths)

    def is_aside(self, path: str) -> bool:
        """Return whether the file is documentation, an example or a tool's settings."""
        return bool(_PROSE.search(path) or _TOOLING.search(path)) or any(
            _FOLDER_ASIDE.fullmatch(basename(folder)) and self._is_project(dirname(folder))
            for folder in folders_of(path)
        )

    def _is_data(self, path: str) -> bool:
        """Return whether the file is data that is kept beside tests, outside any test folder."""
        folders = (folder for folder in folders_of(path) if _DATA_FOLDER.fullmatch(basename(folder)))
        return bool(_DATA_NAME.search(path)) or (
            not _SOURCE.search(path) and any(dirname(folder) in self._places_of_tests for folder in folders)
        )

    def _is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self._paths

    def _is_project(self, folder: str) -> bool:
        return not folder or any(join(folder, name) in self._paths for name in _MANIFESTS)

    @cached_property
    def _named_as_tests(self) -> list[str]:
        return [path for path in self._paths if self.is_named_as_test(path)]

    @cached_property
    def _folders_with_tests(self) -> set[str]:
        """The folders that have a test at any depth."""
        return {folder for path in self._named_as_tests for folder in folders_of(path)}

    @cached_property
    def _places_of_tests(self) -> set[str]:
        """The folders that a test, or a script that runs tests, is directly in."""
        return set(map(dirname, (*self._named_as_tests, *self._scripts)))
