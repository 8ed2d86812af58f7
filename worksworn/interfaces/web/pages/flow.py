"""A task's Flow tab, and a session's page."""

from collections import deque
from itertools import takewhile
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response

import worksworn as ww
from worksworn.interfaces.web.pages.filters import label
from worksworn.interfaces.web.pages.graph import Node, draw
from worksworn.interfaces.web.pages.paging import Page, integer_param
from worksworn.interfaces.web.pages.receipts import takes_messages
from worksworn.interfaces.web.pages.renderer import PageContext, Values
from worksworn.projections.flow import FlowNode
from worksworn.projections.tasks import readable_wait

EVENTS, TRANSCRIPT_CHARACTERS = 100, 40_000


def session(context: PageContext, request: Request) -> Response:
    found = context.engine.session(context.engine.find("session", request.path_params["session"]))
    text, _ = context.engine.transcript(found.id)
    page = Page.from_request(request, TRANSCRIPT_CHARACTERS).with_total(len(text))
    task = context.engine.task(context.engine.task_of(found.subtask_id)) if found.subtask_id else None
    return context.page(request, "session", session=found, task=task, page=page, text=text[page.offset : page.end])


def tab(context: PageContext, request: Request, task: ww.TaskView) -> Values:
    """Return the values for the Flow tab.

    In the query, ``node`` selects a node, ``session`` selects one of its sessions, and ``before`` shows only the events
    before that position.
    """
    layers = context.engine.flow(task.id).layers
    nodes = {node.id: node for layer in layers for node in layer}
    active = (node for node in nodes.values() if node.state in ("active", "needs-person", "blocked"))
    selected = nodes.get(request.query_params.get("node", "")) or next(active, nodes["review"])
    sessions = [context.engine.session(session_id) for session_id in selected.session_ids]
    shown = [s for s in sessions if s.id == request.query_params.get("session")] or sessions[-1:]
    text = context.engine.transcript(shown[0].id)[0] if shown else ""
    # Drop old text in large chunks, so that most live updates only append to the transcript.
    cut = max(len(text) // TRANSCRIPT_CHARACTERS - 1, 0) * TRANSCRIPT_CHARACTERS
    before = integer_param(request, "before")
    events = deque(
        takewhile(lambda e: not before or e.position < before, context.engine.events(selected.subject)), EVENTS + 1
    )
    return {
        "drawing": draw([[_node(task, node, node is selected) for node in layer] for layer in layers]),
        "activity": context.engine.activity(task.id) if takes_messages(task) else None,
        "node": selected,
        "sessions": sessions,
        "session": shown[0] if shown else None,
        "transcript": text[cut:],
        "cut": cut,
        "events": list(events)[-EVENTS:],
        "earlier": len(events) > EVENTS,
        "before": before,
    }


def _node(task: ww.TaskView, node: FlowNode, selected: bool) -> Node:
    note = label(node.state)
    if subtask := next((subtask for subtask in task.subtasks if subtask.id == node.id), None):
        progress = (s.progress for s in task.sessions if s.subtask_id == node.id and not s.ending)
        if subtask.delivery or subtask.status == "review":
            note = label(subtask.delivery or "merging")
        elif subtask.waiting_for:
            note = f"Waiting for {readable_wait(subtask.waiting_for)}"
        elif node.state == "active":
            note = next(filter(None, progress), note)
        note += f" · round {subtask.round}" if subtask.round > 1 else ""
    href = f"?{urlencode({'node': node.id})}#graph"
    return Node(node.id, node.title, node.state, note, href, node.after, selected, narrow=node.kind != "subtask")
