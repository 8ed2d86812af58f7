"""What is remembered for each repository: confirmed commands, and the names of hand-made worktrees."""

from typing import ClassVar

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.value_objects.ids import WorktreeId


@frozen
class Repository:
    """``id`` is the repository's, or for a workspace without git, its path."""

    STREAM: ClassVar[str] = "repository"

    id: str
    confirmed: tuple[str, ...] = ()
    named: tuple[tuple[str, WorktreeId], ...] = ()


@frozen
class RepositoryEvent(Event):
    STREAM = Repository.STREAM


@frozen
class CommandsConfirmed(RepositoryEvent):
    NAME = "repository.commands_confirmed"
    fingerprint: str
    commands: tuple[str, ...]


@frozen
class NameTaken(RepositoryEvent):
    NAME = "repository.name_taken"
    name: str
    worktree: WorktreeId


@frozen
class NameFreed(RepositoryEvent):
    NAME = "repository.name_freed"
    worktree: WorktreeId


def evolve(repository: Repository | None, event: Event) -> Repository:
    repository = repository or Repository(event.id)
    match event:
        case CommandsConfirmed(fingerprint=fingerprint):
            return changed(repository, confirmed=(*repository.confirmed, fingerprint))
        case NameTaken(name=name, worktree=worktree):
            return changed(repository, named=(*repository.named, (name, worktree)))
        case NameFreed(worktree=worktree):
            return changed(repository, named=tuple(pair for pair in repository.named if pair[1] != worktree))
    raise TypeError(f"{event!r} is not an event of a repository")
