"""A session's page, and the parts of a transcript that pages show."""

from attrs import frozen
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

import worksworn as ww
from worksworn.interfaces.web.pages.paging import Page, integer_param
from worksworn.interfaces.web.pages.renderer import PageContext, is_live_update
from worksworn.projections.sanitize import plain

CHARACTERS = 40_000


@frozen
class Excerpt:
    """A part of a transcript. If it reaches the end, ``after`` is the position from which to read what follows."""

    text: str = ""
    after: int | None = None
    is_cut: bool = False


def tail(engine: ww.Engine, request: Request, session_id: str) -> Excerpt:
    """Return the end of a transcript. A live update gets nothing, because follow.js fetches only what is new."""
    return Excerpt() if is_live_update(request) else _tail(*engine.transcript(session_id))


def _tail(text: str, after: int) -> Excerpt:
    return Excerpt(text[-CHARACTERS:], after, len(text) > CHARACTERS)


def session(context: PageContext, request: Request) -> Response:
    """A running session opens at the end of its transcript, and one that has ended at the start."""
    engine = context.engine
    found = engine.session(engine.find("session", request.path_params["session"]))
    start, excerpt, page = engine.session_start(found.id), Excerpt(), None
    if not is_live_update(request):
        text, after = engine.transcript(found.id)
        page = Page.from_request(request, CHARACTERS, 1 if found.ending else len(text) + 1).with_total(len(text))
        if found.ending or page.number < page.last:
            excerpt = Excerpt(text[page.offset : page.end])
        else:
            excerpt, page = _tail(text, after), None
    task = engine.task(start.task_id)
    nodes = (node for layer in engine.flow(task.id).layers for node in layer)
    node = next((node for node in nodes if found.id in (*node.session_ids, *node.repair_session_ids)), None)
    return context.page(request, "session", session=found, start=start, task=task, node=node, page=page, text=excerpt)


def new_text(context: PageContext, request: Request) -> Response:
    """Return the text past the position ``after`` or, without that, the transcript's end, as a page would show it."""
    # Read this first, so that the text of a session that has ended is complete.
    found = context.engine.session(request.path_params["session"])
    text, after = context.engine.transcript(found.id, after=integer_param(request, "after"))
    excerpt = Excerpt(text, after) if "after" in request.query_params else _tail(text, after)
    answer = {"text": plain(excerpt.text), "after": after, "is_cut": excerpt.is_cut, "has_ended": bool(found.ending)}
    return JSONResponse(answer, headers={"Cache-Control": "no-store"})
