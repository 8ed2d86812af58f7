"""Changing a frozen value, at the pace that replay needs."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from attrs import fields

T = TypeVar("T")


def changed(value: T, /, **changes: object) -> T:
    """As ``attrs.evolve``, in a third of the time, for a class whose fields are all positional."""
    kind: type = type(value)
    read, places = _layout(kind)
    values = list(read(value))
    for name, new in changes.items():
        values[places[name]] = new
    return type(value)(*values)


@cache
def _layout(kind: type) -> tuple[Callable[[Any], tuple[object, ...]], dict[str, int]]:
    places = {field.name: place for place, field in enumerate(fields(kind))}
    return attrgetter(*places), places
