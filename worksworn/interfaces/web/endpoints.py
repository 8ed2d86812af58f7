"""The routes of the API. A handler's annotations drive both the parsing of its request and its OpenAPI entry.

A handler takes the ``ApiContext`` and any of these: ``id`` from the path, ``query``, ``body``, and the headers in
``HEADERS``. It runs in a thread pool, unless it is async. Its docstring is its description in the OpenAPI document,
and its name is the operation's id.
"""

import asyncio
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Annotated, Any, TypeVar

from attrs import frozen

import worksworn as ww
from worksworn.agent_choice import choose_default_agent
from worksworn.interfaces.landings import notice_landings
from worksworn.interfaces.web import query_params, webhook
from worksworn.interfaces.web.actions import ACTIONS, BOARD_USER, ActionResult, perform
from worksworn.interfaces.web.allowed_roots import AllowedRoots, Folders
from worksworn.interfaces.web.auth import WEBHOOK_PATH
from worksworn.interfaces.web.downloads import Download
from worksworn.interfaces.web.sse import EventBroadcaster, EventStream
from worksworn.projections.board import Column

Handler = TypeVar("Handler", bound=Callable[..., Any])

HEADERS = {"idempotency_key": "Idempotency-Key", "last_event_id": "Last-Event-ID"}
ENDPOINTS: dict[str, dict[str, Callable[..., Any]]] = {}
"""Each path's handlers, by method."""


@frozen
class ApiContext:
    """The objects that every handler can use."""

    engine: ww.Engine
    roots: AllowedRoots
    broadcaster: EventBroadcaster


@frozen
class BoardState:
    """The board's columns. ``lineage`` lists the parents and follow-ups of each card that has any, by task id."""

    columns: tuple[Column, ...]
    lineage: Mapping[str, ww.LineageMarks]
    inbox_total: int


@frozen
class InboxPage:
    """A page of the inbox, oldest item first. ``total`` counts the items on all pages."""

    total: int
    items: tuple[ww.InboxItem, ...]


@frozen
class Landing:
    """``landing`` is null unless the task has git, and is in review or approved and not landed."""

    landing: ww.LandingPreview | None


@frozen
class Diff:
    patch: str


@frozen
class WorkInProgressList:
    """The edits in each worker's folder. A subtask that has none, or that is delivered, is not listed."""

    subtasks: tuple[ww.WorkInProgress, ...]


@frozen
class Edits:
    """``edits`` is null unless the user has edits that the task does not include."""

    edits: ww.PendingEdits | None


@frozen
class Timeline:
    """A page of events. If ``more`` is true, request the next page with ``after`` set to the last event's position."""

    events: tuple[ww.EventView, ...]
    more: bool


@frozen
class Transcript:
    """A session's output. To get only newer text, pass this ``after`` in the next request."""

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
class DefaultAgent:
    name: str


@frozen
class ModelsRequest:
    agent: str


@frozen
class ModelList:
    models: tuple[ww.AgentChoice, ...]


def _route(method: str, path: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        ENDPOINTS.setdefault(path, {})[method] = handler
        return handler

    return register


@_route("GET", "/api/state")
def state(context: ApiContext, query: query_params.BoardQuery) -> BoardState:
    """Return a page of each column of the board. Archived tasks appear only with `status=archived`."""
    # A filter only narrows the results, so its workspace does not have to be within the allowed roots.
    workspace = query.workspace and str(context.roots.resolve(query.workspace))
    notice_landings(context.engine)
    board = context.engine.board(
        limit=query.limit, offset=query.offset, search=query.search, status=query.status, workspace=workspace
    )
    marks = context.engine.lineage_marks(card.id for column in board.columns for card in column.cards)
    return BoardState(board.columns, marks, context.engine.inbox(limit=0).total)


@_route("GET", "/api/tasks/{id}")
def task(context: ApiContext, id: str, query: query_params.TaskQuery) -> ww.TaskView:
    """Return a task as it is now, or as it was at the revision `at`."""
    notice_landings(context.engine, id)
    return context.engine.task(id, at=query.at)


@_route("GET", "/api/tasks/{id}/flow")
def flow(context: ApiContext, id: str) -> ww.Flow:
    """Return a task's flow graph in layers: its plan, subtasks, final check and review."""
    return context.engine.flow(id)


@_route("GET", "/api/tasks/{id}/activity")
def activity(context: ApiContext, id: str) -> ww.Activity:
    """Return what a task is doing now. An agent's activity changes without events in the log, so poll this."""
    return context.engine.activity(id)


@_route("GET", "/api/tasks/{id}/work-in-progress")
def work_in_progress(context: ApiContext, id: str, query: query_params.WorkInProgressQuery) -> WorkInProgressList:
    """Return the edits that a task's workers have made in their folders, and that are not merged yet. This runs git."""
    return WorkInProgressList(context.engine.work_in_progress(id, subtask_id=query.subtask_id))


@_route("GET", "/api/tasks/{id}/edits")
def edits(context: ApiContext, id: str) -> Edits:
    """Return the user's own edits that `adopt_edits` would take into a task. This runs git."""
    return Edits(context.engine.edits(id))


@_route("GET", "/api/tasks/{id}/adopted/diff")
def adopted_diff(context: ApiContext, id: str, query: query_params.AdoptedQuery) -> Diff:
    """Return the patch of edits that a task has adopted. `commit` is that of an item in the task's `adopted`.

    Repeat `path` to get only those files, each cut at 256 KiB.
    """
    return Diff(context.engine.adopted_diff(id, query.commit, paths=query.path or None))


@_route("GET", "/api/tasks/{id}/landing")
def landing(context: ApiContext, id: str, query: query_params.LandingQuery) -> Landing:
    """Return the style and message with which a task would land now, and whether it merges with the branch's tip."""
    return Landing(context.engine.landing(id, into=query.into, style=query.style))


@_route("GET", "/api/tasks/{id}/push-preview")
def push_preview(context: ApiContext, id: str, query: query_params.PushQuery) -> ww.PushPreview:
    """Return what `open_pull_request` with these options would push, and where. This runs git, and asks no host."""
    return context.engine.push_preview(id, into=query.into, remote=query.remote, fork=query.fork, new=query.new)


@_route("GET", "/api/tasks/{id}/changes")
def changes(context: ApiContext, id: str, query: query_params.ChangesQuery) -> ww.Changes:
    """Return a page of the files that a task has changed."""
    return context.engine.changes(
        id,
        since_rejection=query.since_rejection,
        since_update=query.since_update,
        limit=query.limit,
        offset=query.offset,
    )


@_route("GET", "/api/tasks/{id}/diff")
def diff(context: ApiContext, id: str, query: query_params.DiffQuery) -> Diff:
    """Return the patch for up to 200 changed files. Repeat `path` for each. Each file's patch is cut at 256 KiB."""
    return Diff(
        context.engine.diff(
            id, since_rejection=query.since_rejection, since_update=query.since_update, paths=query.path
        )
    )


@_route("GET", "/api/artifact/preview")
def artifact(context: ApiContext, query: query_params.ArtifactQuery) -> ww.ArtifactPreview:
    """Return the first 256 KiB of a text file that is listed in the evidence of the task or of one of its subtasks."""
    return context.engine.artifact(query.task_id, query.path, subtask_id=query.subtask_id)


@_route("GET", "/api/artifact/download")
def download_artifact(context: ApiContext, query: query_params.DownloadQuery) -> Download:
    """Return a file that is listed in the evidence, whole and as submitted. It is an attachment that can run nothing.

    `version` is ignored. Change it to make a browser load an image again.
    """
    return Download(context.engine.artifact_file(query.task_id, query.path, subtask_id=query.subtask_id), query.path)


@_route("GET", "/api/sessions/{id}/transcript")
def transcript(context: ApiContext, id: str, query: query_params.TranscriptQuery) -> Transcript:
    """Return a session's transcript, starting at the offset `after`."""
    return Transcript(context.engine.session(id), *context.engine.transcript(id, after=query.after))


@_route("GET", "/api/timeline")
def timeline(context: ApiContext, query: query_params.TimelineQuery) -> Timeline:
    """Return a page of the log's events. `subject` limits them to a task, a subtask or a node of a flow graph."""
    found = tuple(islice(context.engine.events(query.subject, after=query.after), query.limit + 1))
    return Timeline(found[: query.limit], len(found) > query.limit)


@_route("GET", "/api/lineage")
def lineage(context: ApiContext, query: query_params.LineageQuery) -> ww.Lineage:
    """Return the tasks related to `task_id`, by depth. Without it, return all tasks that have a parent or follow-up."""
    return context.engine.lineage(query.task_id, limit=query.limit)


@_route("GET", "/api/queue")
def queue(context: ApiContext, query: query_params.Page) -> ww.QueuePage:
    """Return a page of the merge jobs, and the job that holds each lane."""
    return context.engine.queue.page(limit=query.limit, offset=query.offset)


@_route("GET", "/api/inbox")
def inbox(context: ApiContext, query: query_params.InboxQuery) -> InboxPage:
    """Return a page of the items that are waiting for the user, oldest first or with `requests_first`."""
    notice_landings(context.engine)
    found = context.engine.inbox(
        limit=query.limit, offset=query.offset, task_id=query.task_id, requests_first=query.requests_first
    )
    return InboxPage(found.total, tuple(found))


@_route("GET", "/api/stats")
def stats(context: ApiContext) -> ww.Stats:
    """Return statistics for all tasks. A rate is null until there is data to compute it from."""
    return context.engine.stats()


@_route("GET", "/api/events")
def events(
    context: ApiContext, query: query_params.EventsQuery, last_event_id: str | None
) -> Annotated[EventStream, ww.EventView]:
    """Stream the events that any process writes to the log, as server-sent events. An event's id is its position.

    The stream starts after `Last-Event-ID` if that header is given, otherwise after the revision `after`, otherwise at
    the end of the log. With `heartbeat`, a quiet stream has an event of the type `heartbeat` every 2 seconds.
    """
    head, after = context.engine.position, query.after
    if last_event_id:
        if not (last_event_id.isascii() and last_event_id.isdecimal() and len(last_event_id) < 20):
            raise ww.Refused("invalid_event_id", "Last-Event-ID must be the id of an event that this stream sent.")
        after = int(last_event_id)
    start = head if after is None else min(max(after, 0), head)
    return EventStream(context.broadcaster.listen(start, heartbeat=query.heartbeat))


@_route("POST", "/api/action")
def action(context: ApiContext, body: Annotated[object, ACTIONS]) -> ActionResult:
    """Send one command as the user. Repeating a `request_id` returns the first response and changes nothing."""
    return perform(context.engine, context.roots, body)


@_route("POST", WEBHOOK_PATH)
def hook(context: ApiContext, body: Annotated[object, webhook.Delivery], idempotency_key: str | None) -> ActionResult:
    """Create a task as the system. Repeating an `Idempotency-Key` returns the first task and creates no other."""
    return webhook.deliver(context.engine, context.roots, body, idempotency_key)


@_route("GET", "/api/settings")
def settings(context: ApiContext) -> ww.SettingsView:
    """Return the session cap and each role's agent and model: as configured, as stored and as in effect."""
    return context.engine.settings()


@_route("PUT", "/api/settings")
def change_settings(context: ApiContext, body: ww.ChangeSettings) -> ww.SettingsView:
    """Replace the stored settings. A setting that is null or omitted falls back to config.toml."""
    context.engine.send(body, actor=BOARD_USER)
    return settings(context)


@_route("GET", "/api/templates")
def templates(context: ApiContext) -> TemplateList:
    """Return the templates for new tasks."""
    return TemplateList(context.engine.templates())


@_route("PUT", "/api/templates")
def change_templates(context: ApiContext, body: ww.ChangeTemplates) -> TemplateList:
    """Replace the templates with a list of at most 50. Null restores the four built-in templates."""
    context.engine.send(body, actor=BOARD_USER)
    return templates(context)


@_route("GET", "/api/agents")
def agents(context: ApiContext) -> AgentList:
    """Return the agents that a task can use."""
    return AgentList(context.engine.agents())


@_route("PUT", "/api/default-agent")
def choose_agent(context: ApiContext, body: DefaultAgent) -> AgentList:
    """Save an installed agent as `default_agent` in config.toml, if there is no default yet."""
    choose_default_agent(context.engine.config_file, body.name)
    return agents(context)


@_route("GET", "/api/models")
def models(context: ApiContext, query: query_params.ModelsQuery) -> ModelList:
    """Return the models that agents have announced, that the settings name, or that recent sessions used."""
    chosen = (agent for agent in context.engine.agents() if query.agent in (None, agent.name))
    return ModelList(tuple(ww.AgentChoice(agent.name, model) for agent in chosen for model in agent.models))


@_route("POST", "/api/models")
async def ask_for_models(context: ApiContext, body: ModelsRequest) -> ModelList:
    """Start an agent's program, and return the models that it offers. No model is called."""
    try:
        offered = await context.engine.ask_for_models(body.agent)
    except asyncio.CancelledError:
        # Only the server's shutdown cancels a request, and it would print this as a crash.
        raise ww.Refused("agent_unavailable", "The server stopped before the agent answered. Try again.") from None
    return ModelList(tuple(ww.AgentChoice(body.agent, model) for model in offered))


@_route("GET", "/api/dirs")
def dirs(context: ApiContext, query: query_params.FolderQuery) -> Folders:
    """Return up to 200 subfolders of a folder within the allowed roots. Hidden folders are omitted."""
    return context.roots.folders(query.path)
