"""Reads a repository's ``worksworn.toml``: from a commit or, for a task without git, from its folder."""

from collections.abc import Iterator, Mapping
from math import isfinite
from pathlib import Path, PurePosixPath
from typing import Literal

from attrs import evolve, field, frozen

from worksworn import validation
from worksworn.domain import limits
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.value_objects.checks import RECIPE_FILE, Check, LandingStyle, Recipe, report_problems
from worksworn.domain.value_objects.folders import folder_problems, normalized
from worksworn.domain.value_objects.git_facts import Repo, Source
from worksworn.domain.value_objects.ids import CommitId
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.project.agent_settings import read_settings
from worksworn.engine.project.project_files import ProjectFiles
from worksworn.ports import Repositories


@frozen
class _CheckEntry:
    run: str
    """The shell command. The check passes if it exits with 0."""
    timeout_s: float | None = None
    """The time limit in seconds. The default is ``check_timeout_s`` of config.toml."""
    when: Literal["merge", "final"] = "merge"
    """All checks run before review and landing. A ``merge`` check also runs on the base and on every merge."""
    folder: str | None = None
    """The folder to run in, such as ``packages/api``. The default is the top of the repository."""
    report: str | None = None
    """The JUnit XML file that the command writes, as a path or glob from its folder. pytest and Node.js need none."""
    proof: bool | None = None
    """Whether the check is run again for the proof. By default it is, unless it looks like a linter or a build."""


@frozen
class _RecipeFile:
    """The repository's own settings. They are read from a task's base commit, so no agent can edit its own checks."""

    copy: tuple[str, ...] = ()
    """Ignored files, such as ``.env``, to copy from your checkout into each new one. They are never committed."""
    work: tuple[str, ...] = ()
    """Files, folders or globs that a worker may commit even if they are ignored, large or named like a credential."""
    setup: tuple[str, ...] = ()
    """Shell commands, such as ``npm ci``, that prepare each checkout."""
    submodules: bool = True
    """Whether each checkout gets submodules: those that you have checked out or, if you write ``true``, all of them."""
    proof: bool = True
    """Whether to measure the tests of each change before its review. ``false`` leaves only ``protected``."""
    test_paths: tuple[str, ...] = ()
    """Files, folders or globs that hold tests, in addition to the usual ones. ``!PATTERN`` says that they do not."""
    protected: tuple[str, ...] | None = None
    """Files, folders or globs whose change is flagged, in addition to CI workflows.

    ``!PATTERN`` exempts files, and an empty list protects nothing.
    """
    landing: LandingStyle = "merge"
    """How a task lands: as a merge commit, or squashed into one ordinary commit. This is read from the target's tip."""
    checks: Mapping[str, str | _CheckEntry] = field(factory=dict)
    """The checks that work must pass, by name. Each is a shell command, or a table with ``run`` and other keys."""


def recipe_for_agents(deps: Dependencies, source: Source | None, folder: Path) -> Recipe:
    """Return the configuration of a commit or else of a folder, with the repository's settings for agent programs."""
    recipe = recipe_at(deps.repositories, source.repo, source.commit) if source else recipe_in(folder)
    if not deps.config.load_repository_settings:
        return recipe
    return evolve(recipe, agent_settings=read_settings(ProjectFiles(deps.repositories, source, folder))[0])


def recipe_at(repositories: Repositories, repo: Repo, commit: CommitId) -> Recipe:
    return committed_recipe(repositories.read(repo, commit, RECIPE_FILE), commit, repo.path)


def committed_recipe(content: bytes | None, commit: CommitId, folder: str) -> Recipe:
    try:
        return _parsed(content, f"{RECIPE_FILE} in commit {commit[:12]} of {folder}") if content else Recipe()
    except Refused as refusal:
        raise Refused("invalid_config", f"{refusal}\nCommit the fix, since the file is read from git.") from refusal


def recipe_in(folder: Path) -> Recipe:
    path = folder / RECIPE_FILE
    try:
        return _parsed(path.read_bytes(), str(path))
    except FileNotFoundError:
        return Recipe()
    except OSError as error:
        raise Refused("invalid_config", f"Cannot read {path}: {error.strerror}.") from error


def _parsed(content: bytes, name: str) -> Recipe:
    written = validation.toml_table(content, name)
    file = validation.parse(_RecipeFile, written, "invalid_config", name)
    checks = tuple(_check(key, entry) for key, entry in file.checks.items())
    # The default follows the user's checkout. Only a file that says `submodules = true` asks for every submodule.
    every = file.submodules and "submodules" in written
    recipe = Recipe(checks, file.setup, file.copy, file.submodules, all_submodules=every, work=file.work)
    recipe = evolve(
        recipe, proof=file.proof, test_paths=file.test_paths, protected=file.protected, landing=file.landing
    )
    refuse_all("invalid_config", f"{name} is not valid", _problems(recipe))
    return recipe


def _check(name: str, entry: str | _CheckEntry) -> Check:
    if isinstance(entry, str):
        return Check(name, entry)
    folder = entry.folder and normalized(entry.folder)
    return Check(name, entry.run, entry.timeout_s, entry.when, folder, entry.report, entry.proof)


def _problems(recipe: Recipe) -> Iterator[str]:
    paths = {
        "copy": recipe.copy,
        "work": recipe.work,
        "test_paths": recipe.test_paths,
        "protected": recipe.protected or (),
    }
    for key, entries in (("checks", recipe.checks), ("setup", recipe.setup), *paths.items()):
        yield from limits.count_problems(f"`{key}`", entries, limits.CHECKS)
    for check in recipe.checks[: limits.CHECKS]:
        yield from limits.text_problems(f"`checks.{check.name}`", check.run, limits.COMMENT)
        if check.timeout_s is not None and not (check.timeout_s > 0 and isfinite(check.timeout_s)):
            yield f"`checks.{check.name}.timeout_s` must be above 0."
        if check.folder is not None:
            yield from folder_problems(f"`checks.{check.name}.folder`", check.folder)
        if check.report is not None:
            yield from report_problems(f"`checks.{check.name}.report`", check.report)
    for number, command in enumerate(recipe.setup[: limits.CHECKS], 1):
        yield from limits.text_problems(f"Entry {number} of `setup`", command, limits.COMMENT)
    for key, patterns in paths.items():
        for number, path in enumerate(map(PurePosixPath, patterns[: limits.CHECKS]), 1):
            if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in str(path):
                yield f"Entry {number} of `{key}` must be a path inside the repository."
