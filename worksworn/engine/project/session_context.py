"""What a session gets from its project: the instructions for its prompt, and the settings that the user confirmed."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from worksworn.domain.aggregates.session import Session
from worksworn.domain.confirmation import repository_id
from worksworn.domain.value_objects.checks import AgentSettings
from worksworn.domain.value_objects.git_facts import Source
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.project.agent_settings import read_settings
from worksworn.engine.project.instructions import Instructions
from worksworn.engine.project.project_files import ProjectFiles
from worksworn.ports import Project

_CHANGED = "[settings] The folder's MCP servers, hooks or skills changed after you confirmed them, so none is loaded.\n"


def for_session(deps: Dependencies, world: World, session: Session, directory: Path) -> tuple[str, Project]:
    """Return the instructions and settings of the task's base commit, so that no agent can edit the next agent's."""
    task = world.task(session.task)
    source, asked = task.source, task.base.recipe.agent_settings if deps.config.load_repository_settings else None
    instructions = Instructions(ProjectFiles(deps.repositories, source, directory))

    def edited() -> Sequence[str]:
        if source is None:
            return ()
        status = deps.worktrees.status(source.repo, session.spec.worktree or session.id, source.commit, None)
        return instructions.affected_by({change.path for change in status.changes})

    settings: dict[str, bytes] = {}
    unconfirmed = _is_unconfirmed(world, repository_id(task), asked)
    if asked and not unconfirmed:
        origin = evolve(source, commit=asked.commit) if source and asked.commit else None
        found, files = read_settings(ProjectFiles(deps.repositories, origin, directory))
        if found and found.fingerprint == asked.fingerprint:
            settings = files
        else:
            deps.files.append_transcript(session.id, _CHANGED)
    return instructions.text(), Project(task.contract.pins.workspace, settings, edited, unconfirmed)


def for_coordinator(deps: Dependencies, world: World, source: Source, directory: Path) -> tuple[str, Project]:
    files = ProjectFiles(deps.repositories, source, directory)
    found, settings = read_settings(files) if deps.config.load_repository_settings else (None, {})
    unconfirmed = _is_unconfirmed(world, source.repo.id, found)
    return Instructions(files).text(), Project(source.repo.path, {} if unconfirmed else settings, tuple, unconfirmed)


def _is_unconfirmed(world: World, repository: str, settings: AgentSettings | None) -> bool:
    return settings is not None and settings.fingerprint not in world.repository(repository).confirmed
