"""The query parameters of each API route. They are validated as strictly as a request body."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar, get_args, get_origin

import attrs
from attrs import field, frozen
from attrs.validators import ge, le
from starlette.datastructures import QueryParams

import worksworn as ww
from worksworn import validation
from worksworn.domain.value_objects.checks import LandingStyle

T = TypeVar("T")

MAX_PAGE_SIZE = 200


def _count_field(default: int, maximum: int = 10**15 - 1) -> Any:
    return field(
        default=default, validator=[ge(0), le(maximum)], metadata={"schema": {"minimum": 0, "maximum": maximum}}
    )


@frozen(kw_only=True)
class Page:
    limit: int = _count_field(50, MAX_PAGE_SIZE)
    offset: int = _count_field(0)


@frozen(kw_only=True)
class BoardQuery(Page):
    search: str = ""
    status: ww.TaskStatus | None = None
    workspace: str | None = None


@frozen(kw_only=True)
class InboxQuery(Page):
    task_id: str | None = None
    requests_first: bool = False


@frozen(kw_only=True)
class TaskQuery:
    at: int | None = None


@frozen(kw_only=True)
class LandingQuery:
    into: str | None = None
    style: LandingStyle | None = None


@frozen(kw_only=True)
class PushQuery:
    into: str | None = None
    remote: str | None = None
    fork: str | None = None
    new: bool = False


@frozen(kw_only=True)
class ChangesQuery(Page):
    since_rejection: bool = False
    since_update: bool = False


@frozen(kw_only=True)
class DiffQuery:
    path: tuple[str, ...]
    since_rejection: bool = False
    since_update: bool = False


@frozen(kw_only=True)
class WorkInProgressQuery:
    subtask_id: str | None = None


@frozen(kw_only=True)
class AdoptedQuery:
    commit: str
    path: tuple[str, ...] = ()


@frozen(kw_only=True)
class LineageQuery:
    task_id: str | None = None
    limit: int = _count_field(MAX_PAGE_SIZE, MAX_PAGE_SIZE)


@frozen(kw_only=True)
class TimelineQuery:
    subject: str | None = None
    after: int = _count_field(0)
    limit: int = _count_field(50, MAX_PAGE_SIZE)


@frozen(kw_only=True)
class TranscriptQuery:
    after: int = _count_field(0)


@frozen(kw_only=True)
class EventsQuery:
    after: int | None = None
    heartbeat: bool = False


@frozen(kw_only=True)
class ModelsQuery:
    agent: str | None = None


@frozen(kw_only=True)
class FolderQuery:
    path: str = "."


@frozen(kw_only=True)
class ArtifactQuery:
    task_id: str
    path: str
    subtask_id: str | None = None


@frozen(kw_only=True)
class DownloadQuery(ArtifactQuery):
    version: str | None = None


def parse_query(kind: type[T], query: QueryParams) -> T:
    """Parse a query string as ``kind``, ignoring the empty values that forms send. Refuses with ``invalid_query``."""
    kinds = {field.name: field.type for field in attrs.fields(kind)}  # type: ignore[arg-type]
    given = {key: texts for key in query if (texts := [text for text in query.getlist(key) if text])}
    values = {key: _convert(kinds.get(key), texts) for key, texts in given.items()}
    return validation.parse(kind, values, "invalid_query", "the query")


def _convert(kind: object, texts: Sequence[str]) -> object:
    """Convert a parameter's text to its field's type. Text that does not fit is returned as is, to fail validation."""
    if get_origin(kind) is tuple or len(texts) > 1:
        return texts
    if int in (kind, *get_args(kind)) and re.fullmatch("-?[0-9]{1,15}", texts[0]):
        return int(texts[0])
    return {"true": True, "false": False}.get(texts[0], texts[0]) if kind is bool else texts[0]
