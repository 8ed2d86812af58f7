"""One task, a tab at a time. Each tab has its own address, so a live update never changes which is open."""

from collections import deque
from collections.abc import Callable
from itertools import takewhile
from urllib.parse import urlencode

from attrs import frozen
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

import worksworn as ww
from worksworn.domain.value_objects.git_facts import Change
from worksworn.interfaces.web.pages.diffs import WINDOW, Window
from worksworn.interfaces.web.pages.filters import label
from worksworn.interfaces.web.pages.graph import Node, draw
from worksworn.interfaces.web.pages.inbox_cards import asks_for
from worksworn.interfaces.web.pages.markdown import markdown
from worksworn.interfaces.web.pages.paging import Page, whole_number
from worksworn.interfaces.web.pages.renderer import Site
from worksworn.projections.flow import FlowNode

FILES, EVENTS, TRANSCRIPT_CHARACTERS = 20, 100, 40_000
Values = dict[str, object]


def first_tab(site: Site, request: Request) -> Response:
    task = _task(site, request)
    name = "review" if _is_judged(task) else {"draft": "contract", "ready": "plan"}.get(task.status, "flow")
    return RedirectResponse(f"/tasks/{task.id}/{name}", 303)


def tab(site: Site, request: Request) -> Response:
    engine, task, name = site.engine, _task(site, request), request.path_params["tab"]
    if name not in _TABS:
        raise ww.Refused("page_not_found", f"a task has no page {name[:40]!r}; it has {', '.join(_TABS)}")
    shared: Values = {
        "task": task,
        "tab": name,
        "judged": _is_judged(task),
        "commit": task.commit,
        "entries": asks_for(engine, engine.inbox(task_id=task.id), task),
        "landing": engine.queue.job(task.landing_job_id) if task.landing_job_id else None,
        "marks": engine.lineage_marks([task.id]).get(task.id),
    }
    return site.page(request, f"task/{name}", **shared | _TABS[name](site, request, task))


def session(site: Site, request: Request) -> Response:
    found = site.engine.session(site.engine.find("session", request.path_params["session"]))
    text, _ = site.engine.transcript(found.id)
    page = Page.asked(request, TRANSCRIPT_CHARACTERS).of(len(text))
    task = site.engine.task(site.engine.task_of(found.subtask_id)) if found.subtask_id else None
    return site.page(request, "session", session=found, task=task, page=page, text=text[page.offset : page.end])


def _task(site: Site, request: Request) -> ww.TaskView:
    return site.engine.task(site.engine.find("task", request.path_params["task"]))


def _is_judged(task: ww.TaskView) -> bool:
    return bool(task.commit) or task.status in ("review", "done") or task.blocked_code == "round_limit"


def _contract(site: Site, request: Request, task: ww.TaskView) -> Values:
    return {"parents": [site.engine.task(parent) for parent in task.parents], "agents": site.engine.agents()}


def _flow(site: Site, request: Request, task: ww.TaskView) -> Values:
    """``node`` picks a node, ``session`` one of its sessions, and ``before`` earlier events."""
    layers = site.engine.flow(task.id).layers
    nodes = {node.id: node for layer in layers for node in layer}
    lively = (node for node in nodes.values() if node.state in ("active", "needs-person", "blocked"))
    chosen = nodes.get(request.query_params.get("node", "")) or next(lively, nodes["review"])
    sessions = [site.engine.session(session_id) for session_id in chosen.session_ids]
    picked = [s for s in sessions if s.id == request.query_params.get("session")] or sessions[-1:]
    text = site.engine.transcript(picked[0].id)[0] if picked else ""
    # The cut moves in steps, so that a growing transcript is mostly appended to.
    cut = max(len(text) // TRANSCRIPT_CHARACTERS - 1, 0) * TRANSCRIPT_CHARACTERS
    before = whole_number(request, "before")
    events = deque(
        takewhile(lambda e: not before or e.position < before, site.engine.events(chosen.subject)), EVENTS + 1
    )
    return {
        "drawing": draw([[_node(task, node, node is chosen) for node in layer] for layer in layers]),
        "node": chosen,
        "sessions": sessions,
        "session": picked[0] if picked else None,
        "transcript": text[cut:],
        "cut": cut,
        "events": list(events)[-EVENTS:],
        "earlier": len(events) > EVENTS,
        "before": before,
    }


def _node(task: ww.TaskView, node: FlowNode, chosen: bool) -> Node:
    note = label(node.state)
    if subtask := next((subtask for subtask in task.subtasks if subtask.id == node.id), None):
        progress = (s.progress for s in task.sessions if s.subtask_id == node.id and not s.ending)
        if subtask.delivery or subtask.status == "review":
            note = label(subtask.delivery or "merging")
        elif subtask.waiting_for:
            note = f"Waits for {subtask.waiting_for}"
        elif node.state == "active":
            note = next(filter(None, progress), note)
        note += f" · round {subtask.round}" if subtask.round > 1 else ""
    address = f"?{urlencode({'node': node.id})}"
    return Node(node.id, node.title, node.state, note, address, node.after, chosen, narrow=node.kind != "subtask")


@frozen
class Preview:
    """``problem`` says why there is no ``file``. ``prose`` is the file rendered, if it is Markdown."""

    file: ww.ArtifactPreview | None = None
    prose: str | None = None
    problem: str | None = None


def _preview(engine: ww.Engine, task: ww.TaskView, path: str, subtask_id: str | None) -> Preview:
    try:
        file = engine.artifact(task.id, path, subtask_id=subtask_id)
    except ww.Refused as refusal:
        return Preview(problem=refusal.message)
    return Preview(file, markdown(file.text) if path.lower().endswith((".md", ".markdown")) else None)


def _review(site: Site, request: Request, task: ww.TaskView) -> Values:
    first = task.evidence.artifacts[:1] if task.evidence else ()
    return {"preview": _preview(site.engine, task, first[0].path, None) if first else None}


def _artifacts(site: Site, request: Request, task: ww.TaskView) -> Values:
    """``path`` picks an artifact, and ``subtask`` says whose it is."""
    owners = [(None, task.evidence), *((subtask, subtask.evidence) for subtask in task.subtasks)]
    declared = [(owner, artifact) for owner, evidence in owners if evidence for artifact in evidence.artifacts]
    path, owner_id = request.query_params.get("path"), request.query_params.get("subtask")
    if path is None and declared:
        path, owner_id = declared[0][1].path, declared[0][0].id if declared[0][0] else None
    preview = _preview(site.engine, task, path, owner_id) if path else None
    return {"declared": declared, "chosen": (path, owner_id), "preview": preview}


def _changes(site: Site, request: Request, task: ww.TaskView) -> Values:
    """``since=rejection`` compares with the rejected commit, and ``file`` pages through one file's lines."""
    if task.base_commit is None:
        return {"changes": None}
    since, path = request.query_params.get("since") == "rejection", request.query_params.get("file")
    try:
        changes = site.engine.changes(task.id, since_rejection=since)
    except ww.Fault as fault:
        if fault.code != "repo_unreachable":
            raise
        return {"changes": None}

    def window(file: Change, offset: int = 0) -> Window:
        return site.diffs.window(task.id, since, changes, file.path, offset)

    files: list[tuple[Change, Window | None]]
    if path is None:
        page = Page.asked(request, FILES).of(len(changes.files))
        listed = changes.files[page.offset : page.end]
        files = [(file, window(file) if file.insertions + file.deletions <= WINDOW else None) for file in listed]
    elif file := next((file for file in changes.files if file.path == path), None):
        page = Page.asked(request, WINDOW).of(window(file).total)
        files = [(file, window(file, page.offset))]
    else:
        raise ww.Refused("file_not_found", f"this diff has no file {path[:200]!r}")
    return {
        "changes": changes,
        "files": files,
        "page": page,
        "since": since,
        "alone": path is not None,
        "rejected": since or _was_rejected(site.engine, task),
        # What is approved from this tab is what its lines are of.
        "commit": task.commit and changes.new,
    }


def _was_rejected(engine: ww.Engine, task: ww.TaskView) -> bool:
    try:
        return bool(engine.changes(task.id, since_rejection=True, limit=0))
    except ww.Refused:
        return False


_TABS: dict[str, Callable[[Site, Request, ww.TaskView], Values]] = {
    "contract": _contract,
    "plan": lambda *_: {},
    "flow": _flow,
    "review": _review,
    "changes": _changes,
    "artifacts": _artifacts,
}
