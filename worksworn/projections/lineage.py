"""Which tasks were built on which."""

from attrs import frozen

from worksworn.domain.value_objects.contract import TaskStatus


@frozen
class LineageMarks:
    """The tasks that one is based on, and those that are based on it, by their ids."""

    parents: tuple[str, ...]
    follow_ups: tuple[str, ...]


@frozen
class LineageNode:
    id: str
    title: str
    status: TaskStatus
    depth: int
    parents: tuple[str, ...]
    follow_ups: tuple[str, ...]


@frozen
class Lineage:
    """Tasks by depth, oldest first in each layer. ``total`` also counts those that a limit left out."""

    total: int
    layers: tuple[tuple[LineageNode, ...], ...]
