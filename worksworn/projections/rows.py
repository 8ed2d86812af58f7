"""The generic form in which views are stored and queried."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

VERSION = 11
"""Increase this whenever the form or the content of rows changes. Every view store is then rebuilt."""


@frozen
class Row:
    """One entry of a view. Queries select rows by ``view`` and ``bucket``, and sort them by ``rank``."""

    view: str
    key: str
    document: Any
    """The entry's content, as JSON data."""
    bucket: str = ""
    rank: float = 0.0
    text: str = ""
    """The case-folded text that a search looks in."""


@frozen
class ViewUpdate:
    """The changes that a batch of records makes to the views."""

    rows: Mapping[str, Sequence[Row]]
    """For each stream, the rows that replace all its previous rows."""
    timeline: Sequence[tuple[str, int]]
    """Pairs of a subject and a log position to add to that subject's timeline."""


@frozen
class Query:
    """A request for one page of the rows in one bucket of a view."""

    view: str
    bucket: str = ""
    limit: int | None = None
    offset: int = 0
    newest_first: bool = False
    search: str = ""
    where: tuple[tuple[str, str], ...] = ()
    """Pairs of a document's field and the value that the field must have."""
