"""What a route's query string may hold, parsed as strictly as a body is."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar, get_args, get_origin

import attrs
from attrs import field, frozen
from attrs.validators import ge, le
from starlette.datastructures import QueryParams

import worksworn as ww
from worksworn import validation

T = TypeVar("T")

MOST_A_PAGE = 200


def _count(default: int, most: int = 10**15 - 1) -> Any:
    return field(default=default, validator=[ge(0), le(most)], metadata={"schema": {"minimum": 0, "maximum": most}})


@frozen(kw_only=True)
class Page:
    limit: int = _count(50, MOST_A_PAGE)
    offset: int = _count(0)


@frozen(kw_only=True)
class BoardQuery(Page):
    search: str = ""
    status: ww.TaskStatus | None = None
    workspace: str | None = None


@frozen(kw_only=True)
class InboxQuery(Page):
    task_id: str | None = None


@frozen(kw_only=True)
class TaskQuery:
    at: int | None = None


@frozen(kw_only=True)
class ChangesQuery(Page):
    since_rejection: bool = False


@frozen(kw_only=True)
class DiffQuery:
    path: tuple[str, ...]
    since_rejection: bool = False


@frozen(kw_only=True)
class LineageQuery:
    task_id: str | None = None
    limit: int = _count(MOST_A_PAGE, MOST_A_PAGE)


@frozen(kw_only=True)
class TimelineQuery:
    subject: str | None = None
    after: int = _count(0)
    limit: int = _count(50, MOST_A_PAGE)


@frozen(kw_only=True)
class TranscriptQuery:
    after: int = _count(0)


@frozen(kw_only=True)
class EventsQuery:
    after: int | None = None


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


def parse_query(kind: type[T], query: QueryParams) -> T:
    """An empty value counts as left out, since that is what a form sends. Refuses with ``invalid_query``."""
    kinds = {field.name: field.type for field in attrs.fields(kind)}  # type: ignore[arg-type]
    given = {key: texts for key in query if (texts := [text for text in query.getlist(key) if text])}
    values = {key: _value(kinds.get(key), texts) for key, texts in given.items()}
    return validation.parse(kind, values, "invalid_query", "the query")


def _value(kind: object, texts: Sequence[str]) -> object:
    """What does not fit is left as it is, for the parser to refuse."""
    if get_origin(kind) is tuple or len(texts) > 1:
        return texts
    if int in (kind, *get_args(kind)) and re.fullmatch("-?[0-9]{1,15}", texts[0]):
        return int(texts[0])
    return {"true": True, "false": False}.get(texts[0], texts[0]) if kind is bool else texts[0]
