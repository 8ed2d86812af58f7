"""Finds the programs, scripts and modules that a repository's setup and checks would miss in a new checkout.

The commands may not be confirmed yet, so they are read and never run.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, frozen

from worksworn.adapters.checks.python_env import user_environment
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.folders import TOP
from worksworn.missing_programs.checkout_model import CheckoutModel
from worksworn.missing_programs.command_walk import gaps_in
from worksworn.missing_programs.shell_state import ShellState
from worksworn.project_guess import Project

__all__ = ["Missing", "missing_programs"]


@frozen
class Missing:
    """Something that a check or a setup command needs, and which was not found."""

    check: str | None
    """The name of the check, or None for a setup command."""
    detail: str
    is_certain: bool
    """False if the command may work all the same, for example because an earlier step could install the program."""


def missing_programs(recipe: Recipe, project: Project, top: Path) -> Iterator[Missing]:
    """``project`` has the files that a new checkout gets, and ``top`` is the user's own checkout."""
    checkout = CheckoutModel(project, top, recipe.copy)
    for command in recipe.setup:
        yield from _missing(None, command, TOP, recipe, checkout)
    for check in recipe.checks:
        yield from _missing(check.name, check.run, check.folder or TOP, recipe, checkout.for_a_check())


def _missing(name: str | None, command: str, folder: str, recipe: Recipe, checkout: CheckoutModel) -> Iterator[Missing]:
    variables = dict(os.environ)
    if environment := user_environment(checkout.top, evolve(recipe, folder=folder)):
        variables["VIRTUAL_ENV"] = str(environment)
        variables["PATH"] = f"{environment / 'bin'}{os.pathsep}{variables.get('PATH', os.defpath)}"
    subject = f"`{command}`" if name is None else f"the check {name}"
    for gap in gaps_in(command, ShellState.starting_in(folder, variables), checkout):
        verdict = "cannot run" if gap.is_certain else "may not run"
        yield Missing(name, f"{subject} {verdict}: {gap.detail}", gap.is_certain)
