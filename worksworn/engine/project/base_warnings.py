"""Finds what a user would expect a new task or worktree to have, but which it will lack."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.checks import RECIPE_FILE, Recipe
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.folders import TOP, up_to_top
from worksworn.domain.value_objects.git_facts import Base, Source
from worksworn.engine.project.project_files import ProjectFiles
from worksworn.engine.project.repo_config import recipe_in
from worksworn.ports import CommitFiles, Repositories
from worksworn.ports.user_checkout import CopySources


def base_warnings(repositories: Repositories, base: Base, top: Path) -> Iterator[Flag]:
    """Compare the base with the user's checkout, whose top folder is ``top``."""
    source = base.source
    visited = [folder for folder in (base.folder, base.started_in) if folder]
    if source:
        yield from _uncommitted_config(repositories, source, base.recipe, top)
    yield from _nested_configs(repositories, source, visited, top)
    named = [*visited, *(check.folder for check in base.recipe.checks if check.folder)]
    yield from _missing_folders(repositories, source, [each for each in dict.fromkeys(named) if each != TOP], top)
    if source and base.recipe.copy and isinstance(repositories, CopySources):
        yield from (Flag("not_copied", why) for why in repositories.copy_problems(source.repo, base.recipe.copy))


def _uncommitted_config(repositories: Repositories, source: Source, recipe: Recipe, top: Path) -> Iterator[Flag]:
    if source.carries or not os.path.isfile(top / RECIPE_FILE):
        return
    with suppress(Refused):
        if recipe_in(top) == evolve(recipe, agent_settings=None):
            return
    if repositories.read(source.repo, source.commit, RECIPE_FILE) is None:
        why = f"is not in the base commit {source.commit[:12]}, so its checks and setup do not run"
    elif source.uncommitted or source.ref is None:
        why = f"differs from the one in the base commit {source.commit[:12]}, and uncommitted changes are not used"
    else:
        # The user named another base, whose file may well differ from the one on disk.
        return
    yield Flag("config_not_used", f"{RECIPE_FILE} {why}. It counts only once it is committed")


def _nested_configs(repositories: Repositories, source: Source | None, visited: list[str], top: Path) -> Iterator[Flag]:
    for folder in dict.fromkeys(above for each in visited for above in up_to_top(each)):
        path = f"{folder}/{RECIPE_FILE}"
        if os.path.isfile(top / path) or (source and repositories.read(source.repo, source.commit, path) is not None):
            yield Flag(
                "config_not_used",
                f"{path} is not used, because only the {RECIPE_FILE} at the top is read."
                f' Move its checks there, and give each `folder = "{folder}"`',
            )


def _missing_folders(repositories: Repositories, source: Source | None, named: list[str], top: Path) -> Iterator[Flag]:
    for folder in named:
        on_disk = os.path.isdir(top / folder)
        if _has_folder(repositories, source, folder, top) if source else on_disk:
            continue
        why = (
            "is not in the base commit, because it is untracked, ignored or on another branch. Commit it"
            if on_disk
            else "does not exist, or is outside your sparse checkout. Correct its name"
        )
        yield Flag("folder_missing", f"the folder {folder} {why}, unless the work is meant to create it")


def _has_folder(repositories: Repositories, source: Source, folder: str, top: Path) -> bool:
    """Return False only if a checkout of the commit is known to lack the folder."""
    if not isinstance(repositories, CommitFiles) or ProjectFiles(repositories, source, top).tree.has_folder(folder):
        return True
    # The listing of a commit leaves out its submodules.
    submodules = os.fsdecode(repositories.read(source.repo, source.commit, ".gitmodules") or b"")
    return not set(up_to_top(folder)).isdisjoint(re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', submodules))
