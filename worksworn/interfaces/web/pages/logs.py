"""The whole log of a check, a setup command or a hook. A request names it by an id, and never by a path."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

import worksworn as ww
from worksworn.interfaces.web.pages.outputs import Box, Output
from worksworn.interfaces.web.pages.paging import Page
from worksworn.interfaces.web.pages.renderer import PageContext

ROWS = 1000


def page(context: PageContext, request: Request) -> Response:
    """Show one page of a log: by default, the one with its failure."""
    subject, (output, text) = request.path_params["subject"], _find(context, request)
    log = context.outputs.log(text, failed=output.failed)
    shown = Page.from_request(request, ROWS, log.start // ROWS + 1).with_total(len(log.rows))
    span = range(shown.offset, shown.end)
    box = Box(tuple(log.shown([span])), shown.total, (log.start if log.start in span else span.start) + 1, has_log=True)
    task = context.engine.task(subject) if subject.startswith("t") else None
    failure_page = log.start // ROWS + 1 if log.failures else None
    return context.page(request, "log", task=task, output=output, box=box, page=shown, failure_page=failure_page)


def download(context: PageContext, request: Request) -> Response:
    _, text = _find(context, request)
    disposition = f'attachment; filename="{request.path_params["log"]}.log"'
    return PlainTextResponse(text, headers={"Content-Disposition": disposition, "Cache-Control": "no-store"})


def _find(context: PageContext, request: Request) -> tuple[Output, str]:
    output = context.outputs.find(request.path_params["subject"], request.path_params["log"])
    text = context.engine.whole_output(output.ref or "")
    if text is None:
        raise ww.Refused("log_not_found", "This log was deleted, or is on the machine that ran the command.")
    return output, text
