"""The inbox's item type, and its conversion to and from a stored row."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from attrs import asdict, frozen

from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.projections.rows import Row

InboxKind = Literal["confirmation", "approval", "blocked", "conflict", "review", "unlanded", "pull_request"]

_HEAD_START_S = 10**10
"""More than any Unix time, so that a permission request ranks before the oldest item."""


@frozen
class InboxItem:
    """Something that waits for the user. The kind ``approval`` is an agent's permission request."""

    id: str
    kind: InboxKind
    task_id: str | None
    summary: str
    next: str
    """A command line that resolves the item or shows it in full."""
    session_id: str | None = None
    """For a permission request: the session that asked."""
    request: PermissionRequest | None = None
    """For a permission request: the call that the agent wants to make."""
    flags: tuple[str, ...] = ()
    """For a review: the code of each flag."""
    proven: bool = False
    """For a review: True if it has no flag and no failing verdict, no old test is broken, and a test fails
    without the change."""


class Inbox(list[InboxItem]):
    """A list of ``InboxItem``: one page. ``total`` counts the items on all pages."""

    def __init__(self, items: Iterable[InboxItem], total: int) -> None:
        super().__init__(items)
        self.total = total


def item_from(document: Mapping[str, Any]) -> InboxItem:
    asked = document["request"]
    request = asked and PermissionRequest(**{**asked, "paths": tuple(asked["paths"])})
    return InboxItem(**{**document, "request": request, "flags": tuple(document["flags"])})


def inbox_rows(items: Iterable[InboxItem], since: float) -> Iterator[Row]:
    """Yield each item's row for both orders of the inbox."""
    for item in items:
        document = asdict(item)
        yield Row("inbox", item.id, document, rank=since)
        yield Row("requests_first", item.id, document, rank=since - _HEAD_START_S * (item.kind == "approval"))
        # Every page looks these up, and a filter would read the whole inbox.
        if item.kind == "unlanded":
            yield Row("unlanded", item.id, item.task_id, rank=since)
