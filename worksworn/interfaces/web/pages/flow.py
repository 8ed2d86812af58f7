"""A task's Flow tab."""

from collections.abc import Iterator
from urllib.parse import urlencode

from starlette.requests import Request

import worksworn as ww
from worksworn.interfaces.web.pages import transcripts
from worksworn.interfaces.web.pages.filters import counted, label, round_of
from worksworn.interfaces.web.pages.graph import Node, draw
from worksworn.interfaces.web.pages.paging import integer_param
from worksworn.interfaces.web.pages.receipts import takes_messages
from worksworn.interfaces.web.pages.renderer import PageContext, Values
from worksworn.interfaces.web.pages.timeline import timeline_of
from worksworn.projections.flow import FlowNode, FlowParent
from worksworn.projections.tasks import readable_wait


def tab(context: PageContext, request: Request, task: ww.TaskView) -> Values:
    """Return the values for the Flow tab.

    In the query, ``node`` selects a node or a parent task, and ``session`` one of a node's sessions. ``before`` shows
    only the events before that position, and ``all`` adds the engine's bookkeeping.
    """
    engine, query = context.engine, request.query_params
    flow = engine.flow(task.id)
    nodes = {node.id: node for layer in flow.layers for node in layer}
    parent = next((parent for parent in flow.parents if parent.task_id == query.get("node")), None)
    node = nodes.get(query.get("node", "")) or next(filter(_is_current, nodes.values()), nodes["review"])
    values: Values = {
        "drawing": draw(list(_layers(task, flow, parent.task_id if parent else node.id))),
        "activity": engine.activity(task.id) if takes_messages(task) else None,
        "parent": parent,
        "start_of": engine.session_start,
    }
    if parent:
        return values
    sessions = [each for each in task.sessions if each.id in (*node.session_ids, *node.repair_session_ids)]
    session = next((each for each in sessions if each.id == query.get("session")), sessions[-1] if sessions else None)
    before, everything = integer_param(request, "before"), "all" in query
    chosen = {"node": node.id, "session": query.get("session"), "before": before, "all": int(everything)}
    return values | {
        "node": node,
        "sessions": sessions,
        "session": session,
        "text": session and transcripts.tail(engine, request, session.id),
        "timeline": timeline_of(task, engine.events(node.subject), before, everything=everything),
        "before": before,
        "everything": everything,
        "link": lambda **changed: _link(**chosen | changed),
    }


def _link(**query: object) -> str:
    return "?" + urlencode({name: value for name, value in query.items() if value})


def _is_current(node: FlowNode) -> bool:
    return node.state in ("active", "needs-person", "blocked")


def _layers(task: ww.TaskView, flow: ww.Flow, selected: str) -> Iterator[list[Node]]:
    if flow.parents:
        yield [_parent_node(parent, parent.task_id == selected) for parent in flow.parents]
    for layer in flow.layers:
        yield [_node(task, node, node.id == selected) for node in layer]


def _parent_node(parent: FlowParent, selected: bool) -> Node:
    href = _link(node=parent.task_id) + "#handoff"
    return Node(parent.task_id, parent.title, "parent", "Parent task · hand-off", href, (), selected)


def _node(task: ww.TaskView, node: FlowNode, selected: bool) -> Node:
    state = node.condition or node.state
    note = label(state)
    if subtask := next((subtask for subtask in task.subtasks if subtask.id == node.id), None):
        progress = (s.progress for s in task.sessions if s.subtask_id == node.id and not s.ending)
        if subtask.delivery:
            note = label(subtask.delivery)
        elif subtask.waiting_for:
            note = f"Waiting for {readable_wait(subtask.waiting_for)}"
        elif state == "active":
            note = next(filter(None, progress), note)
        note += f" · {round_of(subtask, task)}" if subtask.round > 1 else ""
    href = _link(node=node.id) + ("#transcript" if node.session_ids or node.repair_session_ids else "#timeline")
    after = task.parents if node.kind == "plan" else node.after
    mark = counted(node.failed_attempts, "failed attempt") if node.failed_attempts else ""
    return Node(node.id, node.title, state, note, href, after, selected, narrow=node.kind != "subtask", mark=mark)
