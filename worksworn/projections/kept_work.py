"""The view of where the work of a task that ended without landing is."""

from typing import Literal

from attrs import frozen


@frozen
class Place:
    """A place that has some of a task's work."""

    kind: Literal["branch", "ref", "folder"]
    """A ``ref`` is a full ref name or a commit."""
    name: str
    holds: str
    """What is there, in words."""


@frozen
class KeptWork:
    """Where a task's work is."""

    places: tuple[Place, ...] = ()
    repo: str | None = None
    base: str | None = None
    """The commit that the task started from."""
    is_stopping: bool = False
    """True while one of its sessions has not ended, so that the places may still change."""
    problem: str = ""
    """Why there may be more than ``places``."""
