"""An item of the inbox, and its row."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from attrs import asdict, frozen

from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.projections.rows import Row


@frozen
class InboxItem:
    """``next`` is a command line that answers it. An approval also has its session and its ``request``."""

    id: str
    kind: Literal["confirmation", "approval", "blocked", "conflict", "review", "unlanded"]
    task_id: str | None
    summary: str
    next: str
    session_id: str | None = None
    request: PermissionRequest | None = None


class Inbox(list[InboxItem]):
    """Items, oldest first. ``total`` also counts those before and after this page."""

    def __init__(self, items: Iterable[InboxItem], total: int) -> None:
        super().__init__(items)
        self.total = total


def item_from(document: Mapping[str, Any]) -> InboxItem:
    asked = document["request"]
    request = asked and PermissionRequest(**{**asked, "paths": tuple(asked["paths"])})
    return InboxItem(**{**document, "request": request})


def inbox_row(item: InboxItem, since: float) -> Row:
    return Row("inbox", item.id, asdict(item), rank=since)
