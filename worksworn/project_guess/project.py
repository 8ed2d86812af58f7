"""A project's files, as the guesses read them, and what a guess consists of."""

import json
import re
import tomllib
from collections.abc import Callable, Collection
from posixpath import join, normpath
from shlex import quote
from typing import Any

from attrs import frozen

from worksworn.domain.markdown_files import as_text
from worksworn.domain.value_objects.folders import TOP, up_to_top

MOST_FILE_BYTES = 1024 * 1024
MOST_FILES_READ = 20


class BrokenFile(Exception):
    """Raised when a manifest cannot be parsed. The message names the file and the cause."""


@frozen
class Guess:
    """How to test one language in one folder or, if ``tests`` is None, why that is not possible."""

    language: str
    tests: str | None
    reason: str
    setup: str | None = None
    """The command that installs what ``tests`` needs. It starts at the top of the repository."""
    without_setup: str | None = None
    """The command to run in the user's own environment, if ``tests`` does not work there."""
    folder: str = TOP
    may_be_workspace: bool = False
    """True if the project has no tests, but could be the top of others that do."""

    @property
    def title(self) -> str:
        return self.language if self.folder == TOP else f"{self.language} in {self.folder}"


@frozen
class Project:
    """A repository's files as seen from ``folder``, and a function that returns the start of one of them."""

    all_paths: Collection[str]
    read: Callable[[str], bytes]
    on_disk: Callable[[str], bool] = lambda _: False
    """Whether the user has a file, even if git ignores it."""
    folder: str = TOP

    def at(self, folder: str) -> "Project":
        return Project(self.all_paths, self.read, self.on_disk, folder)

    def above(self) -> list["Project"]:
        """Return the folders above this one, nearest first."""
        return [self.at(folder) for folder in (*up_to_top(self.folder), TOP)[1:]]

    def path(self, name: str) -> str:
        """Return a file's path from the top."""
        return normpath(join(self.folder, name))

    def has(self, *names: str) -> bool:
        return any(self.path(name) in self.all_paths for name in names)

    def ignores(self, name: str) -> bool:
        """Return whether the user has this file, but a new checkout would not."""
        return not self.has(name) and self.on_disk(self.path(name))

    def matching(self, pattern: re.Pattern[str]) -> list[str]:
        start = "" if self.folder == TOP else f"{self.folder}/"
        names = (path.removeprefix(start) for path in self.all_paths if path.startswith(start))
        return sorted(filter(pattern.fullmatch, names))

    def text(self, name: str) -> str:
        return as_text(self.read(self.path(name))) if self.has(name) else ""

    def data(self, name: str) -> dict[str, Any]:
        """Return the keys of a JSON or TOML file, or none if it does not exist. Raises ``BrokenFile``."""
        if not self.has(name):
            return {}
        form, parse = ("JSON", json.loads) if name.endswith(".json") else ("TOML", tomllib.loads)
        try:
            found = parse(self.text(name))
        except (ValueError, RecursionError) as error:
            raise BrokenFile(f"{self.path(name)} is not valid {form}: {error}") from error
        if not isinstance(found, dict):
            raise BrokenFile(f"{self.path(name)} is not a JSON object")
        return found

    def from_top(self, command: str) -> str:
        """Return a command that starts at the top, and runs ``command`` in this folder."""
        folder = f"./{self.folder}" if self.folder.startswith("-") else self.folder
        return command if folder == TOP else f"cd {quote(folder)} && {command}"


def table(data: object, *keys: str) -> dict[str, Any]:
    """Return the table at these keys, or an empty one if the file has anything else there."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def strings(value: object) -> list[str]:
    """Return the strings of a list, or none if the file has anything else there."""
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
