"""The confirmation that the user gives before a task may write files, or run a repository's commands and hooks."""

from attrs import frozen

from worksworn.domain.aggregates.task import UNFINISHED, Task
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.contract import Pins
from worksworn.domain.value_objects.ids import derive_id
from worksworn.domain.world import World


@frozen
class Question:
    """What the user is asked to confirm for a task."""

    id: str
    """Changes whenever the question does, so that an answer to an outdated question can be refused."""
    pins: Pins
    commands: tuple[str, ...]
    """The setup and check commands in the repository's ``worksworn.toml``."""
    agent_settings: tuple[str, ...] = ()
    """What the agent programs will load from the repository, as lines to show to the user."""


def question(task: Task) -> Question:
    pins, recipe = task.contract.pins, task.base.recipe
    settings = recipe.agent_settings
    id = derive_id("q", task.id, pins, recipe.fingerprint, *([settings.fingerprint] if settings else []))
    return Question(id, pins, recipe.commands, settings.summary if settings else ())


def repository_id(task: Task) -> str:
    """Return the id under which confirmations are stored: the repository's or, without git, the folder's."""
    return task.source.repo.id if task.source else derive_id("r", task.contract.pins.workspace)


def is_trusted(world: World, repository: str, recipe: Recipe) -> bool:
    """Return whether the repository's commands may run.

    Agent settings do not count, because work can continue without them.
    """
    return recipe.fingerprint not in unconfirmed(world, repository, recipe)


def settings_question(world: World, task: Task) -> Question | None:
    """Return the question for a task that is running without its unconfirmed agent settings, or None."""
    is_open = task.status in UNFINISHED and not task.unconfirmed and task.base.recipe.agent_settings
    return question(task) if is_open and unconfirmed(world, repository_id(task), task.base.recipe) else None


def unconfirmed(world: World, repository: str, recipe: Recipe) -> dict[str, tuple[str, ...]]:
    """Map each unconfirmed fingerprint to the lines that describe it.

    The commands have a fingerprint of their own, because the merge queue runs them without starting an agent.
    """
    parts = {recipe.fingerprint: recipe.commands} if recipe.commands else {}
    if settings := recipe.agent_settings:
        parts[settings.fingerprint] = settings.summary
    return {key: lines for key, lines in parts.items() if key not in world.repository(repository).confirmed}
