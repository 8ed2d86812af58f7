"""The one question that a person answers before a task may write, or run a repository's commands and hooks."""

from attrs import frozen

from worksworn.domain.aggregates.task import UNFINISHED, Task
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.contract import Pins
from worksworn.domain.value_objects.ids import derive_id
from worksworn.domain.world import World


@frozen
class Question:
    """``id`` changes whenever the question does, so an answer cannot be to an earlier one."""

    id: str
    pins: Pins
    commands: tuple[str, ...]
    agent_settings: tuple[str, ...] = ()
    """What the agent programs will load from the repository, as lines to show."""


def question(task: Task) -> Question:
    pins, recipe = task.contract.pins, task.base.recipe
    settings = recipe.agent_settings
    id = derive_id("q", task.id, pins, recipe.fingerprint, *([settings.fingerprint] if settings else []))
    return Question(id, pins, recipe.commands, settings.summary if settings else ())


def repository_id(task: Task) -> str:
    return task.source.repo.id if task.source else derive_id("r", task.contract.pins.workspace)


def is_trusted(world: World, repository: str, recipe: Recipe) -> bool:
    """Whether its commands may run. Work cannot go on without those, as it can without the agent settings."""
    return recipe.fingerprint not in unconfirmed(world, repository, recipe)


def settings_question(world: World, task: Task) -> Question | None:
    """The question about the agent settings alone, for a task that goes on without them as long as it is open."""
    is_open = task.status in UNFINISHED and not task.unconfirmed and task.base.recipe.agent_settings
    return question(task) if is_open and unconfirmed(world, repository_id(task), task.base.recipe) else None


def unconfirmed(world: World, repository: str, recipe: Recipe) -> dict[str, tuple[str, ...]]:
    """Map each fingerprint that is still to be confirmed to what it stands for.

    The commands have their own, since the merge queue runs them and starts no agent.
    """
    parts = {recipe.fingerprint: recipe.commands} if recipe.commands else {}
    if settings := recipe.agent_settings:
        parts[settings.fingerprint] = settings.summary
    return {key: lines for key, lines in parts.items() if key not in world.repository(repository).confirmed}
