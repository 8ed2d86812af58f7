"""Writes the first ``worksworn.toml`` of a repository, for ``worksworn init``."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from attrs import frozen

from worksworn.adapters.git import Git
from worksworn.adapters.git.working_files import unignored_files
from worksworn.config import Config
from worksworn.domain.errors import Fault, Refused, WorkswornError
from worksworn.domain.value_objects.checks import RECIPE_FILE, Check, Recipe
from worksworn.domain.value_objects.file_names import is_generated
from worksworn.domain.value_objects.folders import TOP
from worksworn.missing_programs import Missing, missing_programs
from worksworn.project_guess import MOST_FILE_BYTES, Guess, Project, guess_project

_LEVELS_LISTED = 4

_TEMPLATE = """\
# Commit this file: worksworn reads it from the commit that a task starts from.
# None of these commands runs until you have confirmed them.

# A task lands as one commit. With "merge", it lands as a merge commit that keeps the agents' own commits.
landing = "squash"

# Git-ignored files to copy into each worktree. They are never committed.
# copy = [".env"]

# Commands that prepare each worktree.
{setup}

# Nothing is merged unless these pass. A check with when = "final" runs only before review and landing.
[checks]
{checks}
# slow = {{ run = "COMMAND", timeout_s = 1800, when = "final" }}
# api = {{ run = "COMMAND", folder = "packages/api" }}
"""


@frozen
class StarterFile:
    path: Path
    checks: Mapping[str, Guess]
    """What the file has, by the check's name."""
    setup: tuple[str, ...]
    left_out: tuple[Guess, ...]
    missing: tuple[Missing, ...]
    """What these commands need, and this machine lacks."""


def write_starter_file(here: Path) -> StarterFile:
    """Write the file at the top of the repository that ``here`` is in. Refuses with ``already_exists``."""
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    project = Project(_files(top, here), cache(lambda path: _start_of(top / path)), lambda path: (top / path).is_file())
    guesses = guess_project(project, here.relative_to(top).as_posix())
    checks = _named([guess for guess in guesses if guess.tests])
    setup = tuple(dict.fromkeys(guess.setup for guess in checks.values() if guess.setup))
    text = _TEMPLATE.format(
        setup=f"setup = [{', '.join(map(_quoted, setup))}]" if setup else '# setup = ["COMMAND"]',
        checks="\n".join(f"{name} = {_entry(guess)}" for name, guess in checks.items()) or '# tests = "COMMAND"',
    )
    _create(top / RECIPE_FILE, text, here.relative_to(top))
    recipe = Recipe(tuple(Check(name, str(each.tests), folder=each.folder) for name, each in checks.items()), setup)
    left_out = tuple(guess for guess in guesses if not guess.tests)
    return StarterFile(top / RECIPE_FILE, checks, setup, left_out, tuple(missing_programs(recipe, project, top)))


def _named(guesses: list[Guess]) -> dict[str, Guess]:
    named: dict[str, Guess] = {}
    for guess in guesses:
        folder = re.sub(r"[^\w-]+", "-", guess.folder, flags=re.ASCII).strip("-")
        name = "tests" if len(guesses) == 1 else folder or guess.language
        while name in named:
            name += f"-{guess.language}"
        named[name] = guess
    return named


def _entry(guess: Guess) -> str:
    run = _quoted(str(guess.tests))
    return run if guess.folder == TOP else f"{{ run = {run}, folder = {_quoted(guess.folder)} }}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _create(path: Path, text: str, folder: Path) -> None:
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except FileExistsError as error:
        hint = f' A check with `folder = "{folder}"` runs in this folder.' if folder.parts else ""
        message = f"Cannot create {path}: it already exists. Edit it instead.{hint}"
        if not re.search(rb"(?m)^\s*landing\s*=", _start_of(path)):
            message += ' To land each task as one commit, add `landing = "squash"` at its top.'
        raise Refused("already_exists", message) from error
    except OSError as error:
        raise Fault("write_failed", f"Cannot write {path}: {error.strerror}.") from error


def _files(top: Path, here: Path) -> set[str]:
    try:
        paths = unignored_files(Git(Path(os.devnull), Config()), top)
    except WorkswornError:
        # A task can also work in a folder that is no repository.
        paths = list(_nearby_files(top, here))
    return {path for path in paths if not is_generated(path)}


def _nearby_files(top: Path, here: Path) -> Iterator[str]:
    """Yield the files that are within a few levels of the top, or of a folder on the way to the user."""
    on_the_way = {here, *here.parents}
    for parent, folders, files in os.walk(top):
        folder = Path(parent)
        is_near = not on_the_way.isdisjoint((folder, *folder.parents)[: _LEVELS_LISTED - 1])
        wanted = {name for name in folders if is_near and not (name.startswith(".") or is_generated(f"{name}/"))}
        folders[:] = [name for name in folders if name in wanted or folder / name in on_the_way]
        yield from (str(folder.relative_to(top) / name) for name in files)


def _start_of(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as content:
                return content.read(MOST_FILE_BYTES)
    return b""
