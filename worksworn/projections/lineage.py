"""Lineage: which tasks are follow-ups of which."""

from attrs import frozen

from worksworn.domain.value_objects.contract import TaskStatus


@frozen
class LineageMarks:
    """The ids of a task's parents, and of the follow-ups that are based on it."""

    parents: tuple[str, ...]
    follow_ups: tuple[str, ...]


@frozen
class LineageNode:
    """One task in a lineage, with the ids of its parents and follow-ups."""

    id: str
    title: str
    status: TaskStatus
    depth: int
    """The length of the task's longest chain of parents."""
    parents: tuple[str, ...]
    follow_ups: tuple[str, ...]


@frozen
class Lineage:
    """Related tasks in layers by depth, oldest first within each layer."""

    total: int
    """The number of related tasks, including any that a limit left out of ``layers``."""
    layers: tuple[tuple[LineageNode, ...], ...]
