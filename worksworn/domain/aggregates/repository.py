"""The repository aggregate: which commands the user has confirmed, and the names of its manual worktrees."""

from typing import ClassVar

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.value_objects.ids import WorktreeId


@frozen
class Repository:
    """What is stored about one repository."""

    STREAM: ClassVar[str] = "repository"

    id: str
    """The repository's id or, for a workspace without git, a hash of its path."""
    confirmed: tuple[str, ...] = ()
    """The fingerprints of the command lists and agent settings that the user has confirmed."""
    named: tuple[tuple[str, WorktreeId], ...] = ()


@frozen
class RepositoryEvent(Event):
    """The base class of a repository's events."""

    STREAM = Repository.STREAM


@frozen
class CommandsConfirmed(RepositoryEvent):
    """The user confirmed the repository's commands, or its agent settings."""

    NAME = "repository.commands_confirmed"
    fingerprint: str
    commands: tuple[str, ...]


@frozen
class NameTaken(RepositoryEvent):
    """A manual worktree reserved its name in the repository."""

    NAME = "repository.name_taken"
    name: str
    worktree: WorktreeId


@frozen
class NameFreed(RepositoryEvent):
    """A manual worktree's name became available again, because the worktree was removed or has vanished."""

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
