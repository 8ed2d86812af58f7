"""The shape in which views are stored and asked for."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

VERSION = 2
"""Raised whenever rows change their shape or meaning, which makes every store rebuild."""


@frozen
class Row:
    view: str
    key: str
    document: Any
    bucket: str = ""
    rank: float = 0.0
    text: str = ""
    """What a search looks through, case-folded."""


@frozen
class ViewUpdate:
    """``rows`` replaces all that each stream had; ``timeline`` adds positions to subjects."""

    rows: Mapping[str, Sequence[Row]]
    timeline: Sequence[tuple[str, int]]


@frozen
class Query:
    """A page of one bucket. ``where`` pairs a document's field with the value that it must have."""

    view: str
    bucket: str = ""
    limit: int | None = None
    offset: int = 0
    newest_first: bool = False
    search: str = ""
    where: tuple[tuple[str, str], ...] = ()
