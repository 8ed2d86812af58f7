"""The routes of the API. A handler's annotations are all that is said of it: they parse, and they describe.

A handler takes the ``Site``, and any of: ``id`` from the path, ``query``, ``body``, and the headers in ``HEADERS``.
It runs on a thread. Its docstring is its description in the OpenAPI document.
"""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Annotated, Any, TypeVar

from attrs import frozen

import worksworn as ww
from worksworn.interfaces.web import query_params, webhook
from worksworn.interfaces.web.actions import ACTIONS, PERSON, Done, perform
from worksworn.interfaces.web.allowed_roots import Folders, Roots
from worksworn.interfaces.web.auth import HOOK
from worksworn.interfaces.web.sse import EventStream, Feed
from worksworn.projections.board import Column

Handler = TypeVar("Handler", bound=Callable[..., Any])

HEADERS = {"idempotency_key": "Idempotency-Key", "last_event_id": "Last-Event-ID"}
ENDPOINTS: dict[str, dict[str, Callable[..., Any]]] = {}
"""Each path's handlers, by method."""


@frozen
class Site:
    engine: ww.Engine
    roots: Roots
    feed: Feed


@frozen
class State:
    """``lineage`` has the marks of those cards that have a parent or a follow-up."""

    columns: tuple[Column, ...]
    lineage: Mapping[str, ww.LineageMarks]
    inbox_total: int


@frozen
class InboxPage:
    """``total`` counts all that waits, and the oldest comes first."""

    total: int
    items: tuple[ww.InboxItem, ...]


@frozen
class Diff:
    patch: str


@frozen
class Timeline:
    """With ``more``, ask again after the last event's position."""

    events: tuple[ww.EventView, ...]
    more: bool


@frozen
class Transcript:
    """Ask again with this ``after`` for only what is new."""

    session: ww.SessionView
    text: str
    after: int


@frozen
class TemplateList:
    templates: tuple[ww.Template, ...]


@frozen
class AgentList:
    agents: tuple[ww.AgentOption, ...]


@frozen
class ModelList:
    models: tuple[ww.AgentChoice, ...]


def _route(method: str, path: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        ENDPOINTS.setdefault(path, {})[method] = handler
        return handler

    return register


@_route("GET", "/api/state")
def state(site: Site, query: query_params.BoardQuery) -> State:
    """The board: a page of each column. Archived tasks appear only when `status` asks for them."""
    # A filter only narrows what is shown, so it may name the workspace of any task.
    workspace = query.workspace and str(site.roots.resolve(query.workspace))
    board = site.engine.board(
        limit=query.limit, offset=query.offset, search=query.search, status=query.status, workspace=workspace
    )
    marks = site.engine.lineage_marks(card.id for column in board.columns for card in column.cards)
    return State(board.columns, marks, site.engine.inbox(limit=0).total)


@_route("GET", "/api/tasks/{id}")
def task(site: Site, id: str, query: query_params.TaskQuery) -> ww.TaskView:
    """A task now, or as it was `at` an earlier revision."""
    return site.engine.task(id, at=query.at)


@_route("GET", "/api/tasks/{id}/flow")
def flow(site: Site, id: str) -> ww.Flow:
    """A task's plan, subtasks, final check and review, in layers."""
    return site.engine.flow(id)


@_route("GET", "/api/tasks/{id}/changes")
def changes(site: Site, id: str, query: query_params.ChangesQuery) -> ww.Changes:
    """A page of the files that a task has changed."""
    return site.engine.changes(id, since_rejection=query.since_rejection, limit=query.limit, offset=query.offset)


@_route("GET", "/api/tasks/{id}/diff")
def diff(site: Site, id: str, query: query_params.DiffQuery) -> Diff:
    """The patch of up to 200 changed files, each named by a `path` and cut at 256 KiB."""
    return Diff(site.engine.diff(id, since_rejection=query.since_rejection, paths=query.path))


@_route("GET", "/api/artifact/preview")
def artifact(site: Site, query: query_params.ArtifactQuery) -> ww.ArtifactPreview:
    """The first 256 KiB of a text file that the evidence of the task, or of one of its subtasks, declares."""
    return site.engine.artifact(query.task_id, query.path, subtask_id=query.subtask_id)


@_route("GET", "/api/sessions/{id}/transcript")
def transcript(site: Site, id: str, query: query_params.TranscriptQuery) -> Transcript:
    """What a session has said."""
    return Transcript(site.engine.session(id), *site.engine.transcript(id, after=query.after))


@_route("GET", "/api/timeline")
def timeline(site: Site, query: query_params.TimelineQuery) -> Timeline:
    """A page of the log, or of the timeline of a `subject`: a task, a subtask or a node of a flow."""
    found = tuple(islice(site.engine.events(query.subject, after=query.after), query.limit + 1))
    return Timeline(found[: query.limit], len(found) > query.limit)


@_route("GET", "/api/lineage")
def lineage(site: Site, query: query_params.LineageQuery) -> ww.Lineage:
    """A task with all its relatives, or every task that has any, by depth."""
    return site.engine.lineage(query.task_id, limit=query.limit)


@_route("GET", "/api/queue")
def queue(site: Site, query: query_params.Page) -> ww.QueuePage:
    """A page of the merge jobs, and who holds each lane."""
    return site.engine.queue.page(limit=query.limit, offset=query.offset)


@_route("GET", "/api/inbox")
def inbox(site: Site, query: query_params.InboxQuery) -> InboxPage:
    """A page of all that waits for a person."""
    found = site.engine.inbox(limit=query.limit, offset=query.offset, task_id=query.task_id)
    return InboxPage(found.total, tuple(found))


@_route("GET", "/api/stats")
def stats(site: Site) -> ww.Stats:
    """Statistics over all tasks. A rate with nothing to divide by is null."""
    return site.engine.stats()


@_route("GET", "/api/events")
def events(
    site: Site, query: query_params.EventsQuery, last_event_id: str | None
) -> Annotated[EventStream, ww.EventView]:
    """Each event that any process writes, with its position as its id.

    It starts after `Last-Event-ID`, or else after the revision `after`, or else now.
    """
    head, after = site.engine.position, query.after
    if last_event_id:
        if not (last_event_id.isascii() and last_event_id.isdecimal() and len(last_event_id) < 20):
            raise ww.Refused("invalid_event_id", "Last-Event-ID must be the id of an event that this stream sent")
        after = int(last_event_id)
    return EventStream(site.feed.listen(head if after is None else min(max(after, 0), head)))


@_route("POST", "/api/action")
def action(site: Site, body: Annotated[object, ACTIONS]) -> Done:
    """One command, as the person. Repeating it with its `request_id` gives the same answer and changes nothing."""
    return perform(site.engine, site.roots, body)


@_route("POST", HOOK)
def hook(site: Site, body: Annotated[object, webhook.Delivery], idempotency_key: str | None) -> Done:
    """Create a task, as the system. A redelivery with the same `Idempotency-Key` creates nothing."""
    return webhook.deliver(site.engine, site.roots, body, idempotency_key)


@_route("GET", "/api/settings")
def settings(site: Site) -> ww.SettingsView:
    """The session cap, and the agent and model of each role."""
    return site.engine.settings()


@_route("PUT", "/api/settings")
def change_settings(site: Site, body: ww.ChangeSettings) -> ww.SettingsView:
    """Replace the stored settings. What is null or left out falls back to the configuration."""
    site.engine.send(body, actor=PERSON)
    return settings(site)


@_route("GET", "/api/templates")
def templates(site: Site) -> TemplateList:
    """The templates for new tasks."""
    return TemplateList(site.engine.templates())


@_route("PUT", "/api/templates")
def change_templates(site: Site, body: ww.ChangeTemplates) -> TemplateList:
    """Replace the templates with at most 50. Null brings back the four that are built in."""
    site.engine.send(body, actor=PERSON)
    return templates(site)


@_route("GET", "/api/agents")
def agents(site: Site) -> AgentList:
    """The agents to choose from."""
    return AgentList(site.engine.agents())


@_route("GET", "/api/models")
def models(site: Site, query: query_params.ModelsQuery) -> ModelList:
    """The models that the settings name or recent sessions used. An agent may know others."""
    chosen = (agent for agent in site.engine.agents() if query.agent in (None, agent.name))
    return ModelList(tuple(ww.AgentChoice(agent.name, model) for agent in chosen for model in agent.models))


@_route("GET", "/api/dirs")
def dirs(site: Site, query: query_params.FolderQuery) -> Folders:
    """Up to 200 visible subfolders of a folder within the allowed roots."""
    return site.roots.folders(query.path)
